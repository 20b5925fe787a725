"""Brings the state's pages up to date at the end of a sweep. A page that has nothing new to say is left alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from sweeper.alerts.listing import Listed, list_incidents
from sweeper.config import Config
from sweeper.errors import first_line
from sweeper.incidents import Incident
from sweeper.model.engine import Engine
from sweeper.reporting.html import render_fleet, render_incident
from sweeper.reporting.pages.activity import find_activity, read_activity
from sweeper.reporting.pages.dossier import Dossier, Origin, index_decisions
from sweeper.reporting.pages.files import INDEX, Stamp, digest_of, page_name, read_stamp, write_file
from sweeper.reporting.pages.fleet import HostView
from sweeper.reporting.pages.health import find_health
from sweeper.reporting.titles import titles_in
from sweeper.result import SweepResult
from sweeper.store.actions import load_decisions
from sweeper.store.clock import clock_history
from sweeper.store.state import State

AS_OF = "as-of"
_STALE = timedelta(minutes=55)  # a page's ages must not fall far behind; just under an hourly sweep's interval


def with_reports(
    result: SweepResult, config: Config, state: State, engine: Engine | None, *, recorded: bool
) -> SweepResult:
    """The result, with each incident's page. `recorded` is False for a look into the past.

    With no `engine` there is no model to draw from, and the pages stay as they are.
    """
    folder = state.reports if recorded else state.reports / AS_OF
    writer = _Writer(folder, result.now)
    if engine:
        with writer.guarded():
            _update(writer, result, config, state, engine, recorded=recorded)

    def reported(incident: Incident) -> Incident:
        path = folder / page_name(incident.id)
        return replace(incident, report=str(path) if path.is_file() else None)

    incidents, closed = tuple(map(reported, result.incidents)), tuple(map(reported, result.closed))
    return replace(result, incidents=incidents, closed=closed, errors=(*result.errors, *writer.errors))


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
    writer: _Writer, result: SweepResult, config: Config, state: State, engine: Engine, *, recorded: bool
) -> None:
    now, oldest = result.now, clock_history(state, result.now).believed - config.retention
    ledger = list_incidents(state, None, now) if recorded else []
    known = {entry.incident.id: entry for entry in ledger}
    listed = [replace(known.get(i.id) or Listed(i, None, None), incident=i) for i in result.incidents]
    closed = [entry for entry in ledger if entry.incident.closed_at]
    gone = {e.incident.id for e in closed if result.live and (e.incident.closed_at or now) < oldest}
    # A person may have resolved one while this sweep ran.
    listed = list({e.incident.id: e for e in (*listed, *closed) if e.incident.id not in gone}.values())
    moment = () if recorded else ("--now", f"{now:%Y-%m-%dT%H:%M:%SZ}")
    origin = Origin(result.host, result.live, result.acting, result.paused, ("--state", str(state.folder), *moment))
    decisions = index_decisions(load_decisions(state) if recorded else ())
    dossiers = [
        Dossier(i, now, origin, None, decisions(i), e.acknowledged, e.silenced, titles_in(i, result.titles))
        for e in listed
        for i in [e.incident]
    ]
    with writer.guarded():
        _update_incidents(writer, engine, dossiers)
    health = find_health(engine, config, result.incidents)
    problems = (*result.errors, *(problem for source in result.sources for problem in source.problems))
    shown = [(_lasting(d.incident, now, brief=True), d.acknowledged, d.silenced) for d in dossiers]
    # The strip's first cell moves with the clock alone.
    steady = replace(health, start=health.wakes_since)
    digest = digest_of(origin, shown, problems, steady, result.coverage, None if result.live else now)
    view = HostView(origin, now, listed, health, problems, coverage=result.coverage, titles=result.titles)
    writer.write(INDEX, digest, partial(render_fleet, [view]))
    if result.live:
        _remove_old(state.reports, gone, oldest)


def _update_incidents(writer: _Writer, engine: Engine, dossiers: Sequence[Dossier]) -> None:
    """A closed incident's page is drawn once, while the model still holds its story, and then kept."""
    due = [
        (dossier, digest)
        for dossier in dossiers
        if (digest := _digest(dossier))
        and not (dossier.incident.closed_at and writer.is_current(page_name(dossier.incident.id), digest, ages=False))
    ]
    activities = find_activity(engine, [dossier.incident for dossier, _ in due])
    for dossier, digest in due:
        activity = activities[dossier.incident.id]
        whole = digest if dossier.incident.closed_at else digest_of(digest, activity)
        writer.write(page_name(dossier.incident.id), whole, partial(_render, dossier, activity))


def _render(dossier: Dossier, activity: str, stamp: Stamp) -> str:
    return render_incident(replace(dossier, activity=read_activity(activity)), stamp)


def _digest(dossier: Dossier) -> str:
    incident = dossier.incident
    if incident.closed_at:
        return digest_of(incident.status, incident.closed_at, incident.resolution, incident.actions, dossier.decisions)
    copied_at = None if dossier.origin.live else dossier.now
    parts = (dossier.origin, dossier.decisions, dossier.acknowledged, dossier.silenced, dossier.titles, copied_at)
    return digest_of(_lasting(incident, dossier.now), *parts)


def _lasting(incident: Incident, now: datetime, *, brief: bool = False) -> Incident:
    """Without what changes from sweep to sweep and says nothing. `brief` keeps only what the fleet page shows."""
    steady = replace(incident, report=None, last_at=incident.since if incident.last_at >= now else incident.last_at)
    if brief:
        return replace(steady, items=(), evidence=(), facts=(), meaning="", advice="")
    # What a live sweep sees of a process is dated by that sweep.
    return replace(
        steady, evidence=tuple(replace(e, time=None) if e.time and e.time >= now else e for e in steady.evidence)
    )


def _remove_old(folder: Path, incident_ids: set[str], oldest: datetime) -> None:
    names = {page_name(incident_id) for incident_id in incident_ids}
    old = [path for path in folder.glob("*.html") if path.name in names]
    drafts_and_looks = (*folder.glob(".*.tmp"), *folder.glob(f"{AS_OF}/*.html"))
    for path in (*old, *(path for path in drafts_and_looks if path.stat().st_mtime < oldest.timestamp())):
        path.unlink(missing_ok=True)
