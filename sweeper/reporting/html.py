"""One self-contained HTML page for each incident. The wording is in the templates."""

import base64
import hashlib
import os
import re
import tempfile
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from sweeper.incidents import Incident
from sweeper.reporting.quantities import count
from sweeper.reporting.safe_text import one_line, visible
from sweeper.reporting.sends import group_sends
from sweeper.reporting.timeline import build_timeline
from sweeper.resources import builtin_folder
from sweeper.times import as_utc, show_duration, show_time

if TYPE_CHECKING:
    from jinja2 import Environment

_BLANK_LINE = re.compile(r"\n\s*\n")
_SOFT_BREAK = re.compile(r"\n(?![ \t]*(?:[-*]|\d+\.) )[ \t]*")  # a line break that starts no list item
_COMMAND = re.compile(r"`([^`]+)`")


def write_report(incident: Incident, now: datetime, folder: Path) -> Path:
    """Writes `<folder>/<id>.html`, for its owner's eyes only. A reader sees the old page or the new, never half."""
    page = render_report(incident, now).encode()
    path = folder / f"{one_line(incident.id).replace('/', '_')}.html"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=folder, prefix=".", suffix=".tmp")  # created with mode 0600
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(page)
        Path(draft).replace(path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise
    return path


def render_report(incident: Incident, now: datetime) -> str:
    template = _environment().get_template("incident.html")
    page = template.render(
        incident=incident, now=now, timeline=build_timeline(incident), sends=group_sends(incident.actions)
    )
    # Done to the whole page, so that no template can forget it for one field.
    return visible(page)


@cache
def _environment() -> "Environment":
    import jinja2  # A sweep that finds nothing does not pay for the import.

    folder = builtin_folder("reports")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    style = (folder / "report.css").read_text(encoding="utf-8")
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    environment.globals.update(style=style, style_hash=style_hash, span=_span)
    environment.filters.update(
        counted=count, duration=show_duration, paragraphs=_paragraphs, time=show_time, utc=as_utc
    )
    return environment


def _span(start: datetime, end: datetime) -> str:
    return show_duration(as_utc(end) - as_utc(start))


def _paragraphs(text: str) -> list[list[str]]:
    """Each paragraph as its runs of prose and of backticked commands, in turn, starting with prose."""
    blocks = (block.strip() for block in _BLANK_LINE.split(text))
    return [_COMMAND.split(_SOFT_BREAK.sub(" ", block)) for block in blocks if block]
