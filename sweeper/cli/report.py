"""Defines `sweeper report`."""

import sys
from datetime import UTC
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, StatesOption, expand, naming
from sweeper.cli.scope import JsonOption, NowOption, PathsArgument, choose_scope, read_time
from sweeper.core.errors import UsageError
from sweeper.core.safe_text import encodable, one_line
from sweeper.reporting.pages.forms import Form
from sweeper.reporting.progress import reading_progress
from sweeper.reporting.quantities import count


def report(
    paths: PathsArgument = None,
    out: Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Write the reports to this folder.")] = None,
    forms: Annotated[
        list[Form] | None, typer.Option("--format", help="Default: html. With --out it can be repeated.")
    ] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option("--incident", metavar="ID", help="Only this one, by its id or the start of it. Repeatable."),
    ] = None,
    since: Annotated[
        str | None, typer.Option("--since", metavar="TIME", help="Leave out incidents that closed before this.")
    ] = None,
    as_json: JsonOption = False,
    config_file: ConfigOption = None,
    states: StatesOption = None,
    now: NowOption = None,
) -> None:
    """Write a page for the fleet and one for each incident. Each sweep keeps the same in the state's reports folder.

    Without --out, it prints JSON or Markdown.

    \b
    sweeper report --out pages
    sweeper report --incident 3f9a1c --format markdown
    sweeper report --out pages --state /mnt/pi4/sweeper --state /mnt/mini/sweeper
    sweeper report --out pages copy/PinkyBot copy/claude --now 2026-07-10T13:13:00Z
    """
    wanted = list(dict.fromkeys(forms or [Form.JSON if as_json and not out else Form.HTML]))
    if not out and Form.HTML in wanted:
        raise UsageError("HTML pages need a folder; add --out DIR, or ask for --json or --format markdown")
    if not out and len({*wanted, Form.JSON} if as_json else set(wanted)) > 1:
        raise UsageError("only one form can be printed; drop the others, or add --out DIR")
    chosen = tuple(given.strip().lower() for given in ids or ())
    if "" in chosen:
        raise UsageError("--incident is empty; sweeper incidents lists the ids")

    from sweeper.forensics import report as gathering  # DuckDB and polars take most of the start-up time
    from sweeper.forensics import report_export as export

    read_time("--since", since, UTC)  # a mistake in it shows before the reading, which can be long
    scope = choose_scope(paths, config_file, states, read_time("--now", now, UTC), fresh=False)
    choice = gathering.Choice(lambda latest: read_time("--since", since, UTC, latest), chosen)
    with naming(config_file), reading_progress(Console(stderr=True)) as progress:
        reports = gathering.gather(scope, choice, progress=progress)
    first = export.write_folder(reports, wanted, expand(out), chosen=bool(chosen)) if out else []
    if as_json or (not out and wanted == [Form.JSON]):
        text = export.as_json(reports) + "\n"
    elif not out:
        text = export.as_markdown(reports, chosen=bool(chosen))
    else:
        incidents = [context.incident for part in reports for context in part.contexts]
        summary = f"{count(len(incidents), 'incident')}, {sum(not i.closed_at for i in incidents)} open"
        blind = sum(len(part.view.blind_spots) for part in reports)
        summary += f", and {count(blind, 'blind spot')}" if blind else ""
        text = f"Reported on {summary}:\n" + "".join(f"  {one_line(str(path))}\n" for path in first)
    print(encodable(text, sys.stdout.encoding or "utf-8"), end="")
