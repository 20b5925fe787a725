"""Says what became of a piece of work. It is pure: a standing goes in, and a verdict comes out with its reason."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from enum import StrEnum

from sweeper.forensics.standing import Standing, Try
from sweeper.incidents import Certainty
from sweeper.times import show_duration, show_time

_GRACE = timedelta(minutes=2)  # how long a hand-over may take
_SILENCE = timedelta(minutes=30)  # how long a turn may show no life and still be taken to run
_UNDER_WAY = ("intended", "sent", "unknown", "stranded")  # of a re-send that may yet arrive
_FAILURES = ("failed", "dropped", "parked", "abandoned", "missed")


class Outcome(StrEnum):
    LOST = "lost"
    UNKNOWN = "unknown"
    WAITING = "waiting"
    DELIVERED = "delivered"
    WITHDRAWN = "withdrawn"  # someone took it back before it was delivered


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    state: str  # one word for how; docs/forensics.md lists them
    reason: str
    certainty: Certainty | None = None  # of a loss
    waits_on: str | None = None
    until: datetime | None = None


def judge(work: Standing, zone: tzinfo = UTC) -> Verdict:
    """`zone` is that of the times in the reason."""
    verdict = _judge(work, zone)
    return replace(verdict, reason=" ".join([verdict.reason, *_asides(work, verdict, zone)]))


def _judge(work: Standing, zone: tzinfo) -> Verdict:
    if work.kind == "task":
        return _task(work, zone)
    finished = next((turn for turn in work.tries if turn.own and turn.outcome == "completed"), None)
    if finished:
        return _finished(work, finished, zone)
    if work.fate == "taken_up" and not (work.held and work.unread):
        return _taken_up(work, zone)
    if work.resend in _UNDER_WAY and not work.resend_arrived:
        return _waiting("resent", "sweeper has sent it again, and no turn has taken that in yet.", "the re-send")
    if work.tries and work.fate != "taken_up":
        return _in_a_turn(work, work.tries[-1], zone)
    if work.deliveries or work.handover == "delivered":
        who = "A transcript shows it arriving" if work.deliveries else "The fleet has a receipt for it"
        return Verdict(Outcome.DELIVERED, "received", f"{who}; nothing shows how that turn ended.")
    return _missed_wake(work, zone) if work.kind == "wake" else _not_arrived(work, zone)


def _lost(state: str, reason: str, *, proven: bool) -> Verdict:
    return Verdict(Outcome.LOST, state, reason, Certainty.PROVEN if proven else Certainty.SUSPECTED)


def _waiting(state: str, reason: str, on: str, until: datetime | None = None) -> Verdict:
    return Verdict(Outcome.WAITING, state, reason, waits_on=on, until=until)


def _finished(work: Standing, turn: Try, zone: tzinfo) -> Verdict:
    if all(other.empty for other in work.tries if other.outcome == "completed"):
        return _lost("empty", f"A turn took it in, and {turn.ending}.", proven=False)
    when = show_time(turn.ended_at or turn.last_at, zone)
    return Verdict(Outcome.DELIVERED, "done", f"A turn took it in, and completed at {when}.")


def _taken_up(work: Standing, zone: tzinfo) -> Verdict:
    when = f" at {show_time(work.done_at, zone)}" if work.done_at else ""
    own = [turn for turn in work.tries if turn.own]
    first = (
        f"It was lost at first: the turn that had it {own[0].ending}." if own else "No turn shows it arriving itself."
    )
    if any(turn.outcome == "completed" for turn in work.tries):
        return Verdict(Outcome.DELIVERED, "recovered", f"{first} It was sent again, and that turn completed{when}.")
    if work.closed:
        return Verdict(Outcome.DELIVERED, "closed", f"{first} It was closed with `sweeper done`{when}.")
    return Verdict(Outcome.DELIVERED, "recovered", f"{first} An answer or a repeat shows that it was taken up{when}.")


def _in_a_turn(work: Standing, turn: Try, zone: tzinfo) -> Verdict:
    took, silent = f"A turn took {'it' if turn.own else 'a repeat of it'} in", work.now - turn.last_at
    if turn.outcome in ("died", "failed"):
        if work.withdrawn and turn.own:
            reason = f"{took} and {turn.ending}. Someone has since gone on without it, or put its agent away."
            return Verdict(Outcome.WITHDRAWN, "withdrawn", reason)
        if work.retry_at:
            reason = f"{took} and {turn.ending}. The fleet will try again at {show_time(work.retry_at, zone)}."
            return _waiting("retrying", reason, "the fleet's next try", work.retry_at)
        proven = not turn.in_doubt and (work.untraced or not work.in_doubt)
        return _lost("died", f"{took} and {turn.ending}. Nothing has taken it up since.", proven=proven)
    if turn.outcome != "open":
        state = "stopped" if turn.outcome == "stopped" else "recovered"
        return Verdict(Outcome.DELIVERED, state, f"{took} and {turn.ending}.")
    if work.asks:
        return _waiting("blocked", f"{took}, and is waiting on a person's {work.asks}.", "a person")
    if turn.superseded and not turn.seen_working:
        return _lost("died", f"{took} and never ended. A newer session has begun without it.", proven=False)
    if silent >= _SILENCE and not turn.seen_working:
        reason = f"{took}, and has shown no life for {show_duration(silent)}. Nothing records its end, or a crash."
        return Verdict(Outcome.UNKNOWN, "silent", reason)
    return Verdict(
        Outcome.DELIVERED, "running", f"{took} and is still running; it showed life {show_duration(silent)} ago."
    )


def _not_arrived(work: Standing, zone: tzinfo) -> Verdict:
    if work.waits_for:
        until = work.due_at if work.due_at and work.due_at > work.now else None
        reason = f"It is waiting for {work.waits_for}{f', until {show_time(until, zone)}' if until else ''}."
        return _waiting("held", reason, work.waits_for, until)
    if work.withdrawn and not work.resend:
        return Verdict(
            Outcome.WITHDRAWN, "withdrawn", "It was cancelled, or its agent put away, before a turn took it."
        )
    if work.held == "claimed":
        return _claimed(work, zone)
    if work.handover in _FAILURES and (work.held or not work.unread):
        said = (
            "the fleet stored it, and failed to hand it over" if work.handover == "failed" else "the session dropped it"
        )
        proven = not work.in_doubt and (work.untraced or (work.witnessed and not work.unreadable))
        return _lost("undelivered", f"It never reached a turn: {work.note or said}.", proven=proven)
    return _unread(work) if work.unread else _handed_over(work, zone)


def _claimed(work: Standing, zone: tzinfo) -> Verdict:
    gone, frees_at = (work.claim.owner_gone, work.claim.frees_at) if work.claim else (None, None)
    cause = f"Its claim is orphaned: {gone}." if gone else "It is claimed, and has not been sent."
    if frees_at and work.now > frees_at + timedelta(minutes=1):
        return _lost(
            "orphaned", f"{cause} The fleet should have freed it at {show_time(frees_at, zone)}.", proven=bool(gone)
        )
    frees = f" The fleet frees it by itself at {show_time(frees_at, zone)}." if frees_at else ""
    return _waiting("orphaned" if gone else "claimed", cause + frees, "the claim on it", frees_at)


def _unread(work: Standing) -> Verdict:
    if work.hindrance in ("disabled", "stopped"):
        reason = f"It is unread, and {work.agent} is {work.hindrance}."
        return _waiting("queued", reason, f"a person to start {work.agent}")
    if work.passive:
        return _waiting("queued", f"It is unread, and nothing is meant to wake {work.agent}.", "a look at the inbox")
    if behind := _behind_a_turn(work):
        return behind
    # A queue row that the fleet itself cannot move is stuck however young it is.
    stuck = work.hindrance or (work.held and work.last_turn_failed)
    if not stuck and _is_young(work):
        return _waiting("queued", "It is unread, and too new to be late.", "the fleet to deliver it")
    note = work.note or f"it is still unread in the inbox, though {work.agent} is not busy"
    return _lost("stranded", f"No turn has taken it in: {note}.", proven=work.untraced and not work.in_doubt)


def _handed_over(work: Standing, zone: tzinfo) -> Verdict:
    """The fleet no longer holds it, and no turn is known to have taken it."""
    if work.handover == "finished" and (work.untraced or not work.witnessed):
        reason = (
            "The fleet's records show that it was read, and then a turn's end or an answer. No transcript shows it."
        )
        return Verdict(Outcome.DELIVERED, "received", reason)
    if missing := _missing(work, zone):
        said = "The fleet says that it handed it over" if work.handover else "The fleet stored it"
        return Verdict(Outcome.UNKNOWN, "unseen", f"{said}, but {missing}.")
    if work.turn_ahead and not work.busy:
        return _lost(
            "undelivered", f"It was queued behind a turn that {work.turn_ahead}, and never shown.", proven=True
        )
    if behind := _behind_a_turn(work):
        return behind
    if _is_young(work):
        reason = f"It was sent {show_duration(_age(work))} ago, and no turn has taken it in yet."
        return _waiting("handed", reason, "a turn to take it in")
    note = work.note or f"the fleet no longer holds it, and no turn of {work.agent} shows it"
    return _lost("undelivered", f"No turn has taken it in: {note}.", proven=work.passed_over and not work.in_doubt)


def _missed_wake(work: Standing, zone: tzinfo) -> Verdict:
    if work.withdrawn:
        return Verdict(Outcome.WITHDRAWN, "withdrawn", "It never arrived, and a person has since called it off.")
    missing, failed = _missing(work, zone), work.handover in _FAILURES
    if not failed and not work.replaced_at:
        if behind := _behind_a_turn(work):
            return behind
        if _is_young(work):
            return _waiting("handed", "It has only just fired.", "a turn to take it in")
    if work.handover == "missed" and not work.live:
        return Verdict(
            Outcome.UNKNOWN, "unseen", "It was due, and no fire is recorded; but the copy may be older than that."
        )
    if missing and not failed and work.hindrance != "disabled":
        return Verdict(Outcome.UNKNOWN, "unseen", f"It fired, but {missing}.")
    return _lost_wake(work, missing, zone)


def _lost_wake(work: Standing, missing: str | None, zone: tzinfo) -> Verdict:
    if work.handover == "missed":
        said = "It was due, and the scheduler never fired it"
    else:
        said = (
            f"The fleet records it as {work.handover}{f' ({work.note})' if work.note else ''}"
            if work.handover
            else "It fired"
        )
    seen = f"{work.agent} is disabled" if work.hindrance == "disabled" else missing or "no turn shows its prompt"
    reason = f"{said}, and {seen}."
    if work.replaced_at:
        reason += f" The fire of {show_time(work.replaced_at, zone)} was delivered in its place."
    elif work.unread:
        reason += " The fleet still has its row, and may replay it."
    proven = work.handover in _FAILURES and not work.in_doubt and (not missing or work.hindrance == "disabled")
    return _lost("replaced" if work.replaced_at else "undelivered", reason, proven=proven)


def _task(work: Standing, zone: tzinfo) -> Verdict:
    if work.claim and work.claim.released_at:
        return Verdict(Outcome.DELIVERED, "released", f"Its claim ended at {show_time(work.claim.released_at, zone)}.")
    hindered = f", which is {work.hindrance}" if work.hindrance else ""
    return _waiting(
        "claimed", f"It has been held for {show_duration(_age(work))} by {work.agent}{hindered}.", work.agent
    )


def _behind_a_turn(work: Standing) -> Verdict | None:
    if work.asks:
        return _waiting("queued", f"It is queued behind a turn that is waiting on a person's {work.asks}.", "a person")
    if work.busy and work.hindrance != "unreachable":
        return _waiting("queued", "It is queued behind a turn that is still running.", "the running turn")
    return None


def _missing(work: Standing, zone: tzinfo) -> str | None:
    """Why its absence from the transcripts shows nothing."""
    if not work.registered:
        return f"{work.agent} is not one of the fleet's agents, so nothing records what it takes in"
    if not work.transcripts_since:
        return f"no transcript of {work.agent} was found"
    if not work.witnessed:
        return f"the transcripts of {work.agent} begin only at {show_time(work.transcripts_since, zone)}"
    if work.unreadable:
        return f"a transcript of {work.agent} has an unreadable line, which may be it"
    return "this fleet's messages need not show in a transcript, and none does" if work.untraced else None


def _age(work: Standing) -> timedelta:
    return work.now - max(filter(None, (work.sent_at, work.due_at)), default=work.now)


def _is_young(work: Standing) -> bool:
    """An agent that has only just ended a turn has had no time for what waited behind it."""
    just_free = work.idle_since is not None and not work.passed_over and work.now - work.idle_since < _GRACE
    return _age(work) < _GRACE or just_free


def _asides(work: Standing, verdict: Verdict, zone: tzinfo) -> list[str]:
    asides = []
    if work.deliveries > 1:
        asides.append(f"It was delivered {work.deliveries} times.")
    elif work.deliveries and work.copies and verdict.state == "done":
        asides.append(f"The same text was delivered {work.deliveries + work.copies} times.")
    if work.fate == "taken_up" and work.held and work.unread and work.done_at:
        asides.append(f"A copy already completed at {show_time(work.done_at, zone)}, so it is about to arrive twice.")
    if work.kind == "wake" and work.deliveries and work.handover in _FAILURES:
        asides.append(f"It arrived although the fleet's record says: {work.handover}.")
    return asides
