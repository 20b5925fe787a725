"""Brings each attempt up to date with what the transcripts show. A route's own word confirms nothing."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import TypeVar

from sweeper.core.facts import Sighting
from sweeper.core.incidents import Attempt, Decision, DecisionKind, SendStatus
from sweeper.core.send_statuses import met_503
from sweeper.core.times import is_within
from sweeper.recovery.plan import Situation, notice_marker

T = TypeVar("T", Attempt, Decision)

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
    """Returns the attempts as they stand now.

    Call it only between sends: one still `intended` was cut off by a kill.
    """
    # Routes that were tried in turn carried the same marker. It was the last of them that brought it.
    carriers = {(attempt.item_id, attempt.marker): attempt for attempt in attempts}
    return [
        _with_sighting(a, seen.get((a.send_id, a.item_id)))
        if a.status is not SendStatus.FAILED or carriers[a.item_id, a.marker] is a
        else a
        for a in attempts
    ]


def rule_out(situation: Situation, patience: timedelta, stored: Callable[[list[str]], Collection[str]]) -> Situation:
    """Marks as failed each send that met a 503 and that the fleet's store still lacks after `patience`.

    `stored` gives those of some markers that a store holds. A send with no answer, or with a gateway's 502 or 504, may
    still be on its way, so it is never ruled out.
    """

    def is_absent(send: Attempt | Decision) -> bool:
        if not met_503(send) or is_within(patience, send.created_at, situation.now):
            return False
        if send.agent_id not in situation.agents or situation.recipient(send.agent_id).blind:
            return False
        if isinstance(send, Decision):
            return send.kind is not DecisionKind.CONTAINMENT and not stored([notice_marker(send.key)])
        if not send.marker:  # a queue row that was to be sent in place
            return send.item_id in situation.works and situation.works[send.item_id].held == "queued"
        return not stored([attempt.marker for attempt in situation.attempts if attempt.send_id == send.send_id])

    def settled(send: T) -> T:
        if not is_absent(send):
            return send
        return replace(send, status=SendStatus.FAILED, detail=f"{send.detail}, and its store never got it")

    attempts, decisions = [settled(a) for a in situation.attempts], [settled(d) for d in situation.decisions]
    return replace(situation, attempts=attempts, decisions=decisions)


def _with_sighting(attempt: Attempt, sighting: Sighting | None) -> Attempt:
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
