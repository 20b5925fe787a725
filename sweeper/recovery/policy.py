"""Decides what is done about a piece of lost work, now: re-send it, ask its sender, or tell a person.

It only reads facts. Whether the work is lost, and whether that is certain, is for the model's `work` to say.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain

from sweeper.config import RecoveryConfig
from sweeper.core.facts import AgentFacts, WorkFacts, WorkState
from sweeper.core.incidents import Action, Attempt, Decision, DecisionKind, Remedy, SendStatus
from sweeper.core.safe_text import as_sentence
from sweeper.core.send_statuses import TAKEN_UP, UNCONFIRMED
from sweeper.core.times import is_ahead, is_within, show_duration, show_time, true_order
from sweeper.live.turn_state import HEAD_START

HOOK = "hook"  # the route of what a start-up hook handed over
PAUSED = Remedy(Action.NOTIFY, "sweeper is paused, and sends nothing until `sweeper resume`.")
KEY_REFUSED = "the daemon refused sweeper's signature"  # opens the detail of such a try
_USUAL_WATCHDOG_PERIOD = 610.0  # seconds, where the restart does not say
_STUCK_AFTER = timedelta(minutes=30)
_HOUR = timedelta(hours=1)
_ANSWER_WITHIN = timedelta(hours=1)  # how long a sender has to act on a question
_ASK_WITHIN = timedelta(days=7)  # older work is for a person, and its age may be a wrong clock's
_MOST_LIMITED_TRIES = 8  # that a limit may turn away before they count, however long `max_age` is
_DRAIN = timedelta(minutes=2)  # how long after a turn's end a fleet may still begin to replay a wake


@dataclass(frozen=True)
class Recipient:
    """An agent, and all that bears on sending it anything."""

    now: datetime
    agent: AgentFacts
    attempts: Sequence[Attempt] = ()  # every try for this agent, oldest first
    notices: Sequence[Decision] = ()  # the news, questions and nudges that it was sent
    blocked: str | None = None  # why nothing may go to it, such as a loop
    blind: bool = False  # a source that may tell of the agent cannot be read
    paused: bool = False
    last_send_at: datetime | None = None  # to any agent

    @property
    def stuck(self) -> bool:
        return bool(self.agent.busy_at and self.now - self.agent.busy_at > _STUCK_AFTER)

    @property
    def limited_until(self) -> datetime | None:
        ends_at = self.agent.limit_ends_at
        return ends_at if ends_at and self.now < ends_at else None

    @property
    def calm_at(self) -> datetime | None:
        """When it will be clear that no loop has begun, or None if no watchdog restart is recent."""
        if not self.agent.watchdog_restart_at:
            return None
        period = timedelta(seconds=max(self.agent.watchdog_period_s or _USUAL_WATCHDOG_PERIOD, 60))
        calm = self.agent.watchdog_restart_at + 2 * period
        return calm if self.now < calm else None


@dataclass(frozen=True)
class Candidate:
    to: Recipient
    work: WorkFacts
    sender: Recipient | None = None  # where that is another agent

    @property
    def questions(self) -> list[Decision]:
        """The tries at asking its sender about it, oldest first."""
        sent = self.sender.notices if self.sender else ()
        about = (d for d in sent if d.kind is DecisionKind.ASK and d.item_id == self.work.id)
        return [decision for decision in about if decision.created_at >= self.work.time]

    def nudged_since(self, time: datetime) -> datetime | None:
        """Returns when sweeper first started a turn of the agent after that time, by any kind of message."""
        sent: list[Decision | Attempt] = [*self.to.notices, *(a for a in self.to.attempts if a.route != HOOK)]
        times = (s.created_at for s in sent if s.status is not SendStatus.FAILED)
        return min((at for at in times if at >= time and not is_ahead(at, self.to.now)), default=None)

    @property
    def nudged_at(self) -> datetime | None:
        """When sweeper first gave the fleet cause to replay its pending wakes."""
        return self.nudged_since(self.work.pending_since or self.work.time)

    @property
    def needs_nudge(self) -> bool:
        """Whether a bare message must go first, since any message can make a fleet replay a pending wake."""
        return self.work.will_replay and not self.nudged_at

    @property
    def tries(self) -> list[Attempt]:
        # A store that was started afresh uses its ids again.
        return [a for a in self.to.attempts if a.item_id == self.work.id and a.created_at >= self.work.time]

    @property
    def tries_made(self) -> int:
        return max(self.work.copies, *(attempt.number for attempt in self.tries), 0)

    @property
    def tries_locked_out(self) -> int:
        """The number of tries that ended at a wrong key, which says nothing of the work."""
        last_of_each = {attempt.number: attempt for attempt in self.tries}
        return sum(attempt.detail.startswith(KEY_REFUSED) for attempt in last_of_each.values())


def decide(candidate: Candidate, limits: RecoveryConfig) -> Remedy:
    """Decides the remedy for one piece of work.

    The first objection stands. Those that time will not cure come before those that it will.
    """
    agreed = Remedy(Action.RESEND, f"It is proven lost, and {candidate.to.agent.agent} is idle and able to work.")
    return next(objections(candidate, limits), agreed)


def objections(candidate: Candidate, limits: RecoveryConfig) -> Iterator[Remedy]:
    return chain(
        _settled(candidate.work),
        _dated_ahead(candidate),
        earlier_sends(candidate, limits),
        _in_doubt(candidate, limits),
        _unable(candidate.to, pushing=candidate.work.held == "queued"),
        _in_the_dark(candidate.to),
        _harmful(candidate),
        _not_back(candidate),
        _paused(candidate.to),
        _under_limit(candidate, limits),
        mid_turn(candidate.to),
        _after_watchdog(candidate.to),
        _may_replay(candidate, limits),
        _too_soon(candidate, limits),
        _too_many(candidate.to, limits),
    )


def objections_to_notice(to: Recipient, limits: RecoveryConfig) -> Iterator[Remedy]:
    """Yields the reasons not to send a notice. A notice starts a turn as a re-send does, so it takes the same care."""
    yield from _unable(to)
    if to.limited_until:
        yield _notify(f"{_limit_of(to)} until {show_time(to.limited_until)}.")
    yield from chain(_in_the_dark(to), _paused(to), mid_turn(to), _after_watchdog(to), _too_many(to, limits))
    last = max(to.notices, key=lambda notice: true_order(notice.created_at, to.now), default=None)
    if last and last.status is SendStatus.FAILED and is_within(limits.retry_after, last.created_at, to.now):
        due = last.created_at + limits.retry_after
        yield _wait(f"The last notice to {to.agent.agent} did not arrive. The next is due at {show_time(due)}.")


def objections_to_hook(candidate: Candidate, limits: RecoveryConfig) -> Iterator[Remedy]:
    """Yields the reasons not to hand work to a hook.

    A session that is starting is neither busy nor failing, and is handed its work however soon it asks again.
    """
    if candidate.work.held:
        yield _notify("It is still in the fleet's queue, so handing it over could double it.")
    if candidate.work.will_replay:
        yield _notify("The fleet may replay it to the new session by itself.")
    to = candidate.to
    yield from chain(
        _settled(candidate.work),
        _dated_ahead(candidate),
        earlier_sends(candidate, limits),
        _in_doubt(candidate, limits),
    )
    if to.agent.hindrance == "disabled":
        yield from _unable(to)
    yield from chain(_in_the_dark(to), _harmful(candidate), _paused(to), _after_watchdog(to))


def objections_to_person(candidate: Candidate) -> Iterator[Remedy]:
    """Yields the objections that a person's word does not override, since the send would do harm whatever they know."""
    to, name = candidate.to, candidate.to.agent.agent
    yield from _paused(to)
    if to.agent.hindrance == "disabled":
        yield _notify(f"{name} is disabled; enable it first.")
    if to.blocked and to.calm_at and to.agent.hindrance != "stopped":
        yield _notify(to.blocked)
    # A long silence may be a dead turn, which a person can know. A dialog or a slow tool is just as silent.
    if not to.stuck or to.agent.blocked_since or to.agent.seen_working:
        yield from mid_turn(to)
    yield from _still_unread(candidate)


def _notify(reason: str) -> Remedy:
    return Remedy(Action.NOTIFY, reason)


def _wait(reason: str) -> Remedy:
    return Remedy(Action.WAIT, reason)


def earlier_sends(candidate: Candidate, limits: RecoveryConfig) -> Iterator[Remedy]:
    name, last = candidate.to.agent.agent, next(reversed(candidate.tries), None)
    if last and last.status in UNCONFIRMED:
        how = "The start-up hook handed it over" if last.route == HOOK else "It was sent"
        sent = f"{how} at {show_time(last.created_at)}"
        began_at = (last.route == HOOK and candidate.nudged_since(last.created_at)) or last.created_at
        if abs(candidate.to.now - began_at) <= limits.confirm_within or (
            candidate.to.agent.busy_at and not candidate.to.stuck
        ):
            yield _wait(f"{sent}; a later sweep confirms it in the transcript.")
        if last.route == HOOK:
            yield _notify(f"{sent}, and that session has had no turn since. Give {name} any prompt.")
        yield _notify(
            f"{sent} and has not shown in the transcript. "
            f"It may still arrive, so it is not sent again: look for {last.marker or 'it'} in {name}'s session."
        )
    if last and last.status in TAKEN_UP:
        if not candidate.work.is_missing:
            yield _wait(f"It was re-sent, and {name} has taken it in.")
        yield _notify(
            f"It was re-sent at {show_time(last.created_at)}, and nothing shows that a turn finished all of it. "
            f"Use `sweeper resend {candidate.work.marker_ref}`, or `sweeper done {candidate.work.marker_ref}`."
        )
    if last and last.status is SendStatus.STRANDED:
        yield _notify(f"The re-send failed ({last.detail}). Another would double it: get {name} running.")
    if (
        candidate.tries_made - candidate.tries_locked_out - min(candidate.work.limited_tries, _MOST_LIMITED_TRIES)
        >= limits.max_tries
    ):
        cause = f" The last: {last.detail}." if last else ""
        yield _notify(f"sweeper has given up after {candidate.tries_made} tries.{cause}")
    if candidate.work.pending_copies:
        yield _notify(f"A copy has been sent and {name} does not have it yet. Another could double it.")


def _unable(to: Recipient, *, pushing: bool = False) -> Iterator[Remedy]:
    agent, name = to.agent, to.agent.agent
    if agent.hindrance in ("disabled", "stopped"):
        yield _notify(f"Someone has {agent.hindrance} {name}, and a message could undo that.")
    elif agent.hindrance == "failing":
        # A queue that stopped at a failed turn moves again only when a row is pushed.
        if not to.limited_until and (not pushing or agent.error == "rate_limit"):
            yield _notify(f"{name}'s last turn failed ({agent.error}), so a message would fail too.")
    elif agent.hindrance:
        yield _notify(f"{name} cannot be reached: {agent.error or agent.hindrance}.")


def _limit_of(to: Recipient) -> str:
    cause = "hit a rate limit" if to.agent.error == "rate_limit" else "met an overloaded or failing server"
    return f"{to.agent.agent}'s last turn {cause}, so nothing goes to it"


def _under_limit(candidate: Candidate, limits: RecoveryConfig) -> Iterator[Remedy]:
    if not (until := candidate.to.limited_until):
        return
    limited = f"{_limit_of(candidate.to)} until {show_time(until)}."
    if until - candidate.work.time > limits.max_age:
        yield _notify(
            f"{limited} By then the work will be over {show_duration(limits.max_age)} old, and is not re-sent. "
            f"If it is still wanted then, use `sweeper resend {candidate.work.marker_ref}`."
        )
    yield _wait(f"{limited} The work is due to be re-sent then.")


def _in_the_dark(to: Recipient) -> Iterator[Remedy]:
    name = to.agent.agent
    if to.blind:
        yield _notify(f"One of the sources cannot be read, so {name} may have done the work unseen.")
    if not to.agent.witnessed:
        yield _notify(
            f"No transcript of {name} is among the sources, so a message could be neither timed nor confirmed."
        )
    if to.blocked:
        yield _notify(to.blocked)


def _settled(work: WorkFacts) -> Iterator[Remedy]:
    """Objects to work that is settled. A rule of the operator's own may propose anything."""
    if work.state is WorkState.WITHDRAWN or work.stage == "closed":
        yield _notify(f"It is not sent again: {work.note}.")


def _dated_ahead(candidate: Candidate) -> Iterator[Remedy]:
    """Objects to work that is dated in the future.

    Its age is unknown, and a send that is dated before its work would not count as a try.
    """
    if is_ahead(candidate.work.time, candidate.to.now):
        yield _notify(f"It is dated {show_time(candidate.work.time)}, which has not come yet. Check the clock.")
    elif candidate.work.time > candidate.to.now:
        yield _wait("It is dated a moment ahead of the clock.")


def cause_for_doubt(candidate: Candidate, limits: RecoveryConfig) -> str | None:
    """Says why it may no longer be wanted, as a clause."""
    too_old = candidate.to.now - candidate.work.time > limits.max_age
    return candidate.work.doubt_note or (f"it is over {show_duration(limits.max_age)} old" if too_old else None)


def _in_doubt(candidate: Candidate, limits: RecoveryConfig) -> Iterator[Remedy]:
    """Objects to work that is in doubt. Only its sender knows whether such work is still wanted."""
    if not (cause := cause_for_doubt(candidate, limits)):
        return
    to, work, doubt = candidate.to, candidate.work, f"{as_sentence(cause)[:-1]}, so it is not re-sent."
    ref = work.marker_ref
    again = f"have {to.agent.agent} read its inbox" if any(_still_unread(candidate)) else f"use `sweeper resend {ref}`"
    by_hand = f"If it is still wanted, {again}; if not, `sweeper done {ref}`."
    if candidate.questions and (last := candidate.questions[-1]).status is not SendStatus.FAILED:
        asked = f"sweeper asked {work.sender} about it at {show_time(last.created_at)}"
        if last.status is not SendStatus.STRANDED and is_within(_ANSWER_WITHIN, last.created_at, to.now):
            yield _wait(f"{doubt} {asked}, and tells a person if that changes nothing in an hour.")
        else:
            yield _notify(f"{doubt} {asked}, and nothing has changed. {by_hand}")
    elif _may_be_finishing(candidate):
        yield _wait(f"{doubt} That turn is still running, and may finish it.")
    elif obstacle := _obstacle_to_asking(candidate, limits):
        yield _notify(" ".join(filter(None, (doubt, obstacle.reason, by_hand))))
    else:
        yield Remedy(Action.ASK, f"{doubt} {work.sender} is to be asked whether it is still wanted.")


def _may_be_finishing(candidate: Candidate) -> bool:
    agent, work = candidate.to.agent, candidate.work
    at_work = bool(agent.busy_at) and not candidate.to.stuck and not agent.blocked_since
    return work.doubt in ("continued", "person_spoke") and at_work and not _has_worked_since(candidate)


def _obstacle_to_asking(candidate: Candidate, limits: RecoveryConfig) -> Remedy | None:
    """Finds a reason not to ask that time will not cure.

    The sender may answer by sending the work again, so that must be safe too.
    """
    to, work = candidate.to, candidate.work
    if not (candidate.sender and work.failed) or to.now - work.time > max(_ASK_WITHIN, 2 * limits.max_age):
        return _notify("")
    if work.unread:
        return _notify("The fleet still holds it, and may yet deliver it.")
    if len(candidate.questions) >= limits.max_tries:
        return _notify(f"sweeper has given up asking {work.sender}: {candidate.questions[-1].detail}.")
    if lasting := next((r for r in objections_to_notice(candidate.sender, limits) if r.action is Action.NOTIFY), None):
        return _notify(f"{work.sender} cannot be asked: {lasting.reason}")
    if to.agent.hindrance == "disabled":
        return next(_unable(to))
    return _notify(to.blocked) if to.blocked else None


def _harmful(candidate: Candidate) -> Iterator[Remedy]:
    if candidate.work.own_timer:
        yield _notify("It is a timer of the agent's own CLI, which sweeper does not fire.")
    if candidate.work.watchdog_kills >= 2:
        yield _notify("The watchdog has killed this work twice, and would kill it again.")
    yield from _still_unread(candidate)


def _has_worked_since(candidate: Candidate) -> bool:
    completed_at = candidate.to.agent.last_completed_started_at
    return bool(completed_at and completed_at > (candidate.work.tried_at or candidate.work.time))


def _not_back(candidate: Candidate) -> Iterator[Remedy]:
    agent = candidate.to.agent
    if not candidate.work.tried_at or agent.ready or _has_worked_since(candidate):
        return
    yield from mid_turn(candidate.to)
    if agent.cli_started_at and candidate.to.now < (due := agent.cli_started_at + HEAD_START):
        yield _wait(f"{agent.agent} has only just started. Its fleet has until {show_time(due)} to hand it the work.")
    # A turn that a limit ended leaves its CLI running, though nothing may show that, as with an SDK's session.
    if not agent.limit_ends_at or agent.seen_dead:
        yield _notify(
            "The agent has completed no turn since, so it may not be able to work. "
            "Give it any prompt, or give it the tmux route, which can see an idle CLI."
        )


def _may_replay(candidate: Candidate, limits: RecoveryConfig) -> Iterator[Remedy]:
    agent, now = candidate.to.agent, candidate.to.now
    nudged_at = candidate.work.will_replay and candidate.nudged_at
    if not nudged_at or now - nudged_at > limits.confirm_within:
        return
    if not (agent.idle_since and nudged_at <= agent.idle_since <= now - _DRAIN):
        yield _wait(
            f"sweeper has started a turn of {agent.agent}, after which the fleet may replay the wake by itself."
        )


def _still_unread(candidate: Candidate) -> Iterator[Remedy]:
    if candidate.work.unread and not candidate.work.held:
        yield _notify(f"It is still unread in {candidate.to.agent.agent}'s inbox, so a re-send could double it.")


def _paused(to: Recipient) -> Iterator[Remedy]:
    if to.paused:
        yield PAUSED


def mid_turn(to: Recipient) -> Iterator[Remedy]:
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


def is_staggered(candidate: Candidate, limits: RecoveryConfig) -> bool:
    to = candidate.to
    return bool(candidate.work.rate_limited and to.last_send_at and abs(to.now - to.last_send_at) < limits.stagger)


def _too_soon(candidate: Candidate, limits: RecoveryConfig) -> Iterator[Remedy]:
    tried = (candidate.work.last_copy_at, *(attempt.created_at for attempt in candidate.tries))
    if recent := [time for time in tried if time and is_within(limits.retry_after, time, candidate.to.now)]:
        due = max(recent) + limits.retry_after
        cause = f" ({candidate.tries[-1].detail})" if candidate.tries else ""
        tell = _notify if KEY_REFUSED in cause else _wait
        yield tell(f"The last try did not work{cause}. The next is due at {show_time(due)}.")
    if is_staggered(candidate, limits):
        yield _wait(
            f"After a rate limit, re-sends go {show_duration(limits.stagger)} apart, so as not to trip it again."
        )


def _too_many(to: Recipient, limits: RecoveryConfig) -> Iterator[Remedy]:
    name, now = to.agent.agent, to.now
    pushed = [attempt for attempt in to.attempts if attempt.route != HOOK]
    if any(a.status in UNCONFIRMED and abs(now - a.created_at) <= limits.confirm_within for a in pushed):
        yield _wait(f"Other work was just re-sent to {name}, and its turn may be starting.")
    # The items of one message, and the routes that were tried for it, share a time.
    times = (*(a.created_at for a in pushed), *(d.created_at for d in to.notices))
    recent = {at for at in times if abs(now - at) < _HOUR}
    if len(recent) >= limits.max_sends_per_agent_hour:
        yield _wait(f"{name} has had {len(recent)} sends within the hour, which is the limit.")
