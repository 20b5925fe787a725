"""Self-contained HTML pages: one for each incident, and one for the fleet. The wording is in the templates."""

import base64
import hashlib
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from sweeper.incidents import Incident
from sweeper.reporting.context import Origin, ReportContext
from sweeper.reporting.pages.files import Stamp, page_name, write_file
from sweeper.reporting.pages.fleet import (
    HostView,
    agents_of,
    cell_of,
    rates_of,
    responses,
    rows_of,
    strips_of,
    troubled,
)
from sweeper.reporting.pages.health import CELLS
from sweeper.reporting.pages.lanes import LANE_HEIGHT, lay_out_lanes
from sweeper.reporting.pages.pictures import pictures_for
from sweeper.reporting.pages.reproduce import command_line, reproducing_command
from sweeper.reporting.quantities import count, rounded, share
from sweeper.reporting.safe_text import visible
from sweeper.reporting.sends import group_sends
from sweeper.reporting.timeline import build_timeline
from sweeper.reporting.titles import load_titles
from sweeper.resources import builtin_folder
from sweeper.times import as_utc, show_duration, show_time

if TYPE_CHECKING:
    from jinja2 import Environment

_BLANK_LINE = re.compile(r"\n\s*\n")
_SOFT_BREAK = re.compile(r"\n(?![ \t]*(?:[-*]|\d+\.) )[ \t]*")  # a line break that starts no list item
_FIX = re.compile(r"(?:To|Risk) .*(?<! them)")  # a fact's label; one that points back at another stays beside it
_RUNNABLE = re.compile(r"[A-Z]{3,6} /|rm ")
_COMMAND = re.compile(r"`([^`]+)`")


def write_report(incident: Incident, now: datetime, folder: Path) -> Path:
    """A page with no pictures, for a command that has no model. The next sweep draws them."""
    context = ReportContext(
        incident, now, Origin(arguments=("--state", str(folder.parent))), titles=load_titles(folder.parent)
    )
    return write_file(folder / page_name(incident.id), render_incident(context))


def render_incident(context: ReportContext, stamp: Stamp | None = None, *, linked: bool = True) -> str:
    """`linked` says that a fleet page lies beside it."""
    context = context.shown
    return _render(
        "incident.html",
        stamp=stamp or Stamp("", context.now),
        command_line=command_line,
        linked=linked,
        context=context,
        incident=context.incident,
        now=context.now,
        impact=context.impact,
        lanes=lay_out_lanes(context),
        pictures=pictures_for(context),
        timeline=build_timeline(context.incident),
        sends=group_sends(context.incident.actions),
        command=reproducing_command(context),
    )


def render_fleet(hosts: Sequence[HostView], stamp: Stamp | None = None) -> str:
    now, (current, closed) = max(host.now for host in hosts), rows_of(hosts)
    return _render(
        "fleet.html",
        stamp=stamp or Stamp("", now),
        hosts=hosts,
        now=now,
        current=current,
        closed=closed,
        responses=responses(hosts),
        rates=rates_of(hosts),
        troubled=troubled(current),
        agents=agents_of([*current, *closed]),
        strips_of=strips_of,
        cell_of=cell_of,
    )


def _render(template: str, **values: object) -> str:
    # Done to the whole page, so that no template can forget it for one field.
    return visible(_environment().get_template(template).render(values))


@cache
def _environment() -> "Environment":
    import jinja2  # A sweep that writes no page does not pay for the import.

    folder = builtin_folder("reports")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    style = "".join((folder / name).read_text(encoding="utf-8") for name in ("report.css", "pictures.css"))
    script = (folder / "report.js").read_text(encoding="utf-8")
    environment.globals.update(style=style, script=script, span=_span, CELLS=CELLS, LANE_HEIGHT=LANE_HEIGHT)
    environment.globals.update(style_hash=_hash(style), script_hash=_hash(script), seconds=_seconds)
    environment.filters.update(counted=count, duration=show_duration, paragraphs=_paragraphs, time=show_time)
    environment.filters.update(utc=as_utc, rounded=rounded, share=share, percent=lambda x: f"{round(x, 2):g}%")
    environment.tests.update(fix=_FIX.fullmatch, command=_RUNNABLE.match)
    return environment


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _seconds(seconds: float) -> timedelta:
    return timedelta(seconds=seconds)


def _span(start: datetime, end: datetime) -> str:
    return show_duration(as_utc(end) - as_utc(start))


def _paragraphs(text: str) -> list[list[str]]:
    """Each paragraph as its runs of prose and of backticked commands, in turn, starting with prose."""
    blocks = (block.strip() for block in _BLANK_LINE.split(text))
    return [_COMMAND.split(_SOFT_BREAK.sub(" ", block)) for block in blocks if block]
