"""Brings each attempt up to date with what the transcripts show. A route's own word confirms nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sweeper.incidents import Attempt, SendStatus
from sweeper.recovery.facts import Sighting

_BY_OUTCOME = {
    "completed": (SendStatus.COMPLETED, "the agent took it in, and that turn completed"),
    "died": (SendStatus.DIED, "the turn that took it in died too, so the message itself may be the cause"),
    "failed": (SendStatus.DIED, "the turn that took it in ended in an API error"),
    "stopped": (SendStatus.CONFIRMED, "the agent took it in, and someone stopped that turn"),
}
_CUT_SHORT = {
    "cut": (SendStatus.SENT, "only its start has reached the agent, which has yet to read the rest"),
    "cut_and_lost": (SendStatus.FAILED, "only its start reached the agent, and the turn ended without the rest"),
    "cut_and_worked": (SendStatus.UNKNOWN, "only its start reached the agent, which ran tools without the rest"),
}


def confirm(attempts: Sequence[Attempt], seen: Mapping[tuple[str, str], Sighting]) -> list[Attempt]:
    """The attempts as they stand now. Call it only between sends: one still `intended` was cut off by a kill."""
    # Routes that were tried in turn carried the same marker. It was the last of them that brought it.
    carriers = {(attempt.item_id, attempt.marker): attempt for attempt in attempts}
    return [
        _judge(a, seen.get((a.send_id, a.item_id)))
        if a.status is not SendStatus.FAILED or carriers[a.item_id, a.marker] is a
        else a
        for a in attempts
    ]


def _judge(attempt: Attempt, sighting: Sighting | None) -> Attempt:
    if sighting is None:
        if attempt.status is SendStatus.INTENDED:
            return replace(attempt, status=SendStatus.UNKNOWN, detail="sweeper was stopped while sending it")
        return attempt
    if sighting.outcome in _CUT_SHORT:
        status, detail = _CUT_SHORT[sighting.outcome]
        return replace(attempt, status=status, detail=detail, confirmed_at=None, ended_at=None)
    status, detail = _BY_OUTCOME.get(sighting.outcome or "", (SendStatus.CONFIRMED, "the agent took it in"))
    return replace(
        attempt, status=status, detail=detail, confirmed_at=sighting.delivered_at, ended_at=sighting.ended_at
    )
