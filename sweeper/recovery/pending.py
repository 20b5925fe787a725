"""Says what a sweep has left undone that waiting could get done, and when it is worth looking again."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sweeper.config import RecoveryConfig
from sweeper.core.facts import AgentFacts
from sweeper.core.incidents import Action, Decision, SendStatus
from sweeper.core.send_statuses import ARRIVED, UNCONFIRMED, met_503
from sweeper.core.times import is_within
from sweeper.recovery.plan import Plan, PlannedItem, Situation
from sweeper.recovery.policy import Candidate, Recipient, decide, mid_turn, objections_to_notice

SOON = timedelta(seconds=30)  # for what neither a clock nor a file shows, such as a draft that is cleared
_DAY = 86_400  # seconds; no schedule is slower


@dataclass(frozen=True)
class Pending:
    due_at: datetime | None = None  # when time alone changes something
    agents: tuple[AgentFacts, ...] = ()  # those of whom a turn that begins or ends would


def soonest(parts: Iterable[Pending]) -> Pending:
    parts = list(parts)
    agents = {agent.agent_id: agent for part in parts for agent in part.agents}
    return Pending(min((part.due_at for part in parts if part.due_at), default=None), tuple(agents.values()))


def pending_outcomes(situation: Situation, limits: RecoveryConfig) -> Iterator[Pending]:
    """Yields the re-sends that no transcript shows yet."""
    for attempt in situation.attempts:
        agent = situation.agents.get(attempt.agent_id)
        if agent and attempt.status in UNCONFIRMED and abs(situation.now - attempt.created_at) <= limits.confirm_within:
            waits = (limits.retry_after if met_503(attempt) else SOON, limits.confirm_within)
            checks = (attempt.created_at + wait for wait in waits)
            yield Pending(min((at for at in checks if at > situation.now), default=None), (agent,))


def pending_sends(plan: Plan, just_told: Sequence[Decision], limits: RecoveryConfig) -> Iterator[Pending]:
    """Yields the re-sends and notices that the policy holds back for now."""
    yield from (_for_work(entry, limits) for entry in plan.items)
    yield from (Pending(incident.next_try_at) for incident in plan.incidents)
    decisions = {decision.key: decision for decision in (*plan.situation.decisions, *just_told)}
    situation = replace(plan.situation, decisions=list(decisions.values()))
    gone = {decision.key for decision in just_told if decision.status is not SendStatus.FAILED}
    for agent_id in {notice.agent_id for notice in plan.notices if notice.key not in gone}:
        yield _for_notice(situation.recipient(agent_id), limits)
    for decision in filter(met_503, situation.decisions):
        if is_within(limits.retry_after, decision.created_at, situation.now):
            yield Pending(decision.created_at + limits.retry_after)


def _for_work(entry: PlannedItem, limits: RecoveryConfig) -> Pending:
    candidate, on_turn = entry.candidate, (entry.candidate.to.agent,)
    if entry.remedy.action is not Action.WAIT:  # a long, silent turn may still end
        return Pending(agents=on_turn if entry.remedy in mid_turn(candidate.to) else ())
    if candidate.tries and candidate.tries[-1].status in ARRIVED and not candidate.work.is_missing:
        return Pending()
    if decide(candidate, limits).action is not Action.WAIT:  # it only waits for the work ahead of it
        return Pending(agents=on_turn if candidate.work.behind else ())
    due_at = _end_of(lambda time: decide(_at(candidate, time), limits).action is Action.WAIT, candidate.to.now)
    needs_turn = not candidate.questions and (any(mid_turn(candidate.to)) or candidate.work.will_replay)
    return Pending(due_at, on_turn if needs_turn else ())


def _for_notice(to: Recipient, limits: RecoveryConfig) -> Pending:
    def only_waits(time: datetime) -> bool:
        return {remedy.action for remedy in objections_to_notice(replace(to, now=time), limits)} == {Action.WAIT}

    if not only_waits(to.now):
        return Pending()
    return Pending(_end_of(only_waits, to.now), (to.agent,) if any(mid_turn(to)) else ())


def _at(candidate: Candidate, time: datetime) -> Candidate:
    return replace(
        candidate, to=replace(candidate.to, now=time), sender=candidate.sender and replace(candidate.sender, now=time)
    )


def _end_of(waits: Callable[[datetime], bool], now: datetime) -> datetime:
    """Finds when a wait ends.

    The policy is pure, so it can be asked about later moments. That way its times are written down only once.
    """
    seconds = bisect_left(range(_DAY), True, key=lambda later: not waits(now + timedelta(seconds=later)))
    return now + timedelta(seconds=seconds)
