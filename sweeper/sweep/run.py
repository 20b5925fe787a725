"""A whole sweep: look, re-send what may be re-sent, and write the reports."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from sweeper.alerts.sweep_end import after_sweep
from sweeper.config import Config
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Action, Incident
from sweeper.core.resources import read_sql
from sweeper.core.result import Progress, SourceReport, SweepResult, add_reads
from sweeper.core.times import Clock, as_utc, system_clock
from sweeper.core.titles import TITLES_SQL, save_titles, titles_of
from sweeper.model.engine import Engine
from sweeper.model.window import store_model
from sweeper.recovery.dispatch import Dispatch, Dispatcher, rehearse
from sweeper.recovery.pending import Pending
from sweeper.recovery.plan import Plan
from sweeper.reporting.coverage import find_coverage
from sweeper.reporting.pages.after_sweep import with_reports
from sweeper.sources.discover import unswept
from sweeper.store import records, upkeep
from sweeper.store.listing import undone_since
from sweeper.store.shared_record import RecordError
from sweeper.store.sharing import share
from sweeper.store.sweeps import save_sweep
from sweeper.store.verdict import forget_verdict
from sweeper.sweep.pipeline import Evaluation, Pipeline, open_pipeline
from sweeper.sweep.standing import keep_verdict, settings_of, take_basis
from sweeper.sweep.watch.survey import places_of

_NEXT_DEADLINE = """
    SELECT min(moment) AS until
    FROM (SELECT next_at AS moment FROM facts.expectations
          UNION ALL SELECT due_at FROM facts.occurrences WHERE made_at IS NULL)
    WHERE moment > sweep_now()
"""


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
    """Judges the fleet, whether or not the last verdict stands.

    With `as_of` the sources are a copy, judged as of that time, and nothing is ever sent.
    Without `deliver`, alerts are only queued.
    """
    if act and as_of:
        raise UsageError("--act cannot be used with --now, which says that the files are a copy; drop one of them")
    started_at = clock()
    with open_pipeline(config, clock, environment, as_of=as_of, progress=progress) as pipeline:
        return _whole(pipeline, None if as_of else _sends_left(config, act, 0), started_at, deliver=deliver).result


def sweep_round(
    config: Config,
    *,
    act: bool,
    sends_made: int,
    clock: Clock,
    progress: Progress | None,
    environment: Mapping[str, str],
) -> Round:
    """Makes a live sweep that shares its cap on sends with the rounds before it."""
    started_at = clock()
    with open_pipeline(config, clock, environment, progress=progress) as pipeline:
        return _whole(pipeline, _sends_left(config, act, sends_made), started_at, deliver=True)


def _sends_left(config: Config, act: bool, made: int) -> int | None:
    return config.recovery.max_sends_per_sweep - made if act or config.recovery.enabled else None


def read_new(
    config: Config, *, clock: Clock = system_clock, environment: Mapping[str, str] = os.environ
) -> list[SourceReport]:
    """Stores what the sources have gained, and judges nothing."""
    with open_pipeline(config, clock, environment) as pipeline:
        return pipeline.read()


def _whole(pipeline: Pipeline, cap: int | None, started_at: datetime, *, deliver: bool) -> Round:
    """Makes a whole sweep. `cap` is how many sends are left, or None in a sweep that does not act."""
    config, state, basis = pipeline.config, pipeline.state, None
    forget_verdict(state)  # none may stand after a sweep that was killed half way
    if not pipeline.as_of:
        settings = settings_of(config, cap is not None, pipeline.environment)
        basis = take_basis(config, state, places_of(pipeline.sources), pipeline.clock(), settings)
    result, done, settled, until = _round(pipeline, cap)
    result = _conclude(pipeline, result, started_at, deliver=deliver)
    if basis:
        keep_verdict(state, result, basis, settled=settled, until=until)
    return Round(result, done.sends, done.pending)


def _round(pipeline: Pipeline, cap: int | None) -> tuple[SweepResult, Dispatch, bool, datetime | None]:
    """Judges and acts. Also returns whether the result is settled, and when an expectation next begins or is due."""
    config, state = pipeline.config, pipeline.state
    evaluations = [pipeline.evaluate()]

    def evaluate_again() -> Plan:
        evaluations.append(pipeline.evaluate())
        return evaluations[-1].plan

    if cap is not None:
        done = Dispatcher(config, pipeline.resender, evaluate_again, evaluations[0].plan, cap).run()
        try:
            share(state)
        except RecordError as error:
            done.errors.append(str(error))
    else:
        done = Dispatch() if pipeline.as_of else rehearse(pipeline.resender, evaluations[0].plan)
    if done.withheld or done.put_off:
        amended = [replace(t, incident=done.amend(t.incident)) for t in evaluations[-1].open]
        records.save_incidents(state, amended)
        evaluations[-1] = replace(evaluations[-1], open=amended)
    result = _result(pipeline, evaluations, done, acting=cap is not None)
    engine = evaluations[-1].engine
    settled = result.live and _is_settled(result, evaluations[-1], done, config)
    until = engine.rows(_NEXT_DEADLINE)[0]["until"]
    if pipeline.records:
        save_titles(state.folder, result.titles)
    with pipeline.models, _storing(pipeline, engine):  # frees the model's memory before the upkeep
        result = with_reports(result, config, state, engine, recorded=pipeline.records)
    return result, done, settled, until and as_utc(until)


def _is_settled(result: SweepResult, last: Evaluation, done: Dispatch, config: Config) -> bool:
    """Tells whether the result will stand while no file changes, whatever time, a pane or a server does."""
    under_way = done.sends or done.contained or done.pending != Pending()
    held_back = result.acting and (last.plan.items or last.plan.notices)
    passing = any(i.next_try_at or i.remedy.action not in (Action.NOTIFY, Action.NONE) for i in result.incidents)
    if under_way or held_back or passing:
        return False
    reported = [item.id for incident in result.incidents for item in incident.items]
    return not last.engine.rows(read_sql(Path(__file__).with_name("unsettled.sql")), config.lookback, reported)


@contextmanager
def _storing(pipeline: Pipeline, engine: Engine) -> Iterator[None]:
    """Stores a large fleet's model meanwhile, on another core."""
    if not (pipeline.records and engine.keeps_archive):
        if pipeline.records:
            shutil.rmtree(pipeline.state.model, ignore_errors=True)
        yield
        return
    with engine.branch("main") as own, ThreadPoolExecutor(1) as pool:
        writing = pool.submit(
            store_model, own, pipeline.state.model, pipeline.fingerprint, pipeline.config, pipeline.clock()
        )
        yield
        writing.result()


def _conclude(pipeline: Pipeline, result: SweepResult, started_at: datetime, *, deliver: bool) -> SweepResult:
    config, state = pipeline.config, pipeline.state
    result = after_sweep(config, state, result, pipeline.clock, pipeline.environment, deliver=deliver)
    if pipeline.records:
        save_sweep(state, result, started_at, pipeline.clock())
    upkeep.tidy(state, pipeline.sources, pipeline.clock(), None if pipeline.as_of else config.retention)
    return result


def _result(pipeline: Pipeline, evaluations: Sequence[Evaluation], done: Dispatch, *, acting: bool) -> SweepResult:
    last = evaluations[-1]
    attempts = last.plan.situation.attempts
    sends = {attempt.send_id for attempt in done.sent}

    def finish(incident: Incident) -> Incident:
        ids = {item.id for item in incident.items}
        return replace(incident, actions=tuple(a for a in attempts if a.item_id in ids))

    incidents = sorted((finish(t.incident) for t in last.open), key=lambda i: (-i.severity.rank, i.since, i.id))
    elsewhere = (
        [] if pipeline.as_of else unswept((s.path for s in pipeline.sources), pipeline.environment, pipeline.parsers)
    )
    return SweepResult(
        now=last.now,
        live=not pipeline.as_of,
        acting=acting,
        state=str(pipeline.state.folder),
        agents=last.agents,
        sources=add_reads([evaluation.sources for evaluation in evaluations]),
        incidents=tuple(incidents),
        closed=tuple(finish(tracked.incident) for evaluation in evaluations for tracked in evaluation.closed),
        sent=tuple(attempt for attempt in attempts if attempt.send_id in sends),
        errors=(*last.errors, *dict.fromkeys(done.errors)),
        host=pipeline.config.host,
        paused=last.plan.situation.paused,
        notices=tuple(done.notices),
        contained=tuple(done.contained),
        coverage=find_coverage(last.engine, pipeline.config, elsewhere),
        titles=titles_of(last.engine.rows(TITLES_SQL)),
        undone=undone_since(pipeline.state, last.now - pipeline.config.retention) if pipeline.records else (),
    )
