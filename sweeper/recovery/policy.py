"""Decides whether a piece of proven-lost work may be sent again, now. It only reads facts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sweeper.config import RecoveryConfig
from sweeper.incidents import Action, Attempt, Remedy, SendStatus
from sweeper.recovery.facts import AgentFacts, WorkFacts
from sweeper.times import show_duration, show_time

_USUAL_WATCHDOG_PERIOD = 610.0  # seconds, where the restart does not say
_STUCK_AFTER = timedelta(minutes=30)
_UNCONFIRMED = (SendStatus.INTENDED, SendStatus.SENT, SendStatus.UNKNOWN)


@dataclass(frozen=True)
class Case:
    now: datetime
    agent: AgentFacts
    work: WorkFacts
    attempts: Sequence[Attempt] = ()  # every try for this agent, oldest first
    in_loop: bool = False
    blind: bool = False  # one of the agent's sources cannot be read

    @property
    def tries(self) -> list[Attempt]:
        # A store that was started afresh uses its ids again.
        return [a for a in self.attempts if a.item_id == self.work.id and a.created_at >= self.work.time]

    @property
    def tries_made(self) -> int:
        return max(self.work.copies, *(attempt.number for attempt in self.tries), 0)


def decide(case: Case, limits: RecoveryConfig) -> Remedy:
    """The first objection stands. Those that time will not cure come before those that it will."""
    for objections in (_earlier_sends, _doubts, _staleness, _bad_moment):
        for remedy in objections(case, limits):
            return remedy
    return Remedy(Action.RESEND, f"It is proven lost, and {case.agent.agent} is idle and able to work.")


def _notify(reason: str) -> Remedy:
    return Remedy(Action.NOTIFY, reason)


def _wait(reason: str) -> Remedy:
    return Remedy(Action.WAIT, reason)


def _earlier_sends(case: Case, limits: RecoveryConfig) -> Iterator[Remedy]:
    name, last = case.agent.agent, next(reversed(case.tries), None)
    if last and last.status in _UNCONFIRMED:
        if case.now - last.created_at <= limits.confirm_within or case.agent.busy_at:
            yield _wait(f"It was sent at {show_time(last.created_at)}; a later sweep confirms it in the transcript.")
        yield _notify(
            f"It was sent at {show_time(last.created_at)} and has not shown in the transcript. "
            f"It may still arrive, so it is not sent again: look for {last.marker} in {name}'s session."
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


def _doubts(case: Case, _: RecoveryConfig) -> Iterator[Remedy]:
    agent, name = case.agent, case.agent.agent
    if agent.hindrance in ("disabled", "stopped"):
        yield _notify(f"Someone has {agent.hindrance} {name}, and a message could undo that.")
    if agent.hindrance:
        yield _notify(f"{name}'s last turn failed ({agent.error}), so a re-send would fail too.")
    if case.blind:
        yield _notify(f"One of {name}'s sources cannot be read, so the work may have been done unseen.")
    if not agent.has_transcript:
        yield _notify(
            f"No transcript of {name} is among the sources, so a re-send could be neither timed nor confirmed."
        )
    if agent.unreadable_at and agent.unreadable_at >= case.work.time:
        yield _notify(f"{name}'s transcript has an unreadable line since then, so the work may have been done unseen.")
    if case.in_loop:
        yield _notify(f"{name} is in a restart loop, which a re-send would feed.")
    if case.work.watchdog_kills >= 2:
        yield _notify("The watchdog has killed this work twice, and would kill it again.")
    if case.work.unread:
        yield _notify(f"It is still unread in {name}'s inbox, so a re-send could double it.")


def _staleness(case: Case, limits: RecoveryConfig) -> Iterator[Remedy]:
    age = case.now - case.work.time
    if age > limits.max_age:
        yield _notify(f"It is over {show_duration(limits.max_age)} old; ask whether it is still wanted.")
    if case.work.later and age > limits.max_age_if_followed_up:
        yield _notify(
            f"It is {show_duration(age)} old and its sender has written since; ask whether it is still wanted."
        )


def _bad_moment(case: Case, limits: RecoveryConfig) -> Iterator[Remedy]:
    agent, name, now = case.agent, case.agent.agent, case.now
    if agent.busy_at and now - agent.busy_at > _STUCK_AFTER:
        yield _notify(f"{name} has a turn that has been silent for {show_duration(now - agent.busy_at)}; look at it.")
    if agent.busy_at:
        yield _wait(f"{name} is in the middle of a turn.")
    if agent.watchdog_restart_at:
        period = timedelta(seconds=max(agent.watchdog_period_s or _USUAL_WATCHDOG_PERIOD, 60))
        if now < (calm := agent.watchdog_restart_at + 2 * period):
            yield _wait(
                f"The watchdog restarted {name}. Nothing is sent before {show_time(calm)}, in case a loop is starting."
            )
    tried = [time for time in (case.work.last_copy_at, *(attempt.created_at for attempt in case.tries)) if time]
    if tried and now < (due := max(tried) + limits.retry_after):
        cause = f" ({case.tries[-1].detail})" if case.tries else ""
        yield _wait(f"The last try did not work{cause}. The next is due at {show_time(due)}.")
    if any(a.status in _UNCONFIRMED and now - a.created_at <= limits.confirm_within for a in case.attempts):
        yield _wait(f"Other work was just re-sent to {name}, and its turn may be starting.")
    recent = {attempt.send_id for attempt in case.attempts if now - attempt.created_at < timedelta(hours=1)}
    if len(recent) >= limits.max_sends_per_agent_hour:
        yield _wait(f"{name} has had {len(recent)} sends within the hour, which is the limit.")
