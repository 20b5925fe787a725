"""Decides when to stop an agent that is in a replay loop, and checks that it stayed down. It only reads facts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sweeper.config import Config
from sweeper.config.settings import settings_for
from sweeper.core.incidents import Action, Certainty, Decision, DecisionKind, Fact, Incident, Remedy, SendStatus
from sweeper.core.send_statuses import SUCCEEDED
from sweeper.core.times import is_within, show_time, true_order
from sweeper.detect.rules import Display
from sweeper.recovery.plan import Situation

_DOWN_FOR = timedelta(minutes=2)  # a daemon that respawns an agent does so sooner than this
_LOOP_IS_LIVE = timedelta(minutes=20)
_DONE, _DESTROYED = "Containment", "Destroyed by the loop"  # the labels of its own facts


def tries_at(incident: Incident, decisions: Sequence[Decision]) -> list[Decision]:
    return [d for d in decisions if d.kind is DecisionKind.CONTAINMENT and d.incident_id == incident.id]


def _undoing(stop: Decision, situation: Situation) -> Decision | None:
    now, own = situation.now, (d for d in situation.decisions if d.agent_id == stop.agent_id)
    undone = (d for d in own if d.kind is DecisionKind.UNDO and d.status in SUCCEEDED)
    return next((d for d in undone if true_order(d.created_at, now) > true_order(stop.created_at, now)), None)


def _revival(stop: Decision, situation: Situation) -> tuple[str, datetime] | None:
    """Says that a person let the agent run again, if one did, and gives the time after which that was."""
    if undo := _undoing(stop, situation):
        return f"A person enabled {stop.agent} again at {show_time(undo.created_at)}", undo.created_at
    agent = situation.agents.get(stop.agent_id)
    if stop.status is SendStatus.CONFIRMED and agent and agent.hindrance not in ("disabled", "stopped"):
        return f"A person has enabled {stop.agent} again", stop.created_at + _DOWN_FOR  # as in the dashboard
    return None


def should_contain(incident: Incident, situation: Situation, config: Config) -> bool:
    """Tells whether to stop an agent. It does so once for each loop: if it runs again, someone may have meant it to."""
    proven = incident.remedy.action is Action.CONTAIN and incident.certainty is Certainty.PROVEN
    if not proven or len(incident.agent_ids) != 1 or incident.agent_ids[0] not in situation.agents:
        return False
    to, limits = situation.recipient(incident.agent_ids[0]), config.recovery
    tries = tries_at(incident, situation.decisions)
    if not settings_for(config, to.agent).contain or to.paused or to.blind:
        return False
    if not to.calm_at and to.now - incident.last_at > _LOOP_IS_LIVE:
        return False
    if not tries:
        return to.agent.hindrance != "stopped"
    unfinished = tries[-1].status in (SendStatus.FAILED, SendStatus.UNKNOWN)
    too_soon = is_within(limits.retry_after, tries[-1].created_at, to.now)
    return unfinished and len(tries) < limits.max_tries and not too_soon


def checked(decision: Decision, situation: Situation) -> Decision:
    """Updates a containment to CONFIRMED once the agent has stayed down, and DIED if it has not."""
    agent = situation.agents.get(decision.agent_id)
    if decision.kind is not DecisionKind.CONTAINMENT or decision.status not in SUCCEEDED or not agent:
        return decision
    if _undoing(decision, situation):
        return decision
    started, disabled = agent.last_turn_started_at, agent.hindrance == "disabled"
    # The calls take a moment, in which a last turn may begin.
    ran = bool(started and started > decision.created_at + timedelta(seconds=10))
    settled = not is_within(_DOWN_FOR, decision.created_at, situation.now)
    if decision.status is SendStatus.CONFIRMED:
        return replace(decision, status=SendStatus.DIED) if ran and disabled else decision
    if ran or (settled and not disabled and agent.hindrance != "stopped"):
        return replace(decision, status=SendStatus.DIED)
    return replace(decision, status=SendStatus.CONFIRMED) if settled else decision


def with_containment(incident: Incident, situation: Situation, displays: Mapping[str, Display]) -> Incident:
    """Says what was done, how to undo it, and how to get back the work that the loop destroyed."""
    last = next(reversed(tries_at(incident, situation.decisions)), None)
    if not last:
        return incident
    when, display = show_time(last.created_at), displays.get(incident.rule, Display())
    lost = [work for item in incident.items if (work := situation.works.get(item.id)) and not work.is_settled]
    facts = [Fact(_DONE, f"{when}: {last.detail}")]
    facts += [Fact(_DESTROYED, f"from {w.sender}; sweeper resend {w.marker_ref}") for w in lost]
    stale = {_DONE, _DESTROYED}
    if revival := _revival(last, situation):
        again, after = revival
        facts[0] = Fact(_DONE, f"{when}. {again}")
        if incident.last_at > after:
            remedy = Remedy(incident.remedy.action, f"{again}, and it has gone on since.")
        else:
            remedy = Remedy(Action.NOTIFY, f"{again}. Watch its next turn.")
            stale |= {display.stop_label, display.start_label}
    elif last.status in SUCCEEDED:
        stale.add(display.stop_label)
        stayed = " It has stayed down." if last.status is SendStatus.CONFIRMED else ""
        again = f" Then `sweeper resend {incident.id}` shows the work that the loop destroyed." if lost else ""
        remedy = Remedy(Action.NOTIFY, f"At {when} sweeper {last.detail}.{stayed}{again}")
    elif last.status is SendStatus.DIED:
        remedy = Remedy(
            Action.CONTAIN, f"sweeper stopped {last.agent} at {when}, and it did not stay down. Stop it by hand."
        )
    else:
        remedy = Remedy(
            Action.CONTAIN,
            f"sweeper's try at stopping {last.agent} at {when} did not go through. {incident.remedy.reason}",
        )
    return replace(incident, remedy=remedy, facts=(*(f for f in incident.facts if f.label not in stale), *facts))
