"""Decides whether a piece of proven-lost work may be sent again, now. It only reads facts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain

from sweeper.config import RecoveryConfig
from sweeper.incidents import Action, Attempt, Remedy, SendStatus
from sweeper.recovery.facts import AgentFacts, WorkFacts
from sweeper.times import show_duration, show_time

HOOK = "hook"  # the route of what a start-up hook handed over
UNCONFIRMED = (SendStatus.INTENDED, SendStatus.SENT, SendStatus.UNKNOWN)
ARRIVED = (SendStatus.CONFIRMED, SendStatus.COMPLETED, SendStatus.DIED)
PAUSED = Remedy(Action.NOTIFY, "sweeper is paused, and sends nothing until `sweeper resume`.")
_USUAL_WATCHDOG_PERIOD = 610.0  # seconds, where the restart does not say
_STUCK_AFTER = timedelta(minutes=30)


@dataclass(frozen=True)
class Recipient:
    """An agent, and all that bears on sending it anything."""

    now: datetime
    agent: AgentFacts
    attempts: Sequence[Attempt] = ()  # every try for this agent, oldest first
    notices: Sequence[datetime] = ()  # when it was sent one
    blocked: str | None = None  # why nothing may go to it, such as a loop
    blind: bool = False  # a source that may tell of the agent cannot be read
    paused: bool = False
    last_send_at: datetime | None = None  # to any agent

    @property
    def stuck(self) -> bool:
        return bool(self.agent.busy_at and self.now - self.agent.busy_at > _STUCK_AFTER)

    @property
    def calm_at(self) -> datetime | None:
        """While a watchdog restart is recent: when it will be clear that no loop has begun."""
        if not self.agent.watchdog_restart_at:
            return None
        period = timedelta(seconds=max(self.agent.watchdog_period_s or _USUAL_WATCHDOG_PERIOD, 60))
        calm = self.agent.watchdog_restart_at + 2 * period
        return calm if self.now < calm else None


@dataclass(frozen=True)
class Case:
    to: Recipient
    work: WorkFacts

    @property
    def tries(self) -> list[Attempt]:
        # A store that was started afresh uses its ids again.
        return [a for a in self.to.attempts if a.item_id == self.work.id and a.created_at >= self.work.time]

    @property
    def tries_made(self) -> int:
        return max(self.work.copies, *(attempt.number for attempt in self.tries), 0)


def decide(case: Case, limits: RecoveryConfig) -> Remedy:
    """The first objection stands. Those that time will not cure come before those that it will."""
    agreed = Remedy(Action.RESEND, f"It is proven lost, and {case.to.agent.agent} is idle and able to work.")
    return next(objections(case, limits), agreed)


def objections(case: Case, limits: RecoveryConfig) -> Iterator[Remedy]:
    return chain(
        earlier_sends(case, limits),
        _unable(case.to, pushing=case.work.held == "queued"),
        _in_the_dark(case.to),
        _doubts(case, limits),
        _paused(case.to),
        _mid_turn(case.to),
        _after_watchdog(case.to),
        _too_soon(case, limits),
        _too_many(case.to, limits),
    )


def objections_to_notice(to: Recipient, limits: RecoveryConfig) -> Iterator[Remedy]:
    """A notice starts a turn as a re-send does, so it takes the same care."""
    return chain(_unable(to), _in_the_dark(to), _paused(to), _mid_turn(to), _after_watchdog(to), _too_many(to, limits))


def objections_to_hook(case: Case, limits: RecoveryConfig) -> Iterator[Remedy]:
    """A session that is starting is neither busy nor failing, and is handed its work however soon it asks again."""
    if case.work.held:
        yield _notify("It is still in the fleet's queue, so handing it over could double it.")
    to = case.to
    yield from chain(earlier_sends(case, limits), _in_the_dark(to), _doubts(case, limits), objections_to_any_word(to))


def objections_to_any_word(to: Recipient) -> Iterator[Remedy]:
    """Why a hook must not even hint at unfinished work, since the agent would then take it up."""
    if to.agent.hindrance == "disabled":
        yield from _unable(to)
    if to.blocked:
        yield _notify(to.blocked)
    yield from chain(_paused(to), _after_watchdog(to))


def objections_to_person(case: Case) -> Iterator[Remedy]:
    """What a person's word does not override, since the send would do harm whatever they know."""
    to, name = case.to, case.to.agent.agent
    yield from _paused(to)
    if to.agent.hindrance == "disabled":
        yield _notify(f"{name} is disabled; enable it first.")
    if to.blocked and to.calm_at and to.agent.hindrance != "stopped":
        yield _notify(to.blocked)
    # A long silence may be a dead turn, which a person can know. A dialog or a slow tool is just as silent.
    if not to.stuck or to.agent.blocked_since or to.agent.seen_working:
        yield from _mid_turn(to)
    yield from _still_unread(case)


def _notify(reason: str) -> Remedy:
    return Remedy(Action.NOTIFY, reason)


def _wait(reason: str) -> Remedy:
    return Remedy(Action.WAIT, reason)


def earlier_sends(case: Case, limits: RecoveryConfig) -> Iterator[Remedy]:
    name, last = case.to.agent.agent, next(reversed(case.tries), None)
    if last and last.status in UNCONFIRMED:
        how = "The start-up hook handed it over" if last.route == HOOK else "It was sent"
        sent = f"{how} at {show_time(last.created_at)}"
        if case.to.now - last.created_at <= limits.confirm_within or (case.to.agent.busy_at and not case.to.stuck):
            yield _wait(f"{sent}; a later sweep confirms it in the transcript.")
        if last.route == HOOK:
            yield _notify(f"{sent}, and that session has had no turn since. Give {name} any prompt.")
        yield _notify(
            f"{sent} and has not shown in the transcript. "
            f"It may still arrive, so it is not sent again: look for {last.marker or 'it'} in {name}'s session."
        )
    # The rules follow a re-send through its turn. Of a turn that the hook primed, they know nothing.
    if (
        last
        and last.route == HOOK
        and last.status is SendStatus.CONFIRMED
        and (case.to.stuck or not case.to.agent.busy_at)
    ):
        how = "was stopped" if last.ended_at else "has gone silent"
        yield _notify(
            f"The start-up hook handed it over at {show_time(last.created_at)}, and the turn that had it {how}. "
            f"Use `sweeper resend {case.work.marker_ref}`, or `sweeper done {case.work.marker_ref}`."
        )
    if last and last.status in (SendStatus.CONFIRMED, SendStatus.COMPLETED):
        yield _wait(f"It was re-sent, and {name} has taken it in.")
    if last and last.status is SendStatus.STRANDED:
        yield _notify(f"The re-send failed ({last.detail}). Another would double it: get {name} running.")
    if case.tries_made >= limits.max_tries:
        cause = f" The last: {last.detail}." if last else ""
        yield _notify(f"sweeper has given up after {case.tries_made} tries.{cause}")
    if case.work.pending_copies:
        yield _notify(f"A copy has been sent and {name} does not have it yet. Another could double it.")


def _unable(to: Recipient, *, pushing: bool = False) -> Iterator[Remedy]:
    agent, name = to.agent, to.agent.agent
    if agent.hindrance in ("disabled", "stopped"):
        yield _notify(f"Someone has {agent.hindrance} {name}, and a message could undo that.")
    elif agent.hindrance == "failing":
        # A queue that stopped at a failed turn moves again only when a row is pushed.
        if not pushing or agent.error == "rate_limit":
            yield _notify(f"{name}'s last turn failed ({agent.error}), so a re-send would fail too.")
    elif agent.hindrance:
        yield _notify(f"{name} cannot be reached: {agent.error or agent.hindrance}.")


def _in_the_dark(to: Recipient) -> Iterator[Remedy]:
    name = to.agent.agent
    if to.blind:
        yield _notify(f"One of the sources cannot be read, so {name} may have done the work unseen.")
    if not to.agent.witnessed:
        yield _notify(
            f"No transcript of {name} is among the sources, so a re-send could be neither timed nor confirmed."
        )
    if to.blocked:
        yield _notify(to.blocked)


def _doubts(case: Case, limits: RecoveryConfig) -> Iterator[Remedy]:
    agent, age = case.to.agent, case.to.now - case.work.time
    if agent.unreadable_at and agent.unreadable_at >= case.work.time:
        yield _notify(
            f"{agent.agent}'s transcript has an unreadable line since then, so the work may have been done unseen."
        )
    if case.work.watchdog_kills >= 2:
        yield _notify("The watchdog has killed this work twice, and would kill it again.")
    yield from _still_unread(case)
    if age > limits.max_age:
        yield _notify(f"It is over {show_duration(limits.max_age)} old; ask whether it is still wanted.")
    if case.work.later and age > limits.max_age_if_followed_up:
        yield _notify(
            f"It is {show_duration(age)} old and its sender has written since; ask whether it is still wanted."
        )


def _still_unread(case: Case) -> Iterator[Remedy]:
    if case.work.unread and not case.work.held:
        yield _notify(f"It is still unread in {case.to.agent.agent}'s inbox, so a re-send could double it.")


def _paused(to: Recipient) -> Iterator[Remedy]:
    if to.paused:
        yield PAUSED


def _mid_turn(to: Recipient) -> Iterator[Remedy]:
    name, busy_at = to.agent.agent, to.agent.busy_at
    if to.agent.blocked_since:
        yield (_notify if to.stuck else _wait)(f"{name} is at a dialog, which a message could answer; answer it first.")
    elif busy_at and to.stuck:
        yield _notify(f"{name} has a turn that has been silent for {show_duration(to.now - busy_at)}; look at it.")
    elif busy_at or to.agent.seen_working:
        yield _wait(f"{name} is in the middle of a turn.")


def _after_watchdog(to: Recipient) -> Iterator[Remedy]:
    if to.calm_at:
        yield _wait(
            f"The watchdog restarted {to.agent.agent}. "
            f"Nothing is sent before {show_time(to.calm_at)}, in case a loop is starting."
        )


def _too_soon(case: Case, limits: RecoveryConfig) -> Iterator[Remedy]:
    now, last_send_at = case.to.now, case.to.last_send_at
    tried = [time for time in (case.work.last_copy_at, *(attempt.created_at for attempt in case.tries)) if time]
    if tried and now < (due := max(tried) + limits.retry_after):
        cause = f" ({case.tries[-1].detail})" if case.tries else ""
        yield _wait(f"The last try did not work{cause}. The next is due at {show_time(due)}.")
    if case.work.rate_limited and last_send_at and now < last_send_at + limits.stagger:
        yield _wait(
            f"After a rate limit, re-sends go {show_duration(limits.stagger)} apart, so as not to trip it again."
        )


def _too_many(to: Recipient, limits: RecoveryConfig) -> Iterator[Remedy]:
    name, now = to.agent.agent, to.now
    pushed = [attempt for attempt in to.attempts if attempt.route != HOOK]
    if any(a.status in UNCONFIRMED and now - a.created_at <= limits.confirm_within for a in pushed):
        yield _wait(f"Other work was just re-sent to {name}, and its turn may be starting.")
    # The items of one letter, and the routes that were tried for it, share a time.
    recent = {time for time in (*(a.created_at for a in pushed), *to.notices) if now - time < timedelta(hours=1)}
    if len(recent) >= limits.max_sends_per_agent_hour:
        yield _wait(f"{name} has had {len(recent)} sends within the hour, which is the limit.")
