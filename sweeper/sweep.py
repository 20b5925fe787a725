"""A whole sweep: look, re-send what may be re-sent, and write the reports."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from sweeper.config import Config, default_state_path
from sweeper.config.keys import read_key
from sweeper.detect.rules import load_rules
from sweeper.detect.settings import check_settings
from sweeper.errors import UsageError, first_line
from sweeper.incidents import Action, Incident
from sweeper.judge import Judge, Verdict
from sweeper.masking import Masker
from sweeper.parsing.catalog import load_parsers
from sweeper.recovery.courier import Courier
from sweeper.recovery.dispatch import Dispatch, dispatch
from sweeper.reporting.html import write_report
from sweeper.result import Progress, SweepResult
from sweeper.sources import find_sources
from sweeper.store import upkeep
from sweeper.store.state import State, open_state
from sweeper.store.sweeps import has_live_sweep, load_sources, save_sources, save_sweep
from sweeper.times import Clock, system_clock


def sweep(
    config: Config,
    *,
    act: bool = False,
    as_of: datetime | None = None,
    clock: Clock = system_clock,
    progress: Progress | None = None,
    environment: Mapping[str, str] = os.environ,
) -> SweepResult:
    """With `as_of` the sources are a copy, judged as of that time, and nothing is ever sent."""
    if act and as_of:
        raise UsageError("--act cannot be used with --now, which says that the files are a copy; drop one of them")
    parsers = load_parsers(Path(config.parsers_dir) if config.parsers_dir else None)
    book = load_rules(Path(config.rules_dir) if config.rules_dir else None)
    check_settings(config, book)
    acting = (act or config.recovery.enabled) and not as_of
    with open_state(Path(config.state) if config.state else default_state_path()) as state:
        started_at = clock()
        sources = find_sources(config.source, parsers, {path: kind for _, kind, path in load_sources(state)})
        # A look into the past must not open or close the incidents of a live fleet.
        keeps = not (as_of and has_live_sweep(state))
        masker = Masker(_keys(config, environment))
        judge = Judge(config, state, sources, parsers, book, masker, clock, as_of, progress or _ignore, keeps)
        if keeps:
            save_sources(state, [(s.name, s.kind, str(s.path)) for s in sources if s.kind])
        verdicts = [judge.look()]

        def look_again() -> Verdict:
            verdicts.append(judge.look())
            return verdicts[-1]

        courier = Courier(state, sources, config.recovery, environment, clock)
        limit = config.recovery.max_sends_per_sweep
        done = dispatch(verdicts[0].orders, lambda: look_again().orders, courier, limit) if acting else Dispatch()
        if done.sent:
            look_again()
        result = _result(state, verdicts, done, live=not as_of, acting=acting)
        result = _with_reports(result, state.reports if keeps else state.reports / "as-of")
        if keeps:
            save_sweep(state, result, started_at, clock())
        upkeep.tidy(state, sources, clock(), None if as_of else config.retention)
        return result


def _ignore(name: str, done: int, total: int) -> None:
    """Stands in when nobody shows progress."""


def _keys(config: Config, environment: Mapping[str, str]) -> Iterator[str]:
    for source in config.source:
        with suppress(UsageError):  # it is reported when a send needs it
            yield read_key(source, environment)


def _result(state: State, verdicts: Sequence[Verdict], done: Dispatch, *, live: bool, acting: bool) -> SweepResult:
    last = verdicts[-1]

    def finish(incident: Incident) -> Incident:
        ids = {item.id for item in incident.items}
        actions = tuple(attempt for attempt in last.attempts if attempt.item_id in ids)
        remedy = done.held.get(incident.id) if incident.remedy.action is Action.RESEND else None
        return replace(incident, actions=actions, remedy=remedy or incident.remedy)

    sources = [
        replace(
            looks[-1],
            bytes_read=sum(look.bytes_read for look in looks),
            lines_read=sum(look.lines_read for look in looks),
            rows_stored=sum(look.rows_stored for look in looks),
        )
        for looks in zip(*(verdict.sources for verdict in verdicts), strict=True)
    ]
    incidents = sorted((finish(t.incident) for t in last.open), key=lambda i: (-i.severity.rank, i.since, i.id))
    return SweepResult(
        now=last.now,
        live=live,
        acting=acting,
        state=str(state.folder),
        agents=last.agents,
        sources=tuple(sources),
        incidents=tuple(incidents),
        closed=tuple(finish(tracked.incident) for verdict in verdicts for tracked in verdict.closed),
        sent=tuple(done.sent),
        errors=(*last.errors, *dict.fromkeys(done.errors)),
    )


def _with_reports(result: SweepResult, folder: Path) -> SweepResult:
    errors: dict[str, None] = {}

    def reported(incident: Incident) -> Incident:
        try:
            return replace(incident, report=str(write_report(incident, result.now, folder)))
        except Exception as error:  # whatever a template does, the verdict must still come out
            errors[f"{folder}: a report could not be written ({first_line(error)}); check free space"] = None
            return incident

    incidents, closed = tuple(map(reported, result.incidents)), tuple(map(reported, result.closed))
    return replace(result, incidents=incidents, closed=closed, errors=(*result.errors, *errors))
