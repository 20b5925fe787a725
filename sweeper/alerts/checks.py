"""Reports how each channel stands, from its settings and from the ledger. Nothing here opens a connection."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from sweeper.alerts.channels import open_channel
from sweeper.alerts.ping import ping_address, ping_error
from sweeper.alerts.routing import check_rule_patterns
from sweeper.config import Config
from sweeper.config.alerts import AlertConfig, named_alerts
from sweeper.core.errors import StateError, UsageError
from sweeper.core.times import Clock, system_clock
from sweeper.reporting.quantities import count
from sweeper.store.outbox import Condition, Health, Outbox
from sweeper.store.state import State, read_state

_REJECTION_IS_NEWS = timedelta(hours=1)


@dataclass(frozen=True)
class ChannelStatus:
    """The state of one channel. The field names here are those of `sweeper alert status --json`."""

    name: str
    kind: str
    server: str = ""
    condition: Condition = Condition.OK
    problem: str | None = None  # the cause and the fix
    waiting: int = 0
    waiting_since: datetime | None = None
    refused: int = 0
    retry_at: datetime | None = None
    last_sent_at: datetime | None = None


@dataclass(frozen=True)
class Check:
    name: str
    problem: str | None
    detail: str


def channel_statuses(
    config: Config, state: State | None, environment: Mapping[str, str], clock: Clock
) -> list[ChannelStatus]:
    statuses = []
    for name, alert in named_alerts(config.alert).items():
        status = _status(name, alert, state, environment, clock)
        try:
            check_rule_patterns(config, alert.rules, "rules")
            check_rule_patterns(config, alert.except_rules, "except_rules")
        except UsageError as error:
            status = replace(status, problem=status.problem or str(error))
        statuses.append(status)
    return statuses


def channel_errors(statuses: list[ChannelStatus]) -> list[str]:
    return [f"alert {status.name}: {status.problem}" for status in statuses if status.problem]


def check_alerts(config: Config, environment: Mapping[str, str], clock: Clock = system_clock) -> list[Check]:
    with ExitStack() as stack:
        state = None
        with suppress(StateError):  # there may have been no sweep yet
            state = stack.enter_context(read_state(config.state_path))
        checks = [
            Check(f"alert {s.name}", s.problem, f"{s.kind} at {s.server}, {count(s.waiting, 'alert')} waiting")
            for s in channel_statuses(config, state, environment, clock)
        ]
        if config.monitoring.pings:
            checks.append(_check_ping(config, state, environment))
    if path := config.monitoring.textfile:
        problem = f"{path.parent}: is not a folder that sweeper may write to; create it, or change textfile"
        writable = path.parent.is_dir() and os.access(path.parent, os.W_OK | os.X_OK)
        checks.append(Check("textfile", None if writable else problem, str(path)))
    return checks


def _check_ping(config: Config, state: State | None, environment: Mapping[str, str]) -> Check:
    try:
        server = urlsplit(ping_address(config.monitoring, environment)).hostname or ""
    except UsageError as error:
        return Check("ping", str(error), "")
    return Check("ping", (ping_error(state) if state else "") or None, server)


def _status(
    name: str, alert: AlertConfig, state: State | None, environment: Mapping[str, str], clock: Clock
) -> ChannelStatus:
    status, health = ChannelStatus(name, alert.kind), Health()
    if state:
        outbox = Outbox(state, name)
        backlog, health = outbox.backlog(), outbox.health() or health
        status = replace(status, waiting=backlog.depth, waiting_since=backlog.oldest_at, refused=backlog.rejected)
        refused_at, sent_at = backlog.last_rejected_at, health.last_sent_at
        if refused_at and (clock() - refused_at < _REJECTION_IS_NEWS or not sent_at or sent_at < refused_at):
            problem = (
                f"an alert was refused and set aside: {backlog.last_rejection}; sweeper alert flush tries it again"
            )
            status = replace(status, problem=problem)
    try:
        channel = open_channel(alert, environment, clock, {})
    except UsageError as error:
        return replace(status, condition=Condition.DEAD, problem=str(error))
    status = replace(status, server=channel.host, last_sent_at=health.last_sent_at)
    if health.condition is Condition.OK or health.settings != channel.settings:
        return status
    if health.condition is Condition.BUSY:
        fix = "its alerts are kept, and will be tried again"
    else:
        fix = "its alerts are kept: mend its url or key, or the service, and run sweeper alert flush"
    return replace(status, condition=health.condition, problem=f"{health.error}; {fix}", retry_at=health.retry_at)
