"""Brings the state's pages up to date, after a sweep or a person's word. A page with no news is left alone."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from sweeper.config import Config
from sweeper.core.errors import first_line
from sweeper.core.incidents import Decision, Incident
from sweeper.core.result import Coverage, SweepResult
from sweeper.core.titles import Titles, load_titles, titles_in
from sweeper.detect.rules import load_rules
from sweeper.reporting.context import ReportContext, index_decisions
from sweeper.reporting.guidance import Origin
from sweeper.reporting.html import render_fleet, render_incident
from sweeper.reporting.pages.activity import find_activity, read_activity
from sweeper.reporting.pages.fleet import HostView
from sweeper.reporting.pages.health import Health, find_health
from sweeper.reporting.templates import compiled_in
from sweeper.store.actions import load_decisions
from sweeper.store.clock import clock_history
from sweeper.store.listing import Listed, list_incidents
from sweeper.store.report_files import INDEX, Stamp, digest_of, page_name, read_stamp, write_file
from sweeper.store.state import State

if TYPE_CHECKING:
    from sweeper.model.engine import Engine

_SNAPSHOT = "pages.json"
AS_OF = "as-of"
_STALE = timedelta(minutes=55)  # a page's ages must not fall far behind; just under an hourly sweep's interval


@dataclass(frozen=True)
class _Snapshot:
    """What the last sweep's pages took from the model, so that they can be drawn again without one."""

    origin: Origin
    now: datetime
    health: Health
    problems: tuple[str, ...]
    coverage: Coverage
    titles: dict[str, str]
    activities: dict[str, str]  # by incident

    def view(self, listed: Sequence[Listed]) -> HostView:
        return HostView(
            self.origin,
            self.now,
            listed,
            self.health,
            self.problems,
            prefix="",
            coverage=self.coverage,
            titles=self.titles,
        )


def with_reports(
    result: SweepResult, config: Config, state: State, engine: "Engine | None", *, recorded: bool
) -> SweepResult:
    """Writes the pages, and returns the result with each incident's. `recorded` is False for a look into the past.

    With no `engine` there is no model to draw from, and the pages stay as they are.
    """
    folder = state.reports if recorded else state.reports / AS_OF
    writer = _Writer(folder, result.now)
    if engine:
        with writer.guarded(), compiled_in(state.scratch) if result.live else nullcontext():
            _update(writer, result, config, state, engine, recorded=recorded)

    def reported(incident: Incident) -> Incident:
        path = folder / page_name(incident.id)
        return replace(incident, report=str(path) if path.is_file() else None)

    incidents, closed = tuple(map(reported, result.incidents)), tuple(map(reported, result.closed))
    return replace(result, incidents=incidents, closed=closed, errors=(*result.errors, *writer.errors))


def redraw(state: State, incident_ids: Collection[str], now: datetime) -> list[str]:
    """Draws these incidents' pages and the fleet's again, from the ledger. Returns what went wrong.

    They keep the last sweep's time, since nothing newer is known of the fleet. The next sweep draws them afresh.
    """
    last, writer = _load_snapshot(state), _Writer(state.reports, now)
    listed = list_incidents(state, None, now)
    if last:  # a page that retention has removed stays so
        listed = [e for e in listed if not e.incident.closed_at or e.incident.report or e.incident.id in incident_ids]
    origin = last.origin if last else Origin(arguments=("--state", str(state.folder)))
    titles = last.titles if last else load_titles(state.folder)
    chosen = [entry for entry in listed if entry.incident.id in incident_ids]
    for context in _contexts(chosen, load_decisions(state), last.now if last else now, origin, titles):
        with writer.guarded():
            activity = last.activities.get(context.incident.id) if last else None
            write_file(state.reports / page_name(context.incident.id), _render(context, activity, None))
    if last:
        with writer.guarded():
            write_file(state.reports / INDEX, render_fleet([last.view(listed)]))
    return list(writer.errors)


def urls_of(config: Config, sources: Iterable[tuple[str, Path]]) -> dict[str, str]:
    """Returns the address of each named source's server, without any user or password in it."""
    urls = {Path(source.path).resolve(): source.url for source in config.source}
    return {name: re.sub(r"//[^/]*@", "//", url) for name, path in sources if (url := urls.get(path.resolve()))}


class _Writer:
    def __init__(self, folder: Path, now: datetime) -> None:
        self.folder, self._now = folder, now
        self.errors: dict[str, None] = {}

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever a template does, the verdict must still come out
            fix = "check free space and permissions" if isinstance(error, OSError) else "please report this"
            self.errors[f"{self.folder}: a report could not be written ({first_line(error)}); {fix}"] = None

    def is_current(self, name: str, digest: str, *, ages: bool) -> bool:
        stamp = read_stamp(self.folder / name)
        return bool(stamp and stamp.digest == digest and not (ages and abs(self._now - stamp.now) >= _STALE))

    def write(self, name: str, digest: str, render: Callable[[Stamp], str]) -> None:
        with self.guarded():
            if not self.is_current(name, digest, ages=True):
                write_file(self.folder / name, render(Stamp(digest, self._now)))


def _update(
    writer: _Writer, result: SweepResult, config: Config, state: State, engine: "Engine", *, recorded: bool
) -> None:
    now, oldest = result.now, clock_history(state, result.now).believed - config.retention
    ledger = list_incidents(state, None, now) if recorded else []
    known = {entry.incident.id: entry for entry in ledger}
    listed = [replace(known.get(i.id) or Listed(i, None, None), incident=i) for i in result.incidents]
    closed = [entry for entry in ledger if entry.incident.closed_at]
    gone = {e.incident.id for e in closed if result.live and (e.incident.closed_at or now) < oldest}
    # A person may have resolved one while this sweep ran.
    listed = list({e.incident.id: e for e in (*listed, *closed) if e.incident.id not in gone}.values())
    arguments = ("--state", str(state.folder), *config.arguments)
    moment = () if recorded else ("--now", f"{now:%Y-%m-%dT%H:%M:%SZ}")
    urls = urls_of(config, ((source.name, Path(source.path)) for source in result.sources))
    displays = load_rules(config.rules_path).displays
    origin = Origin(
        result.host,
        result.live,
        result.acting,
        result.paused,
        arguments=(*arguments, *moment),
        urls=urls,
        displays=displays,
    )
    contexts = _contexts(listed, load_decisions(state) if recorded else (), now, origin, result.titles)
    activities = {}
    with writer.guarded():
        activities = _update_incidents(writer, engine, contexts)
    health = find_health(engine, config, result.incidents)
    problems = (*result.errors, *(problem for source in result.sources for problem in source.problems))
    snapshot = _Snapshot(
        origin, now, health, problems, result.coverage, titles=dict(result.titles), activities=activities
    )
    shown = [(_lasting(c.incident, now, brief=True), c.acknowledged, c.silenced) for c in contexts]
    # The strip's first cell moves with the clock alone.
    steady = replace(health, start=health.wakes_since)
    digest = digest_of(origin, shown, problems, steady, result.coverage, None if result.live else now)
    writer.write(INDEX, digest, partial(render_fleet, [snapshot.view(listed)]))
    if recorded:  # msgspec's own encoder refuses a lone surrogate, which a file's name can hold
        write_file(state.folder / _SNAPSHOT, json.dumps(msgspec.to_builtins(snapshot)))
    if result.live:
        _remove_old(state.reports, gone, oldest)


def _load_snapshot(state: State) -> _Snapshot | None:
    try:
        return msgspec.convert(json.loads((state.folder / _SNAPSHOT).read_bytes()), _Snapshot)
    except (OSError, ValueError, msgspec.ValidationError):
        return None


def _contexts(
    listed: Iterable[Listed], decisions: Iterable[Decision], now: datetime, origin: Origin, titles: Titles
) -> list[ReportContext]:
    decisions_of = index_decisions(decisions)
    return [
        ReportContext(
            incident=i,
            now=now,
            origin=origin,
            activity=None,
            decisions=decisions_of(i),
            acknowledged=e.acknowledged,
            silenced=e.silenced,
            titles=titles_in(i, titles),
        )
        for e in listed
        for i in [e.incident]
    ]


def _update_incidents(writer: _Writer, engine: "Engine", contexts: Sequence[ReportContext]) -> dict[str, str]:
    """Returns the activities that it drew. A closed incident is drawn once, while the model still holds its story."""
    due = [
        (context, digest)
        for context in contexts
        if (digest := _digest(context))
        and not (context.incident.closed_at and writer.is_current(page_name(context.incident.id), digest, ages=False))
    ]
    activities = find_activity(engine, [context.incident for context, _ in due])
    for context, digest in due:
        activity = activities[context.incident.id]
        whole = digest if context.incident.closed_at else digest_of(digest, activity)
        writer.write(page_name(context.incident.id), whole, partial(_render, context, activity))
    return activities


def _render(context: ReportContext, activity: str | None, stamp: Stamp | None) -> str:
    return render_incident(replace(context, activity=read_activity(activity) if activity else None), stamp)


def _digest(context: ReportContext) -> str:
    incident = context.incident
    if incident.closed_at:
        return digest_of(incident.status, incident.closed_at, incident.resolution, incident.actions, context.decisions)
    copied_at = None if context.origin.live else context.now
    parts = (context.origin, context.decisions, context.acknowledged, context.silenced, context.titles, copied_at)
    return digest_of(_lasting(incident, context.now), *parts)


def _lasting(incident: Incident, now: datetime, *, brief: bool = False) -> Incident:
    """Copies an incident without what changes from sweep to sweep and says nothing.

    `brief` keeps only what the fleet page shows.
    """
    steady = replace(incident, report=None, last_at=incident.since if incident.last_at >= now else incident.last_at)
    if brief:
        items = tuple(replace(item, text="", note="") for item in steady.items)
        return replace(steady, items=items, evidence=(), facts=(), meaning="", advice="")
    # What a live sweep sees of a process is dated by that sweep.
    return replace(
        steady, evidence=tuple(replace(e, time=None) if e.time and e.time >= now else e for e in steady.evidence)
    )


def _remove_old(folder: Path, incident_ids: set[str], oldest: datetime) -> None:
    names = {page_name(incident_id) for incident_id in incident_ids}
    old = [path for path in folder.glob("*.html") if path.name in names]
    passing_files = (*folder.glob(".*.tmp"), *folder.glob(f"{AS_OF}/*.html"))
    for path in (*old, *(path for path in passing_files if path.stat().st_mtime < oldest.timestamp())):
        path.unlink(missing_ok=True)
