"""Defines `sweeper query`."""

import re
import shutil
import sys
from contextlib import ExitStack
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, StatesOption, expand
from sweeper.cli.scope import (
    FreshOption,
    NowOption,
    PathsArgument,
    SinceOption,
    StoredOption,
    UntilOption,
    ZoneOption,
    check_freshness,
    check_period,
    looking_at,
    read_period,
    read_zone,
)
from sweeper.cli.screens.notes import print_gaps
from sweeper.cli.screens.query import print_queries
from sweeper.core.documents import read_text, suggest
from sweeper.core.errors import UsageError
from sweeper.forensics.named import named_queries
from sweeper.reporting.as_json import to_json
from sweeper.reporting.rows import RowFormat, print_table, write_rows

if TYPE_CHECKING:
    from sweeper.forensics.query import Answer

_MATCHING_LINES = "SELECT path, line, text FROM log_lines"
_SUFFIXES = {f".{form}": form for form in RowFormat} | {".jsonl": RowFormat.NDJSON}


def query(
    sql: Annotated[
        str | None, typer.Argument(metavar="[SQL]", help="DuckDB SQL, a named query, or - for standard input.")
    ] = None,
    paths: PathsArgument = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", metavar="FILE", help="Take the SQL from a file.")] = None,
    param: Annotated[
        list[str] | None, typer.Option("--param", "-p", metavar="NAME=VALUE", help="The text of $NAME. Repeatable.")
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    grep: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Read only the raw lines that hold this. With no SQL, list them.")
    ] = None,
    row_format: Annotated[
        RowFormat | None, typer.Option("--format", help="How to write the rows. Default: by --out's name, or table.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
    out: Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Write the rows to this file.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the named queries, or print the one named.")] = False,
    config_file: ConfigOption = None,
    states: StatesOption = None,
    now: NowOption = None,
    stored: StoredOption = False,
    fresh: FreshOption = False,
    tz: ZoneOption = "UTC",
) -> None:
    """Ask anything, in DuckDB SQL. It can change neither the state nor a source. `sweeper schema` explains the tables.

    --since and --until are the parameters $since and $until, which the named queries use.

    \b
    sweeper query "FROM messages WHERE fate = 'died'" --json
    sweeper query delivery_rate_by_schedule --since yesterday
    sweeper query 'FROM turns WHERE agent = $name' -p name=quill --out turns.parquet
    sweeper query --grep Traceback
    sweeper query restarts_by_agent copy/PinkyBot copy/claude --now 2026-07-10T13:13:00Z
    """
    if as_json and row_format not in (None, RowFormat.JSON):
        raise UsageError(f"--json cannot be used with --format {row_format}; drop one of them")
    form = (
        RowFormat.JSON if as_json else row_format or _SUFFIXES.get(out.suffix.lower() if out else "", RowFormat.TABLE)
    )
    if listing:
        return _list(sql, as_json=form is RowFormat.JSON)
    if form is RowFormat.PARQUET and not out:
        raise UsageError("Parquet is not text; add --out FILE")
    if sql and sql != "-" and (file or (sql not in named_queries() and _is_folder(sql))):
        paths, sql = [Path(sql), *(paths or ())], None
    (text, origin), zone, given = read_sql(sql, file, grep), read_zone(tz), _parameters(param or [])
    check_period(since, until, zone)
    check_freshness(stored=stored, fresh=fresh)
    if re.search("[\ud800-\udfff]", "".join([text, grep or "", *(param or ())])):
        raise UsageError(f"{origin}, or a value for it, is not UTF-8; check the terminal's encoding")

    from sweeper.forensics.query import Query, run_query  # DuckDB and polars take most of the start-up time

    with looking_at(paths, config_file, states, now, zone, fresh=not stored, whole=fresh) as model:
        period = read_period(since, until, zone, model.now)
        given |= {name: moment for name, moment in period.bounds.items() if getattr(period, name)}
        gaps = model.gaps()
        answer = run_query(model, Query(text, given, period.bounds, grep, origin))
        _write(answer, form, out and expand(out), zone)
        print_gaps([*gaps, *answer.problems], Console(stderr=True))
    return None


def _is_folder(text: str) -> bool:
    try:
        return expand(Path(text)).is_dir()
    except (OSError, ValueError):  # SQL can be longer than any name
        return False


def read_sql(sql: str | None, file: Path | None, grep: str | None) -> tuple[str, str]:
    """Returns the SQL, and what to call it."""
    if file and str(file) != "-":
        return read_text(expand(file)), str(file)
    if sql is None and grep and not file:
        return _MATCHING_LINES, "the query"
    if sql is None and not file and sys.stdin.isatty():
        raise UsageError("there is no query; give SQL, --file or --grep, or one of the names of `sweeper query --list`")
    if sql in (None, "-"):
        return _standard_input(), "standard input"
    if re.fullmatch(r"[^\s]+\.sql", sql or ""):
        return read_text(expand(Path(sql or ""))), sql or ""
    if re.fullmatch(r"[\w-]+", sql or ""):
        return _named(sql or ""), sql or ""
    return sql or "", "the query"


def _standard_input() -> str:
    try:
        return sys.stdin.read().removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise UsageError("standard input is not UTF-8; save the query as UTF-8, or give it with --file") from None


def _named(name: str) -> str:
    if found := named_queries().get(name.replace("-", "_")):
        return found.sql
    raise UsageError(f"{name!r} is neither SQL nor a named query; {suggest(name, named_queries())}")


def _parameters(pairs: list[str]) -> dict[str, object]:
    if bad := next((pair for pair in pairs if not re.match(r"\$?\w+=", pair)), None):
        raise UsageError(f"--param {bad!r} is not NAME=VALUE; write it like --param agent=quill")
    return {name.removeprefix("$"): value for name, _, value in (pair.partition("=") for pair in pairs)}


def _list(name: str | None, *, as_json: bool) -> None:
    if name:
        print(_named(name), end="")
    elif as_json:
        print(to_json({"queries": list(named_queries().values())}))
    else:
        print_queries(named_queries().values(), Console())


def _write(answer: "Answer", form: RowFormat, out: Path | None, zone: tzinfo) -> None:
    from sweeper.forensics.query import writing

    with ExitStack() as stack:
        draft = out and stack.enter_context(writing(out, answer.model))
        if draft and form is RowFormat.PARQUET:
            shutil.copyfile(answer.as_parquet(), draft)
            return
        file = stack.enter_context(draft.open("w", encoding="utf-8", newline="")) if draft else sys.stdout
        rows = answer.rows()
        if form is RowFormat.TABLE:
            print_table(rows.columns, rows.values, Console(file=file), zone)
        else:
            write_rows(rows.columns, rows.types, rows.values, form, file)
