"""Gathers each host's part of `sweeper report`, from its state or straight from its sources."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from sweeper.core.errors import UsageError
from sweeper.core.incidents import Decision
from sweeper.core.lookup import id_begins
from sweeper.core.result import Progress
from sweeper.core.times import Clock, as_utc, show_duration, system_clock
from sweeper.detect.rules import load_rules
from sweeper.forensics.hosts import Host
from sweeper.forensics.model import Model, open_model
from sweeper.forensics.scope import Scope
from sweeper.reporting.context import ReportContext, index_decisions
from sweeper.reporting.coverage import find_coverage
from sweeper.reporting.guidance import Origin
from sweeper.reporting.pages.activity import find_activity, read_activity
from sweeper.reporting.pages.after_sweep import urls_of
from sweeper.reporting.pages.fleet import HostView
from sweeper.reporting.pages.health import find_health
from sweeper.sources.discover import unswept
from sweeper.sources.parsing.catalog import load_parsers

_LONG_SILENCE = timedelta(hours=2, minutes=30)  # two hourly sweeps, and time to copy them


@dataclass(frozen=True)
class Choice:
    # Given a host's time, the earliest closing to take in. None is as far back as retention.
    since: Callable[[datetime], datetime | None] = lambda _: None
    ids: tuple[str, ...] = ()  # or their beginnings


@dataclass(frozen=True)
class HostReport:
    view: HostView
    contexts: tuple[ReportContext, ...]
    untouchable: tuple[tuple[str, Path], ...]  # its sources and its state


def gather(
    scope: Scope, choice: Choice, clock: Clock = system_clock, progress: Progress | None = None
) -> list[HostReport]:
    """Gathers the reports one host at a time, so that only one model is in memory."""
    reports = []
    for config in scope.configs:
        with open_model(replace(scope, configs=(config,)), clock, progress) as model:
            reports.append(_host_report(model, scope, choice, clock()))
    for given in choice.ids:
        if not any(id_begins(context.incident.id, given) for report in reports for context in report.contexts):
            raise UsageError(f"there is no incident {given!r}; sweeper incidents lists their ids")
    return reports


def _host_report(model: Model, scope: Scope, choice: Choice, today: datetime) -> HostReport:
    (host,) = model.hosts
    since = choice.since(host.now) or host.now - host.config.retention
    # Under --now, the ledger may hold incidents of a later time.
    known = [entry for entry in host.incidents if entry.incident.since <= host.now or not scope.as_of]
    if choice.ids:
        chosen = [entry for entry in known if any(id_begins(entry.incident.id, given) for given in choice.ids)]
    else:
        chosen = [entry for entry in known if (entry.incident.closed_at or since) >= since]
    last = model.rows("SELECT acting FROM sweeps ORDER BY sweep_id DESC LIMIT 1")
    origin = Origin(
        host=host.name,
        live=host.live,
        acting=bool(last and last[0]["acting"]),
        paused=host.paused,
        arguments=_arguments(host, scope),
        urls=urls_of(host.config, ((s.name, s.path) for s in host.sources)),
        displays=load_rules(host.config.rules_path).displays,
    )
    activities = find_activity(model.engine, [entry.incident for entry in chosen])
    decisions, titles = index_decisions(_decisions(model)), model.titles
    contexts = tuple(
        ReportContext(
            incident=i,
            now=host.now,
            origin=origin,
            activity=read_activity(activities[i.id]),
            decisions=decisions(i),
            acknowledged=e.acknowledged,
            silenced=e.silenced,
            titles=titles,
        )
        for e in chosen
        for i in [e.incident]
    )
    silence = today - host.now
    overdue = host.live and silence > _LONG_SILENCE
    problems = [f"No sweep has finished for {show_duration(silence)}."] if overdue else []
    health = find_health(model.engine, host.config, (entry.incident for entry in chosen))
    prefix = host.name if len(scope.configs) > 1 else ""
    sources = [("a source", source.path) for source in host.sources if host.local]
    untouchable = (("the state", host.state or host.config.state_path), *sources)
    coverage = find_coverage(model.engine, host.config, _unswept(host))
    view = HostView(
        origin,
        host.now,
        listed=chosen,
        health=health,
        problems=tuple(problems),
        prefix=prefix,
        coverage=coverage,
        titles=titles,
    )
    return HostReport(view, contexts, untouchable)


def _unswept(host: Host) -> list[Path]:
    if not (host.live and host.local):
        return []
    return unswept((source.path for source in host.sources), os.environ, load_parsers(host.config.parsers_path))


def _arguments(host: Host, scope: Scope) -> tuple[str, ...]:
    place = ("--state", str(host.state)) if host.state else tuple(str(source.path) for source in host.sources)
    return (*place, *host.config.arguments, *(("--now", f"{scope.as_of:%Y-%m-%dT%H:%M:%SZ}") if scope.as_of else ()))


def _decisions(model: Model) -> Iterator[Decision]:
    for number, row in enumerate(model.rows("SELECT * EXCLUDE (host) FROM decisions")):
        given = {name: value for name, value in row.items() if value is not None}
        yield msgspec.convert(
            {"key": f"{number:09}", "detail": "", **given, "created_at": as_utc(row["created_at"])}, Decision
        )
