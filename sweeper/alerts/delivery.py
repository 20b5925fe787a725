"""Empties one channel's outbox, in order. An alert leaves the outbox only once the service has taken it."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from sweeper.alerts.batching import batch
from sweeper.alerts.channels import open_channel
from sweeper.alerts.channels.base import Channel
from sweeper.alerts.http import BusyError, DeadError, DeliveryError, RejectedError
from sweeper.alerts.without_text import message_without_text
from sweeper.config import Config
from sweeper.config.alerts import AlertConfig
from sweeper.core.errors import UsageError
from sweeper.core.times import Clock, system_clock
from sweeper.store.outbox import Condition, Health, Outbox, Queued

PATIENCE = timedelta(seconds=100)  # one delivery begins no wait that would end after this
_LATER_PAUSES = (30, 60, 120, 300, 600, 1800)  # seconds, as are the probes; they follow a channel's quick retries
# A proxy answers 404 while what is behind it restarts, so the first few probes come soon.
_PROBES = (3, 60, 300, 900, 1800)
_SHORT_PAUSE = timedelta(minutes=5)
LONGEST_PAUSE = timedelta(days=1)  # a longer one shows that the clock was set back
_MOST_DOUBLINGS = 5
_TRIES_IN_TURN = 3  # of a refused message that may be taken later, before the others go ahead of it
_FLOOD, _FLOOD_WINDOW = 10, timedelta(minutes=1)


@dataclass(frozen=True)
class Surroundings:
    clock: Clock = system_clock
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    sleep: Callable[[float], None] = time.sleep


@dataclass(frozen=True)
class Delivery:
    alert: AlertConfig
    outbox: Outbox
    config: Config
    around: Surroundings
    lingers: bool  # the process stays, and will come back when more is due; a sweep may be the last for an hour

    def run(self) -> datetime | None:
        """Returns the time at which it is worth running again, if anything still waits."""
        if not self.outbox.backlog().depth:
            return None
        health = self.outbox.health() or Health()
        around = self.around
        try:
            channel = open_channel(self.alert, around.environment, around.clock, health.memory, around.sleep)
        except UsageError:  # `checks` reports it, and the alerts wait until it is mended
            return None
        return self._drain(channel, health if health.settings == channel.settings else health.revived())

    def _drain(self, channel: Channel, health: Health) -> datetime | None:
        clock = self.around.clock
        give_up_at = clock() + PATIENCE
        if health.condition is Condition.DEAD and not health.retry_at:
            return None
        health = _without_stale_failures(health, clock())
        due = self._first_try_at(health)
        while self.outbox.backlog().depth:
            if health.last_sent_at and health.last_sent_at <= clock():
                due = max(due, health.last_sent_at + channel.pace)
            if (wait := due - clock()) > timedelta():
                if health.failures and (due > give_up_at or not _is_worth_waiting(channel, health)):
                    return due
                self.around.sleep(wait.total_seconds())
            if not (queued := self.outbox.next_message()):
                if deferred_until := self._deferred_until(health):
                    return deferred_until
                self._seal(channel)
                continue
            health = self._try(channel, health, queued)
            if health.condition is Condition.DEAD and not health.retry_at:
                return None
            due = health.retry_at or clock()
        return None

    def _first_try_at(self, health: Health) -> datetime:
        now = self.around.clock()
        if not health.retry_at:
            return now
        own_pause = health.condition is Condition.BUSY and not health.asked
        own_short_pause = own_pause and health.retry_at - now <= _SHORT_PAUSE
        return now if own_short_pause and not self.lingers else health.retry_at

    def _deferred_until(self, health: Health) -> datetime | None:
        """Returns the time until which alerts are gathered for a digest.

        Under watch a burst comes one incident at a time. Once it shows as one, the rest are gathered.
        """
        last = health.last_sent_at
        if not (
            self.lingers and self.alert.digest_over and last and last <= self.around.clock() < last + _FLOOD_WINDOW
        ):
            return None
        return last + _FLOOD_WINDOW if self.outbox.sent_since(last - _FLOOD_WINDOW) >= _FLOOD else None

    def _seal(self, channel: Channel) -> None:
        with self.outbox.state.transaction():
            told = self.outbox.told()
            notices, config = self.outbox.notices(), self.config
            messages, threads = batch(notices, told, channel.shape, self.alert.digest_over, config.host)
            self.outbox.replace_notices(replace(m, reports_url=config.reports_url or "") for m in messages)
            for incident_id, thread in threads.items():
                self.outbox.save_told(incident_id, replace(told[incident_id], thread=thread))

    def _try(self, channel: Channel, health: Health, queued: Queued) -> Health:
        number = queued.number
        self.outbox.begin_try(number)
        failure: DeliveryError | None = None
        try:
            channel.deliver(queued.message if self.alert.include_text else message_without_text(queued.message))
        except DeliveryError as error:
            failure = error
        if isinstance(failure, RejectedError) and channel.retries_refusals and queued.tries + 1 < _TRIES_IN_TURN:
            failure = BusyError(str(failure))
        now = self.around.clock()
        with self.outbox.state.transaction():
            if failure is None:
                self.outbox.mark_sent(number, now)
                health = replace(health.revived(), last_sent_at=now)
            elif isinstance(failure, RejectedError):  # set aside, so that it does not block the rest
                self.outbox.mark_rejected(number, str(failure), now)
                health = health.revived()
            else:
                health = replace(_failed(channel, health, failure, now), settings=channel.settings)
            self.outbox.save_health(health)
        return health


def _without_stale_failures(health: Health, now: datetime) -> Health:
    overdue = now - (health.retry_at or now)
    if abs(overdue) > LONGEST_PAUSE:
        return health.revived()
    # Nothing says that it has been down all this while, so the next failure may be a blip.
    return replace(health, failures=0) if overdue > _SHORT_PAUSE else health


def _is_worth_waiting(channel: Channel, health: Health) -> bool:
    """Tells whether to sit a pause out.

    The next sweep may be an hour away, but an outage must not hold up every one.
    """
    if health.condition is Condition.DEAD:
        return health.failures == 1
    return health.asked or health.failures <= len(channel.quick_retries)


def _failed(channel: Channel, health: Health, failure: DeliveryError, now: datetime) -> Health:
    dead = isinstance(failure, DeadError)
    condition = Condition.DEAD if dead else Condition.BUSY
    pauses = _PROBES if dead else (*channel.quick_retries, *_LATER_PAUSES)
    failures = health.failures + 1 if health.condition is condition else 1
    health = replace(health, condition=condition, error=str(failure), failures=failures, asked=False)
    if isinstance(failure, DeadError) and failure.for_good:
        return replace(health, retry_at=None)
    pause = timedelta(seconds=pauses[min(failures, len(pauses)) - 1])
    if isinstance(failure, BusyError) and failure.wait is not None:
        asked = failure.wait * 2 ** min(failures - 1, _MOST_DOUBLINGS) if failure.doubles else failure.wait
        # Never under sweeper's own pause: a service that keeps answering "0" must not be hammered.
        health, pause = replace(health, asked=True), min(max(asked, pause), LONGEST_PAUSE)
    return replace(health, retry_at=now + pause)
