"""Defines the options that tell a read-only command what to read."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace
from rich.console import Console

from sweeper.cli.options import configure, configure_each, expand, naming
from sweeper.config import SourceConfig
from sweeper.core.errors import UsageError
from sweeper.core.times import parse_time, parse_zone
from sweeper.forensics.period import Period
from sweeper.forensics.scope import Scope
from sweeper.reporting.progress import reading_progress
from sweeper.store.state import is_unswept

if TYPE_CHECKING:
    from sweeper.forensics.model import Model

PathsArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[PATH]...", help="Folders to read, recognised by content, in place of the state."),
]
NowOption = Annotated[
    str | None,
    typer.Option("--now", metavar="TIME", help="Judge as of this time, as for a copy. Later evidence is left out."),
]
StoredOption = Annotated[
    bool, typer.Option("--stored", help="Use only what the last sweep stored, and read nothing newer.")
]
FreshOption = Annotated[
    bool, typer.Option("--fresh", help="Judge a large fleet's whole history, and use no archive. It is slower.")
]
ZoneOption = Annotated[
    str,
    typer.Option(
        "--tz", metavar="ZONE", help="The zone of times typed and shown: UTC, local, Europe/Berlin or +02:00."
    ),
]
SinceOption = Annotated[
    str | None, typer.Option("--since", metavar="TIME", help="From this time: 2h, yesterday, 2026-07-10 12:38.")
]
UntilOption = Annotated[str | None, typer.Option("--until", metavar="TIME", help="Up to this time.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object. Its times are UTC.")]


def read_zone(text: str) -> tzinfo:
    try:
        return parse_zone(text)
    except ValueError as error:
        raise UsageError(f"--tz: {error}") from None


def read_time(flag: str, text: str | None, zone: tzinfo, now: datetime | None = None) -> datetime | None:
    try:
        return None if text is None else parse_time(text, now, zone)
    except ValueError as error:
        raise UsageError(f"{flag}: {error}") from None


def check_period(since: str | None, until: str | None, zone: tzinfo) -> None:
    """Checks `--since` and `--until` early. A typing slip must not cost a long read."""
    read_time("--since", since, zone)
    read_time("--until", until, zone)


def read_period(since: str | None, until: str | None, zone: tzinfo, now: datetime) -> Period:
    """Parses `--since` and `--until`. `now` is the model's, so that `2h` in a copy is its last two hours."""
    start, end = read_time("--since", since, zone, now), read_time("--until", until, zone, now)
    if start and end and start > end:
        raise UsageError(f"--since {since} is later than --until {until}; swap them")
    return Period(start, end)


def check_freshness(*, stored: bool, fresh: bool) -> None:
    if stored and fresh:
        raise UsageError("--stored cannot be used with --fresh; drop one of them")


def choose_scope(
    paths: Sequence[Path] | None,
    config_file: Path | None,
    states: Sequence[Path] | None,
    as_of: datetime | None,
    *,
    fresh: bool,
    whole: bool = False,
) -> Scope:
    """Chooses what a command looks at.

    PATHs replace the state, and the config's sources. So do those sources, until they have been swept.
    """
    if paths:
        config = configure(config_file, None, use_default=False)
        named = {os.path.realpath(source.path): source for source in config.source}
        given = (os.path.realpath(expand(path)) for path in paths)
        sources = tuple(named.get(path) or SourceConfig(path=path) for path in given)
        return Scope((replace(config, source=sources, peer=()),), direct=True, as_of=as_of)
    configs = tuple(configure_each(config_file, states))
    unswept = not states and is_unswept(configs[0].state_path)
    if unswept and not configs[0].source:
        raise UsageError(
            f"{configs[0].state_path}: holds no sweep yet; give the fleet's folders, or a --state, or run sweeper sweep"
        )
    return Scope(configs, direct=unswept, as_of=as_of, fresh=fresh, whole=whole)


def same_scope(
    paths: Sequence[Path] | None, config_file: Path | None, states: Sequence[Path] | None, as_of: datetime | None
) -> tuple[str, ...]:
    """Returns the arguments that a suggested command needs, to look at what this one did."""
    words = [str(path) for path in paths or ()]
    words += [word for state in states or () for word in ("--state", str(state))]
    words += ["--config", str(config_file)] if config_file else []
    return (*words, *(("--now", as_of.isoformat().replace("+00:00", "Z")) if as_of else ()))


@contextmanager
def looking_at(
    paths: Sequence[Path] | None,
    config_file: Path | None,
    states: Sequence[Path] | None,
    now: str | None,
    zone: tzinfo,
    *,
    fresh: bool,
    whole: bool = False,
) -> Iterator["Model"]:
    from sweeper.forensics.model import open_model  # DuckDB and polars take most of the start-up time

    scope = choose_scope(paths, config_file, states, read_time("--now", now, zone), fresh=fresh, whole=whole)
    with ExitStack() as stack:
        with naming(config_file), reading_progress(Console(stderr=True)) as progress:
            model = stack.enter_context(open_model(scope, progress=progress))
        yield model
