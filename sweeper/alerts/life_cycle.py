"""Decides what a channel should hear of an incident, given what it has heard. It only reads facts."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sweeper.alerts.acknowledgements import Gravity
from sweeper.alerts.messages import Event, Shape
from sweeper.incidents import Action, Certainty, Incident, Status

_REFRESH = timedelta(minutes=1)
_SLACK = 0.98  # an hourly sweep that starts a second early must not put a reminder off by an hour


@dataclass(frozen=True)
class Told:
    """What one channel has been told of one incident."""

    at: datetime
    gravity: Gravity  # the worst so far
    promised: bool = False  # that sweeper was seeing to it
    gave_up: bool = False
    contained: bool | None = None
    acknowledged: bool = False
    closed_at: datetime | None = None
    thread: str = ""


@dataclass(frozen=True)
class AlertFacts:
    now: datetime
    incident: Incident
    told: Told | None
    shape: Shape = Shape.STREAM
    remind_every: timedelta = timedelta()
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
    def gave_up(self) -> bool:
        tried = self.asked or (bool(self.incident.actions) and _is_owed(self.incident))
        # Proven loss that is no longer owed is only out of sight, as when its source cannot be read.
        at_stake = _is_owed(self.incident) or self.incident.certainty is Certainty.SUSPECTED
        promised = self.acting and self.told is not None and self.told.promised and at_stake
        return (tried or promised) and not self.paused and self.incident.remedy.action is Action.NOTIFY


def mends_itself(incident: Incident) -> bool:
    """The wait is for the fleet or a sender. One for a good moment to re-send is different: that work is lost."""
    return incident.remedy.action is Action.WAIT and not _is_owed(incident) and not incident.actions


def _is_owed(incident: Incident) -> bool:
    return any(item.owed for item in incident.items)


def advance(facts: AlertFacts) -> tuple[Event | None, Told | None]:
    """The news, if there is any, and what the channel knows after it."""
    told, now, gravity = facts.told, facts.now, Gravity.of(facts.incident)
    if told and told.closed_at:
        return None, told
    if facts.incident.status is not Status.OPEN:
        return _closing(facts)
    if not told:
        # Somebody who has acknowledged it needs no alert, unless it gets worse.
        if not facts.audible or facts.acknowledged:
            return None, None
        return Event.OPENED, Told(now, gravity, facts.promised, facts.gave_up, facts.contained)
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


def _closing(facts: AlertFacts) -> tuple[Event | None, Told | None]:
    if facts.told:  # whatever the routing and silences are by now: what was opened must be closed
        return Event.RESOLVED, replace(facts.told, at=facts.now, closed_at=facts.now)
    # Found, re-sent and mended within one sweep. Nobody need be paged, but sweeper does not act in secret.
    if facts.incident.actions and facts.audible and facts.shape is Shape.STREAM:
        return Event.RESOLVED, Told(facts.now, Gravity.of(facts.incident), closed_at=facts.now)
    return None, None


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
        due = facts.now - told.at >= _REFRESH * _SLACK
    else:
        reminds = bool(facts.remind_every) and facts.audible and not facts.acknowledged
        due = reminds and facts.now - told.at >= facts.remind_every * _SLACK
    return Event.REMINDER if due and not facts.backed_up else None
