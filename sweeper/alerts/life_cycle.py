"""Decides what a channel should hear of an incident, given what it has heard. It only reads facts."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sweeper.core.incidents import Action, Certainty, Gravity, Incident, Status
from sweeper.store.alert_messages import Event, Shape
from sweeper.store.outbox import Told

_REFRESH = timedelta(minutes=1)
_SLACK = 0.98  # an hourly sweep that starts a second early must not put a reminder off by an hour


@dataclass(frozen=True)
class AlertFacts:
    now: datetime
    incident: Incident
    told: Told | None
    shape: Shape = Shape.STREAM
    remind_every: timedelta = timedelta()
    mend_within: timedelta = timedelta()
    follows_work: bool = False  # its rule reports lost work, and no other fault
    wanted: bool = True  # by the channel's routing
    silenced: bool = False
    acknowledged: bool = False
    acting: bool = False
    paused: bool = False
    contained: bool | None = None  # whether sweeper's try at stopping a loop worked; None if it made none
    asked: bool = False  # sweeper has put a question about it to a sender
    backed_up: bool = False  # the channel has not taken its earlier alerts yet

    @property
    def audible(self) -> bool:
        return self.wanted and not self.silenced and not mends_itself(self.incident)

    @property
    def promised(self) -> bool:
        action = self.incident.remedy.action
        resending = _is_owed(self.incident) and action in (Action.RESEND, Action.WAIT)
        return self.acting and (resending or action is Action.ASK)

    @property
    def being_mended(self) -> bool:
        """Whether sweeper is seeing to all that is wrong. A re-send does not mend, say, the scheduler that lost it."""
        incident = self.incident
        tried = {attempt.item_id for attempt in incident.actions}
        mendable = (item.kind != "wake" and (item.owed or item.id in tried) for item in incident.items)
        only_loss = self.follows_work or all(mendable)
        under_way = self.acting and incident.remedy.action is Action.WAIT and bool(tried)
        return only_loss and not self.paused and (self.promised or under_way)

    def has_passed(self, span: timedelta, since: datetime) -> bool:
        """Tells whether `span` has gone by.

        A time far in the future counts too: it was noted by a wrong clock, and must hold nothing up.
        """
        return abs(self.now - since) >= span * _SLACK

    @property
    def gave_up(self) -> bool:
        tried = self.asked or (bool(self.incident.actions) and _is_owed(self.incident))
        # Proven loss that is no longer owed is only out of sight, as when its source cannot be read.
        at_stake = _is_owed(self.incident) or self.incident.certainty is Certainty.SUSPECTED
        promised = self.acting and self.told is not None and self.told.promised and at_stake
        return (tried or promised) and not self.paused and self.incident.remedy.action is Action.NOTIFY


def mends_itself(incident: Incident) -> bool:
    """Tells whether it waits for the fleet or a sender.

    A wait for a good moment to re-send differs: that work is lost.
    """
    return incident.remedy.action is Action.WAIT and not _is_owed(incident) and not incident.actions


def _is_owed(incident: Incident) -> bool:
    return any(item.owed for item in incident.items)


def advance(facts: AlertFacts) -> tuple[Event | None, Told | None]:
    """Returns the news, if there is any, and what the channel knows after it."""
    told, now, gravity = facts.told, facts.now, Gravity.of(facts.incident)
    if told and told.closed_at:
        repeats = facts.shape is Shape.STATE and told.is_ending_fresh and facts.incident.status is not Status.OPEN
        if repeats and facts.has_passed(_REFRESH, told.at) and not facts.backed_up:
            return Event.RESOLVED, replace(told, at=now)
        return None, told
    if facts.incident.status is not Status.OPEN:
        return _closing(facts)
    if not told or told.withheld:
        return _opening(facts)
    event = _news(facts, told)
    told = replace(
        told, promised=told.promised or facts.promised, acknowledged=told.acknowledged and facts.acknowledged
    )
    if event in (Event.WORSE, Event.GAVE_UP, Event.CONTAINMENT):  # each of them gives the remedy as it stands
        worst = gravity if event is Event.WORSE else told.gravity
        told = replace(told, gravity=worst, gave_up=told.gave_up or facts.gave_up, contained=facts.contained)
    if event is Event.ACKNOWLEDGED:
        told = replace(told, acknowledged=True)
    return event, replace(told, at=now) if event else told


def _opening(facts: AlertFacts) -> tuple[Event | None, Told | None]:
    told, now, gravity = facts.told, facts.now, Gravity.of(facts.incident)
    # Somebody who has acknowledged it needs no alert, unless it gets worse.
    if not facts.audible or facts.acknowledged:
        return None, told
    if facts.being_mended and not facts.has_passed(facts.mend_within, told.at if told else now):
        return None, told or Told(now, gravity, promised=True, withheld=True)
    return Event.OPENED, Told(now, gravity, facts.promised, facts.gave_up, facts.contained)


def _closing(facts: AlertFacts) -> tuple[Event | None, Told | None]:
    told, incident, now = facts.told, facts.incident, facts.now
    if told and not told.withheld:  # whatever the routing and silences are by now: what was opened must be closed
        return Event.RESOLVED, replace(told, at=now, closed_at=now)
    if not (told or incident.actions or facts.asked):
        return None, None
    # Nobody was paged, and nobody need be, but sweeper does not act in secret. A merged one goes on in its cause.
    says = facts.audible and facts.shape is Shape.STREAM and incident.status is not Status.MERGED
    return Event.RESOLVED if says else None, Told(now, Gravity.of(incident), closed_at=now, withheld=not says)


def _news(facts: AlertFacts, told: Told) -> Event | None:
    if facts.audible and Gravity.of(facts.incident).exceeds(told.gravity):
        return Event.WORSE
    if facts.audible and facts.contained not in (None, told.contained):
        return Event.CONTAINMENT
    if facts.audible and facts.gave_up and not told.gave_up:
        return Event.GAVE_UP
    if facts.shape is Shape.THREADS:  # such a service keeps it in view itself
        return Event.ACKNOWLEDGED if facts.acknowledged and not told.acknowledged else None
    if facts.shape is Shape.STATE:  # which would take a pause for a resolution
        due = facts.has_passed(_REFRESH, told.at)
    else:
        reminds = bool(facts.remind_every) and facts.audible and not facts.acknowledged
        due = reminds and facts.has_passed(facts.remind_every, told.at)
    return Event.REMINDER if due and not facts.backed_up else None
