"""Gives what `sweeper report` gathered as HTML, JSON or Markdown."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import msgspec

from sweeper.core.errors import UsageError, first_line
from sweeper.forensics.report import HostReport
from sweeper.reporting.as_json import to_json
from sweeper.reporting.context import ReportContext
from sweeper.reporting.html import render_fleet, render_incident
from sweeper.reporting.markdown import render_context, render_summary
from sweeper.reporting.pages.fleet import responses
from sweeper.reporting.pages.forms import Form
from sweeper.reporting.pages.reproduce import reproducing_command, reproducing_sql
from sweeper.store.report_files import INDEX, page_name, read_stamp, write_file


def as_json(reports: Sequence[HostReport]) -> str:
    views = [report.view for report in reports]
    hosts = [
        {
            "host": view.origin.host,
            "now": view.now,
            "live": view.origin.live,
            "paused": view.origin.paused,
            "blind_spots": view.blind_spots,
            "health": view.health,
            "coverage": view.coverage,
        }
        for view in views
    ]
    incidents = [_incident_json(context) for report in reports for context in report.contexts]
    now = max(view.now for view in views)
    return to_json({"now": now, "hosts": hosts, "response": responses(views), "incidents": incidents})


def as_markdown(reports: Sequence[HostReport], *, chosen: bool) -> str:
    """Renders the incidents that were asked for by id, or else a summary of the fleet."""
    if not chosen:
        return render_summary([report.view for report in reports])
    return "\n".join(render_context(context) for report in reports for context in report.contexts)


def write_folder(reports: Sequence[HostReport], forms: Sequence[Form], folder: Path, *, chosen: bool) -> list[Path]:
    """Returns the files to open first. A few `chosen` incidents get no fleet page, which would pass for all of them."""
    for what, place in (pair for report in reports for pair in report.untouchable):
        if Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(place)):
            raise UsageError(f"{folder}: is inside {what}, which a report never changes; choose another --out")
    try:
        if Form.HTML in forms and not chosen and (folder / INDEX).exists() and not read_stamp(folder / INDEX):
            raise UsageError(f"{folder / INDEX}: is not a page of sweeper's; move it, or choose another --out")
        written = [[write_file(folder / n, text) for n, text in _files(reports, form, chosen=chosen)] for form in forms]
    except OSError as error:
        raise UsageError(f"{folder}: cannot be written ({first_line(error)}); choose another --out") from None
    return [path for paths in written for path in (paths if chosen else paths[-1:])]


def _files(reports: Sequence[HostReport], form: Form, *, chosen: bool) -> Iterator[tuple[str, str]]:
    """Yields each file's name and text. The one that leads to the others comes last."""
    if form is Form.JSON:
        yield "report.json", as_json(reports) + "\n"
        return
    for report in reports:
        for context in report.contexts:
            if form is Form.HTML:
                yield (
                    page_name(context.incident.id, report.view.prefix),
                    render_incident(context, linked=not chosen, prefix=report.view.prefix),
                )
            else:
                yield page_name(context.incident.id, report.view.prefix, ".md"), render_context(context)
    views = [report.view for report in reports]
    if not chosen:
        yield (INDEX, render_fleet(views)) if form is Form.HTML else ("report.md", render_summary(views))


def _incident_json(context: ReportContext) -> dict[str, object]:
    def plain(value: object) -> dict[str, object]:
        return dict(msgspec.to_builtins(value, builtin_types=(datetime,)))

    return {
        "host": context.origin.host,
        **plain(context.incident),
        "needs_person": context.needs_person,
        "steps": context.steps,
        "merged_into": context.merged_into,
        "acknowledged": context.acknowledged,
        "silenced": context.silenced,
        "decisions": [{k: v for k, v in plain(decision).items() if k != "key"} for decision in context.decisions],
        "impact": context.impact,
        "activity": context.activity,
        "query": {"sql": reproducing_sql(context), "command": reproducing_command(context)},
    }
