"""A whole sweep: look, re-send what may be re-sent, and write the reports."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime

from sweeper.alerts.sweep_end import after_sweep
from sweeper.config import Config
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Incident
from sweeper.core.result import Progress, SourceReport, SweepResult, add_reads
from sweeper.core.times import Clock, system_clock
from sweeper.core.titles import TITLES_SQL, save_titles, titles_of
from sweeper.model.engine import Engine
from sweeper.model.window import store_model
from sweeper.recovery.dispatch import Dispatch, Dispatcher, rehearse
from sweeper.recovery.pending import Pending
from sweeper.recovery.review import Outlook
from sweeper.reporting.coverage import find_coverage
from sweeper.reporting.pages.after_sweep import with_reports
from sweeper.sources.discover import unswept
from sweeper.store import records, upkeep
from sweeper.store.shared_record import RecordError
from sweeper.store.sharing import share
from sweeper.store.sweeps import save_sweep
from sweeper.sweep.pipeline import Judge, Verdict, open_judge


@dataclass(frozen=True)
class Round:
    """A sweep, and what `--wait` needs to know of it."""

    result: SweepResult
    sends: int
    pending: Pending


def sweep(
    config: Config,
    *,
    act: bool = False,
    as_of: datetime | None = None,
    deliver: bool = True,
    clock: Clock = system_clock,
    progress: Progress | None = None,
    environment: Mapping[str, str] = os.environ,
) -> SweepResult:
    """With `as_of` the sources are a copy, judged as of that time, and nothing is ever sent.

    Without `deliver`, alerts are only queued.
    """
    if act and as_of:
        raise UsageError("--act cannot be used with --now, which says that the files are a copy; drop one of them")
    started_at = clock()
    with open_judge(config, clock, environment, as_of=as_of, progress=progress) as judge:
        result, _ = _round(judge, None if as_of else _sends_left(config, act, 0))
        return _conclude(judge, result, started_at, deliver=deliver)


def sweep_round(
    config: Config,
    *,
    act: bool,
    sends_made: int,
    clock: Clock,
    progress: Progress | None,
    environment: Mapping[str, str],
) -> Round:
    """A live sweep that shares its cap on sends with the rounds before it."""
    started_at = clock()
    with open_judge(config, clock, environment, progress=progress) as judge:
        result, done = _round(judge, _sends_left(config, act, sends_made))
        return Round(_conclude(judge, result, started_at, deliver=True), done.sends, done.pending)


def _sends_left(config: Config, act: bool, made: int) -> int | None:
    return config.recovery.max_sends_per_sweep - made if act or config.recovery.enabled else None


def read_new(
    config: Config, *, clock: Clock = system_clock, environment: Mapping[str, str] = os.environ
) -> list[SourceReport]:
    """Stores what the sources have gained, and judges nothing."""
    with open_judge(config, clock, environment) as judge:
        return judge.read()


def _round(judge: Judge, cap: int | None) -> tuple[SweepResult, Dispatch]:
    """`cap` is how many sends are left, or None in a sweep that does not act."""
    config, state = judge.config, judge.state
    verdicts = [judge.look()]

    def look_again() -> Outlook:
        verdicts.append(judge.look())
        return verdicts[-1].outlook

    if cap is not None:
        done = Dispatcher(config, judge.courier, look_again, verdicts[0].outlook, cap).run()
        try:
            share(state)
        except RecordError as error:
            done.errors.append(str(error))
    else:
        done = Dispatch() if judge.as_of else rehearse(judge.courier, verdicts[0].outlook)
    if done.held:
        amended = [replace(t, incident=done.amend(t.incident)) for t in verdicts[-1].open]
        records.save_incidents(state, amended)
        verdicts[-1] = replace(verdicts[-1], open=amended)
    result = _result(judge, verdicts, done, acting=cap is not None)
    engine = verdicts[-1].engine
    if judge.records:
        save_titles(state.folder, result.titles)
    with judge.models, _storing(judge, engine):  # frees the model's memory before the upkeep
        result = with_reports(result, config, state, engine, recorded=judge.records)
    return result, done


@contextmanager
def _storing(judge: Judge, engine: Engine) -> Iterator[None]:
    """Stores a large fleet's model meanwhile, on another core."""
    if not (judge.records and (engine.window or engine.large)):
        if judge.records:
            shutil.rmtree(judge.state.model, ignore_errors=True)
        yield
        return
    with engine.branch("main") as own, ThreadPoolExecutor(1) as pool:
        writing = pool.submit(store_model, own, judge.state.model, judge.fingerprint, judge.config, judge.clock())
        yield
        writing.result()


def _conclude(judge: Judge, result: SweepResult, started_at: datetime, *, deliver: bool) -> SweepResult:
    config, state = judge.config, judge.state
    result = after_sweep(config, state, result, judge.clock, judge.environment, deliver=deliver)
    if judge.records:
        save_sweep(state, result, started_at, judge.clock())
    upkeep.tidy(state, judge.sources, judge.clock(), None if judge.as_of else config.retention)
    return result


def _result(judge: Judge, verdicts: Sequence[Verdict], done: Dispatch, *, acting: bool) -> SweepResult:
    last = verdicts[-1]
    attempts = last.outlook.situation.attempts
    sends = {attempt.send_id for attempt in done.sent}

    def finish(incident: Incident) -> Incident:
        ids = {item.id for item in incident.items}
        return replace(incident, actions=tuple(a for a in attempts if a.item_id in ids))

    incidents = sorted((finish(t.incident) for t in last.open), key=lambda i: (-i.severity.rank, i.since, i.id))
    elsewhere = [] if judge.as_of else unswept((s.path for s in judge.sources), judge.environment, judge.parsers)
    return SweepResult(
        now=last.now,
        live=not judge.as_of,
        acting=acting,
        state=str(judge.state.folder),
        agents=last.agents,
        sources=add_reads([verdict.sources for verdict in verdicts]),
        incidents=tuple(incidents),
        closed=tuple(finish(tracked.incident) for verdict in verdicts for tracked in verdict.closed),
        sent=tuple(attempt for attempt in attempts if attempt.send_id in sends),
        errors=(*last.errors, *dict.fromkeys(done.errors)),
        host=judge.config.host,
        paused=last.outlook.situation.paused,
        notices=tuple(done.notices),
        contained=tuple(done.contained),
        coverage=find_coverage(last.engine, judge.config, elsewhere),
        titles=titles_of(last.engine.rows(TITLES_SQL)),
    )
