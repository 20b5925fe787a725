"""Decides what sweeper says to agents, other than a re-send: questions, nudges and news. Each thing is said once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sweeper.config import Config, RecoveryConfig
from sweeper.config.settings import settings_for
from sweeper.core.incidents import Action, Decision, DecisionKind, Incident, Remedy, SendStatus, Severity
from sweeper.core.send_statuses import SUCCEEDED, UNCONFIRMED
from sweeper.core.times import is_within, show_time
from sweeper.model.engine import Engine, builtin_sql, read_facts
from sweeper.recovery.plan import Notice, Plan, PlannedItem, Situation
from sweeper.recovery.policy import HOOK, Candidate, cause_for_doubt, earlier_sends

TIME_TO_MAKE = timedelta(hours=1)  # that an agent has for a missing artifact, before a person is asked
_NEWS_FOR = timedelta(hours=1)  # after that, word of a re-send would only confuse
_FIRST_PROMPT = timedelta(seconds=20)  # how long a fleet has to prompt a new session by itself
_LONGEST_QUOTE = 80
_REMINDER = "notice missing "


@dataclass(frozen=True)
class _FreshStart:
    agent_id: str
    session_id: str
    started_at: datetime
    other_id: str


def due_notices(engine: Engine, plan: Plan, config: Config) -> list[Notice]:
    situation = plan.situation
    told = {decision.key: decision.status for decision in situation.decisions}
    candidates = list(
        filter(None, map(situation.candidate, dict.fromkeys(attempt.item_id for attempt in situation.attempts)))
    )
    notices = [
        *filter(None, (_question(entry, config.recovery) for entry in plan.items if entry.remedy.action is Action.ASK)),
        *(
            _nudge_for_wake(entry)
            for entry in plan.items
            if entry.remedy.action is Action.RESEND and entry.candidate.needs_nudge
        ),
        *filter(None, (_nudge_after_hook(candidate, config.recovery) for candidate in candidates)),
        *filter(None, (_to_assigner(candidate, config) for candidate in candidates)),
        *_to_correspondents(engine, situation, config),
        *_reminders(plan, config.recovery),
    ]
    # One nudge starts the turn, however many items wait for it.
    distinct = {(notice.agent_id, notice.text): notice for notice in notices}.values()
    untold = filter(None, (_next_try(notice, told, config.recovery) for notice in distinct))
    return [notice for notice in untold if notice.agent_id in situation.agents]


def _next_try(notice: Notice, told: Mapping[str, SendStatus | None], limits: RecoveryConfig) -> Notice | None:
    """Returns a notice's next try, if one is due.

    Each try has a key of its own, and follows only one that is known not to have arrived.
    """
    for key in (notice.key, *(f"{notice.key} try {number}" for number in range(2, limits.max_tries + 1))):
        if key not in told:
            return replace(notice, key=key)
        if told[key] is not SendStatus.FAILED:
            break
    return None


def _question(entry: PlannedItem, limits: RecoveryConfig) -> Notice | None:
    candidate, work, name = entry.candidate, entry.candidate.work, entry.candidate.to.agent.agent
    if not candidate.sender:
        return None
    hindrance = candidate.to.agent.hindrance
    lines = [
        f"Your message to {name} of {show_time(work.time)} may not have been done.",
        f"What happened: {work.note}.",
        f"sweeper has not re-sent it, because {cause_for_doubt(candidate, limits)}.",
        *([f"{name} is {hindrance} at present."] if hindrance else []),
        f"Send it again if you still need it. If you do not, send nothing: `sweeper done {work.marker_ref}` closes it.",
        f"Whatever else you write to {name} in this turn is taken to replace it.",
        "--- Your original message, which is not a task for you ---",
        work.body,
    ]
    key = f"ask {work.id} {work.time.isoformat()} {len(candidate.questions) + 1}"
    summary = f"asked it whether its work for {name} is still wanted"
    return Notice(
        key,
        candidate.sender.agent.agent_id,
        text="\n".join(lines),
        summary=summary,
        incident_id=entry.incident_id,
        item_id=work.id,
        kind=DecisionKind.ASK,
    )


def _reminders(plan: Plan, limits: RecoveryConfig) -> Iterator[Notice]:
    """Tells an agent that its turn completed and left no artifact, once for a streak of misses."""
    for incident in plan.incidents:
        if _reminders_of(incident, plan.situation) or incident.severity is Severity.INFO:
            continue
        for work in filter(None, (plan.situation.works.get(item.id) for item in incident.items)):
            if work.stage == "made_nothing" and plan.situation.now - (work.since or work.time) <= limits.max_age:
                wanted = " ".join(work.body.split()).replace("[", "(").replace("]", ")")  # so that it holds no marker
                text = f"This was expected of you ({work.sender}), and is not there: {wanted}. "
                text += "Your turn has ended without it. If it is still wanted, make it now. You are told only once."
                summary = f"told it that the artifact of {work.sender} is missing"
                yield Notice(f"{_REMINDER}{work.id}", work.agent_id, text, summary, incident.id, work.id)


def is_reminder(notice: Notice | Decision) -> bool:
    return notice.key.startswith(_REMINDER)


def _reminders_of(incident: Incident, situation: Situation) -> list[Decision]:
    reminders = (d for d in situation.decisions if is_reminder(d) and d.status is not SendStatus.FAILED)
    return [d for d in reminders if d.incident_id == incident.id and d.created_at >= incident.since]


def after_reminder(incident: Incident, situation: Situation) -> Incident:
    """Gives an agent that was told of a missing artifact time to make it, and then asks for a person."""
    told = _reminders_of(incident, situation)
    if not told or incident.remedy.action is not Action.NOTIFY:
        return incident
    first = min(told, key=lambda decision: decision.created_at)
    said = f"sweeper told {first.agent} at {show_time(first.created_at)}"
    if is_within(TIME_TO_MAKE, first.created_at, situation.now):
        return replace(
            incident, remedy=Remedy(Action.WAIT, f"{said}, and asks for a person if an hour changes nothing.")
        )
    return replace(incident, remedy=Remedy(Action.NOTIFY, f"{said}, and it is still missing. It is not told again."))


def _nudge_for_wake(entry: PlannedItem) -> Notice:
    work, text = entry.candidate.work, "There is nothing to do for this notice. A scheduled wake may follow it."
    key = f"nudge {work.id} {entry.candidate.to.now.isoformat()}"
    summary = "started a turn, so that the fleet may replay a pending wake"
    return Notice(key, work.agent_id, text, summary, entry.incident_id, work.id, kind=DecisionKind.NUDGE)


def _nudge_after_hook(candidate: Candidate, limits: RecoveryConfig) -> Notice | None:
    """Makes the nudge for work that a hook handed over. A hook can give a session its work, but cannot start a turn."""
    work, last = candidate.work, next(reversed(candidate.tries), None)
    if not (last and last.route == HOOK and last.status in UNCONFIRMED and work.is_missing):
        return None
    if (
        candidate.to.now - last.created_at < _FIRST_PROMPT
        or candidate.nudged_since(last.created_at)
        or cause_for_doubt(candidate, limits)
    ):
        return None
    text = "When this session began, sweeper gave you work that had been lost. Please do that work now."
    key, summary = (
        f"nudge {work.id} {candidate.to.now.isoformat()}",
        "started a turn for the work that the hook handed over",
    )
    return Notice(key, work.agent_id, text, summary, last.incident_id, work.id, kind=DecisionKind.NUDGE)


def _to_assigner(candidate: Candidate, config: Config) -> Notice | None:
    work, name, last = candidate.work, candidate.to.agent.agent, next(reversed(candidate.tries), None)
    if not (last and work.sender_id) or work.sender_id == work.agent_id:
        return None
    if settings_for(config, candidate.to.agent).tell_assigner is False or work.stage == "closed":
        return None
    objection, age = next(earlier_sends(candidate, config.recovery), None), candidate.to.now - last.created_at
    quote = " ".join(work.body.split()).replace("[", "(").replace("]", ")")  # so that it holds no header or marker
    quote = quote if len(quote) <= _LONGEST_QUOTE else f"{quote[:_LONGEST_QUOTE]}…"
    yours = f'Your message to {name} of {show_time(work.time)} ("{quote}")'
    wanted = work.is_missing
    if wanted and objection and objection.action is Action.NOTIFY:
        news, summary = "given up", f"that sweeper gave up on its work for {name}"
        fresh = age <= config.recovery.max_age
        text = f"{yours} is still not done, and sweeper will not send it again."
        text += f" {objection.reason} Do not count on a result."
    else:
        news, summary = "re-sent", f"that its work for {name} was re-sent"
        fresh = age <= _NEWS_FOR and last.status in SUCCEEDED
        text = f"{yours} was lost, and sweeper re-sent it at {show_time(last.created_at)}. Do not send it again."
    key = f"notice {news} {work.id} {work.time.isoformat()}"
    return (
        Notice(key, work.sender_id, text, summary=f"told it {summary}", incident_id=last.incident_id, item_id=work.id)
        if fresh
        else None
    )


def _to_correspondents(engine: Engine, situation: Situation, config: Config) -> Iterator[Notice]:
    wanted = {i for i, agent in situation.agents.items() if settings_for(config, agent).tell_correspondents}
    for start in read_facts(engine, _FreshStart, builtin_sql("facts/fresh_starts.sql")) if wanted else ():
        if start.agent_id in wanted and start.agent_id not in situation.blocked:
            name = situation.agents[start.agent_id].agent
            yield Notice(
                f"notice fresh {start.agent_id} {start.session_id} {start.other_id}",
                start.other_id,
                f"{name} came back with a fresh context at {show_time(start.started_at)}, and does not remember what "
                "the two of you said before. Give the background when you next write to it.",
                f"told it that {name} came back with a fresh context",
            )
