"""Runs all the checks, in the order that they are shown."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from sweeper.alerts.checks import check_alerts
from sweeper.config import Config
from sweeper.config.keys import secret_files, secrets_from_environment
from sweeper.core.checks import Check, Outcome
from sweeper.core.errors import StateError
from sweeper.core.result import Progress
from sweeper.core.times import Clock, show_duration, system_clock
from sweeper.live.processes import SystemProcesses
from sweeper.reporting.quantities import size
from sweeper.setup.doctor.entries import find_entries
from sweeper.setup.doctor.fleet import check_fleet
from sweeper.setup.doctor.schedule import check_last_sweep, check_schedule, will_act
from sweeper.store.lock import BusyError
from sweeper.store.pause import is_paused
from sweeper.store.peers import look_at_peers
from sweeper.store.sweeps import last_live_sweep
from sweeper.sweep.pipeline import open_pipeline

_LOW_SPACE = 200 * 10**6  # bytes
_PATIENCE = 30.0  # seconds


def examine(
    config: Config,
    path: Path,
    environment: Mapping[str, str],
    clock: Clock = system_clock,
    progress: Progress | None = None,
    shell: Mapping[str, str] = os.environ,
) -> list[Check]:
    """Runs all the checks.

    What is new in the sources is read into the state, so the next sweep need not read it again.
    """
    checks, entries = list(_config(config, path)), find_entries(path, shell, SystemProcesses())
    try:
        with open_pipeline(config, clock, environment, progress=progress, patience=_PATIENCE) as pipeline:
            last = last_live_sweep(pipeline.state)
            acts = will_act(config, entries, last)
            fleet, unguarded = check_fleet(pipeline, environment, shell, acts=acts)
            checks += [_space(config.state_path), *fleet, _acting(config, acts), *unguarded]
            scheduled = check_schedule(config, path, entries, paused=is_paused(config.state_path))
            sweeps = [*scheduled, check_last_sweep(last, clock(), entries)]
    except StateError as error:
        outcome = Outcome.WARN if isinstance(error, BusyError) else Outcome.FAIL
        checks += [Check("state", outcome, str(error))]
        checks += [Check("state", Outcome.FAIL, "sources and routes were not checked; run this again after that")]
        sweeps = list(check_schedule(config, path, entries, paused=False))
    return [*checks, *_alerts(config, environment, clock), *sweeps, *_peers(config, clock())]


def _config(config: Config, path: Path) -> Iterator[Check]:
    yield Check("config", Outcome.OK, f"{path} is valid; this host is {config.host}")
    if not (config.source or config.peer or config.expect):
        yield Check("config", Outcome.FAIL, "it lists nothing to sweep; add a [[source]], or run `sweeper init`")
    for key in secrets_from_environment(config):
        text = f"{key} names a variable, and cron passes on none; use {key.removesuffix('_env')}_file"
        yield Check("config", Outcome.WARN, text)
    for file in secret_files(config):
        with suppress(OSError):  # whatever needs it will say that it is missing
            if file.stat().st_mode & 0o004:
                yield Check("config", Outcome.WARN, f"{file}: every user may read this secret; chmod 600 it")


def _space(folder: Path) -> Check:
    free = shutil.disk_usage(folder).free
    if free < _LOW_SPACE:
        return Check("state", Outcome.WARN, f"{folder}: only {size(free)} is free; a full disk stops re-sends")
    return Check("state", Outcome.OK, f"{folder} is sound and writable, with {size(free)} free")


def _acting(config: Config, acts: bool) -> Check:
    if is_paused(config.state_path):
        return Check("routes", Outcome.WARN, "acting is paused, so nothing is re-sent; run `sweeper resume`")
    if acts:
        return Check("routes", Outcome.OK, "acting is on")
    return Check("routes", Outcome.NOTE, "nothing is re-sent without --act, or enabled = true under [recovery]")


def _alerts(config: Config, environment: Mapping[str, str], clock: Clock) -> Iterator[Check]:
    if not config.alert:
        yield Check("alerts", Outcome.WARN, "there is no channel, so nobody is told of an incident; add an [[alert]]")
    for check in check_alerts(config, environment, clock):
        yield Check(
            "alerts", Outcome.FAIL if check.problem else Outcome.OK, f"{check.name}: {check.problem or check.detail}"
        )
    if config.alert:
        yield Check("alerts", Outcome.NOTE, "nothing was sent to check them; `sweeper alert test` does that")
    if not (config.monitoring.pings or config.monitoring.textfile):
        text = "unless another host lists this one as a peer, nothing notices if sweeps stop; see [monitoring]"
        yield Check("alerts", Outcome.NOTE, text)


def _peers(config: Config, now: datetime) -> Iterator[Check]:
    for peer in look_at_peers(config):
        if peer.last_sweep_at is None:
            yield Check("peers", Outcome.FAIL, peer.problem or "")
            continue
        swept = f"{peer.host} last swept {show_duration(now - peer.last_sweep_at)} ago"
        if peer.is_silent(now):
            yield Check("peers", Outcome.FAIL, f"{swept}; run `sweeper doctor` there, and check the copy or mount")
        else:
            yield Check("peers", Outcome.OK, swept)
