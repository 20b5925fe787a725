"""Renders the reports' templates. It escapes the HTML templates, and leaves the Markdown ones as they are."""

import base64
import hashlib
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from sweeper.core.resources import builtin_folder, template_environment
from sweeper.core.safe_text import visible
from sweeper.core.times import as_utc, show_duration, show_time
from sweeper.reporting.quantities import count, rounded, share

if TYPE_CHECKING:
    from jinja2 import Environment

_BLANK_LINE = re.compile(r"\n\s*\n")
_SOFT_BREAK = re.compile(r"\n(?![ \t]*(?:[-*]|\d+\.) )[ \t]*")  # a line break that starts no list item
_COMMAND = re.compile(r"`([^`]+)`")
_HOME = re.compile(r"(?<![\w./-])(?:/home/[^/\s]+|/Users/[^/\s]+|/root)(?=/)")


def render(template: str, **values: object) -> str:
    # Done to the whole text, so that no template can forget it for one field.
    return visible(_environment().get_template(template).render(values))


@dataclass(frozen=True)
class _CodeFiles:
    """Stores compiled templates. They are compressed for the sake of zlib's checksum: damaged code must not be run."""

    folder: Path

    def get(self, key: str) -> bytes:
        return zlib.decompress((self.folder / key).read_bytes())

    def set(self, key: str, value: bytes, timeout: int | None = None) -> None:
        (self.folder / key).write_bytes(zlib.compress(value))


@contextmanager
def compiled_in(folder: Path) -> Iterator[None]:
    """Keeps the templates' compiled code in a folder meanwhile. To compile them takes longer than to draw the pages.

    That code is run, so give only a folder of the sweep's own state.
    """
    from jinja2 import MemcachedBytecodeCache  # it takes any store, and compiles afresh if that fails

    environment = _environment()
    environment.bytecode_cache = MemcachedBytecodeCache(_CodeFiles(folder), prefix="template-")
    try:
        yield
    finally:
        environment.bytecode_cache = None


@cache
def _environment() -> "Environment":
    folder = builtin_folder("reports")
    environment = template_environment(folder, autoescape=lambda name: not (name or "").endswith(".md.j2"))
    style = "".join((folder / name).read_text(encoding="utf-8") for name in ("report.css", "pictures.css"))
    script = (folder / "report.js").read_text(encoding="utf-8")
    environment.globals.update(style=style, script=script, style_hash=_hash(style), script_hash=_hash(script))
    environment.globals.update(span=_span, seconds=lambda seconds: timedelta(seconds=seconds))
    environment.filters.update(counted=count, duration=show_duration, paragraphs=_paragraphs, time=show_time)
    environment.filters.update(utc=as_utc, rounded=rounded, share=share, percent=lambda x: f"{round(x, 2):g}%")
    environment.filters.update(path=_without_home)
    return environment


def _hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _span(start: datetime, end: datetime) -> str:
    return show_duration(as_utc(end) - as_utc(start))


def _paragraphs(text: str) -> list[list[str]]:
    """Returns each paragraph as its runs of prose and of backticked commands, in turn, starting with prose."""
    blocks = (block.strip() for block in _BLANK_LINE.split(text))
    return [_COMMAND.split(_SOFT_BREAK.sub(" ", block)) for block in blocks if block]


def _without_home(path: str) -> str:
    """Writes a home folder as `~`: a bug report is for strangers, who need not learn the user's name."""
    return _HOME.sub("~", path)
