"""The one test of whether to judge: says whether the last verdict still stands.

The test reads no source, and imports neither DuckDB, polars nor the parsers.
A sweep with nothing new costs little else.
"""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime

from sweeper.config import Config
from sweeper.config.alerts import named_alerts
from sweeper.config.keys import known_keys, secret_files
from sweeper.core.resources import builtin_folder
from sweeper.core.result import SweepResult
from sweeper.core.time_limit import time_limit
from sweeper.core.times import Clock
from sweeper.live.fleet_processes import any_has_ended, fleet_processes
from sweeper.store.pause import is_paused
from sweeper.store.peers import look_at_peers
from sweeper.store.shared_record import RecordError
from sweeper.store.silences import active_silences
from sweeper.store.state import State, is_unswept, open_state
from sweeper.store.sweeps import last_live_sweep, save_sweep
from sweeper.store.verdict import Basis, SweepVerdict, ledger_inputs, load_verdict, save_verdict, shared_inputs
from sweeper.sweep.file_stats import Places, stat_file, stat_files


def take_basis(config: Config, state: State, places: dict[str, list[str]], now: datetime, settings: str) -> Basis:
    from sweeper.sources.parsing.catalog import load_parsers  # a sweep that judges has already loaded them

    processes = fleet_processes(load_parsers(config.parsers_path).values())
    return Basis(settings, _circumstances(config, state, now), places, _files(places), processes)


def keep_verdict(
    state: State, result: SweepResult, basis: Basis, *, settled: bool, until: datetime | None = None
) -> None:
    """Stores a sweep's verdict. Call it when the sweep has written all else."""
    sources = tuple(replace(source, bytes_read=0, lines_read=0, rows_stored=0) for source in result.sources)
    lasting = replace(result, sources=sources, closed=(), sent=(), notices=(), contained=())
    save_verdict(state, SweepVerdict(lasting, basis, settled and result.complete, _products(state), until))


def settings_of(config: Config, act: bool, environment: Mapping[str, str]) -> str:
    """Digests what makes two sweeps of one kind. No secret goes into it."""
    folders = [os.path.realpath(path) for path in (str(config.state_path), *(source.path for source in config.source))]
    secrets = len(known_keys(config, environment)), [stat_file(str(path)) for path in secret_files(config)]
    return _digest(config, act or config.recovery.enabled, folders, secrets)


def current_verdict(config: Config, state: State, now: datetime) -> SweepVerdict | None:
    """Gives the last verdict if it is young, and nothing has changed but perhaps the sources' files."""
    verdict, last = load_verdict(state), last_live_sweep(state)
    if not (verdict and last and verdict.result.now <= last.ended_at <= now):
        return None
    unchanged = (
        now - verdict.result.now < config.full_look_every
        and not (verdict.until and verdict.until <= now)
        and verdict.basis.circumstances == _circumstances(config, state, now)
        and verdict.products == _products(state)
        and not any_has_ended(verdict.basis.processes)
    )
    return verdict if unchanged else None


def files_are_unchanged(verdict: SweepVerdict) -> bool:
    return verdict.basis.files == _files(verdict.basis.places)


def repeat_verdict(
    config: Config, *, act: bool, clock: Clock, environment: Mapping[str, str] = os.environ
) -> SweepResult | None:
    """Makes a live sweep of the last verdict, with its row, heartbeat, reminders and ping. None if it must judge."""

    def repeat() -> SweepResult | None:
        if is_unswept(config.state_path):
            return None
        with open_state(config.state_path, environment=environment) as state:
            verdict = current_verdict(config, state, now := clock())
            alike = verdict and verdict.basis.settings == settings_of(config, act, environment)
            if not (verdict and alike and verdict.settled and files_are_unchanged(verdict)):
                return None
            if config.alert and _alerts_wait(config, state):
                return None
            result = replace(verdict.result, now=now, full_look_at=verdict.result.now)
            if config.alert or config.monitoring.pings or config.monitoring.textfile:
                from sweeper.alerts.sweep_end import after_sweep

                result = after_sweep(config, state, result, clock, environment)
            save_sweep(state, result, now, clock())
            return result

    return _within_time(repeat, config)


def _within_time(work: Callable[[], SweepResult | None], config: Config) -> SweepResult | None:
    """Runs the work under the time limit. The channels are imported only if there are some to tell of a failure."""
    if config.alert:
        from sweeper.alerts.self_alert import within_time

        return within_time(work, config)
    with time_limit(config.time_limit):
        return work()


def _alerts_wait(config: Config, state: State) -> bool:
    from sweeper.store.outbox import Outbox

    return any(Outbox(state, name).backlog().depth for name in named_alerts(config.alert))


def _circumstances(config: Config, state: State, now: datetime) -> str:
    folders = (builtin_folder("parsers"), builtin_folder("rules"), config.parsers_path, config.rules_path)
    try:
        shared = shared_inputs(state)
    except RecordError as error:
        shared = [str(error)]
    return _digest(
        stat_file(__file__),  # an upgrade replaces it
        _files({str(folder): ["*", "*/*"] for folder in folders if folder}),
        ledger_inputs(state),
        shared,
        is_paused(state.folder),
        [silence.id for silence in active_silences(state, now)],
        [(peer.path, peer.is_silent(now), peer.problem, peer.exit_status) for peer in look_at_peers(config)],
    )


def _products(state: State) -> str:
    """Digests the evidence and the pages. A sweep that judges mends those that were damaged or deleted."""
    return _files({str(state.evidence): ["*.parquet"], str(state.reports): ["*.html"]})


def _files(places: Places) -> str:
    return _digest(sorted(stat_files(places).items()))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
