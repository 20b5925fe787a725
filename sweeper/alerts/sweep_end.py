"""Raises a sweep's alerts, and tells its monitors."""

from collections.abc import Mapping
from dataclasses import replace

from sweeper.alerts.checks import channel_errors, channel_statuses
from sweeper.alerts.delivery import Surroundings
from sweeper.alerts.delivery_worker import deliver_now
from sweeper.alerts.ping import note_sweep, ping, ping_error
from sweeper.alerts.queueing import queue_sweep
from sweeper.alerts.textfile import write_textfile
from sweeper.config import Config
from sweeper.core.errors import first_line
from sweeper.core.result import SweepResult
from sweeper.core.times import Clock
from sweeper.store.state import State


def after_sweep(
    config: Config,
    state: State,
    result: SweepResult,
    clock: Clock,
    environment: Mapping[str, str],
    *,
    deliver: bool = True,
) -> SweepResult:
    """Returns the result with an error for each channel that fails. Without `deliver`, alerts are only queued."""
    if not result.live:  # a copy's troubles are nobody's emergency, and its sweep is no sign of life
        return result
    faults = raise_alerts(config, state, result, clock, environment, deliver=deliver)
    channels = channel_statuses(config, state, environment, clock)
    result = _with_errors(result, [*faults, *channel_errors(channels)])
    if path := config.monitoring.textfile:
        try:
            write_textfile(path, config.host, result, channels, clock())
        except OSError as error:
            result = _with_errors(result, [f"{path}: cannot be written ({first_line(error)}); check its folder"])
    if config.monitoring.pings:  # last, so that the monitor hears of a channel that cannot speak for itself
        note_sweep(state, result, clock())
        if deliver:
            ping(state, config.monitoring, Surroundings(clock, environment))
        if problem := ping_error(state):
            result = _with_errors(result, [f"ping: {problem}"])
    return result


def raise_alerts(
    config: Config,
    state: State,
    result: SweepResult,
    clock: Clock,
    environment: Mapping[str, str],
    *,
    deliver: bool = True,
) -> list[str]:
    """Raises the alerts alone, which a sweep that waits can do as it goes.

    Returns the faults that are not a channel's.
    """
    if not (result.live and config.alert):
        return []
    try:
        queue_sweep(config, state, [*result.closed, *result.incidents], clock(), acting=result.acting)
    except Exception as error:  # the verdict must still come out, and the next sweep queues what this one did not
        return [f"{state.folder}: alerts could not be queued ({first_line(error)}); check its free space"]
    return deliver_now(config, Surroundings(clock, environment)) if deliver else []


def _with_errors(result: SweepResult, errors: list[str]) -> SweepResult:
    return replace(result, errors=(*result.errors, *errors))
