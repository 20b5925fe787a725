"""Compares the incidents with what each channel was told, and puts the difference in the outbox.

It works from how things stand, not from what changed in this sweep, so a sweep that was killed loses no alert.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from sweeper.alerts.channels import CHANNELS
from sweeper.alerts.life_cycle import AlertFacts, advance
from sweeper.alerts.routing import wants
from sweeper.alerts.without_text import without_text
from sweeper.config import Config
from sweeper.config.alerts import AlertConfig, named_alerts
from sweeper.core.incidents import DecisionKind, Incident, Status
from sweeper.core.send_statuses import SUCCEEDED
from sweeper.core.titles import load_titles, titles_in
from sweeper.detect.rules import load_rules
from sweeper.store.acknowledgements import acknowledgement_of
from sweeper.store.actions import load_decisions
from sweeper.store.alert_messages import Event, Notice, Shape
from sweeper.store.outbox import Health, Outbox
from sweeper.store.pause import is_paused
from sweeper.store.resolutions import current_incidents, load_resolutions
from sweeper.store.silences import silences_for_sweep
from sweeper.store.state import State

_MOST_ITEMS = 30
_LONGEST_TEXT = 2000


def queue_sweep(
    config: Config, state: State, incidents: Sequence[Incident], now: datetime, *, acting: bool, in_ledger: bool = True
) -> None:
    """Queues the news of the incidents that a sweep found open, and of those that it closed."""
    rules = load_rules(config.rules_path).rules if acting and incidents else {}
    followed = {name for name, rule in rules.items() if rule.header.follows_work}
    with state.transaction():
        resolutions = load_resolutions(state)
        seen = {i.id: resolutions[i.id].close(i) if i.id in resolutions else i for i in incidents}
        for name, alert in named_alerts(config.alert).items():
            outbox, channel = Outbox(state, name), CHANNELS[alert.kind]
            first = outbox.health() is None
            if first:
                outbox.save_health(Health())
            # Old endings go first: if the trouble is back, "resolved" must not be the last word on it.
            current = [*_closed_unseen(outbox, seen, channel.shape), *seen.values()]
            for notice in _news(alert, outbox, incidents=current, now=now, acting=acting, followed=followed):
                outbox.add(replace(notice, history=first, in_ledger=in_ledger))
            if channel.retries_refusals:
                outbox.requeue_rejected(due_at=now)
            outbox.tidy(now)


def queue_decision(config: Config, state: State, incidents: Sequence[Incident], now: datetime) -> None:
    """Passes on that a person has acknowledged or resolved these, to the channels that know of them."""
    with state.transaction():
        for name, alert in named_alerts(config.alert).items():
            outbox = Outbox(state, name)
            told = {key for key, known in outbox.told().items() if not known.withheld}
            known = [incident for incident in incidents if incident.id in told]
            for notice in _news(alert, outbox, known, now, acting=False):
                outbox.add(notice)


def _closed_unseen(outbox: Outbox, seen: dict[str, Incident], shape: Shape) -> list[Incident]:
    """Lists those closed by a person, or by a sweep that did not live to say so, or whose end is to be repeated."""
    untold = (
        key for key, t in outbox.told().items() if not t.closed_at or (shape is Shape.STATE and t.is_ending_fresh)
    )
    missing = set(untold) - set(seen)
    stored = (tracked.incident for tracked in current_incidents(outbox.state)) if missing else ()
    return [incident for incident in stored if incident.id in missing and incident.status is not Status.OPEN]


def _news(
    alert: AlertConfig,
    outbox: Outbox,
    incidents: Sequence[Incident],
    now: datetime,
    acting: bool,
    followed: Collection[str] = (),
) -> list[Notice]:
    known, silences, backed_up = outbox.told(), silences_for_sweep(outbox.state, now), bool(outbox.backlog().depth)
    paused = is_paused(outbox.state.folder)
    tries = load_decisions(outbox.state, DecisionKind.CONTAINMENT)
    contained = {made.incident_id: made.status in SUCCEEDED for made in tries}
    asked = {question.item_id for question in load_decisions(outbox.state, DecisionKind.ASK)}
    titles = load_titles(outbox.state.folder) if alert.include_text else {}  # a title may be the start of a prompt
    notices = []
    for incident in incidents:
        acknowledgement = acknowledgement_of(outbox.state, incident)
        facts = AlertFacts(
            now=now,
            incident=incident,
            told=known.get(incident.id),
            shape=CHANNELS[alert.kind].shape,
            remind_every=alert.remind_every,
            mend_within=alert.mend_within,
            follows_work=incident.rule in followed,
            wanted=wants(alert, incident),
            silenced=any(silence.covers(incident) for silence in silences),
            acknowledged=acknowledgement is not None,
            acting=acting,
            paused=paused,
            contained=contained.get(incident.id),
            asked=any(item.id in asked for item in incident.items),
            backed_up=backed_up,
        )
        event, told = advance(facts)
        if told and told != facts.told:
            outbox.save_told(incident.id, told)
        if event:
            brief = _snapshot(incident, alert)
            notice = Notice(event, brief, now, len(incident.items), acting, titles=titles_in(brief, titles))
            if acknowledgement and event is Event.ACKNOWLEDGED:
                notice = replace(notice, note=": ".join(filter(None, (acknowledgement.by, acknowledgement.note))))
            notices.append(notice)
    return notices


def _snapshot(incident: Incident, alert: AlertConfig) -> Incident:
    # Of eleven failed fires, the one to keep is the one that is to be sent again.
    kept = sorted(incident.items, key=lambda item: not item.owed)[:_MOST_ITEMS]
    items = tuple(
        replace(item, text=f"{item.text[:_LONGEST_TEXT]}…") if len(item.text) > _LONGEST_TEXT else item for item in kept
    )
    incident = replace(incident, items=items)
    return incident if alert.include_text else without_text(incident)
