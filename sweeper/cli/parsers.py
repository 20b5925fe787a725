"""Defines `sweeper parsers`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, JsonOption, StateOption, configure, expand
from sweeper.config import SourceConfig
from sweeper.config.keys import known_keys
from sweeper.core.documents import suggest
from sweeper.core.errors import UsageError
from sweeper.core.times import system_clock

parsers = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="List and test the parsers, built-in and your own.\n\n\b\nsweeper parsers list",
)


@parsers.command("list")
def list_parsers(config_file: ConfigOption = None, state: StateOption = None, as_json: JsonOption = False) -> None:
    """List every parser, and where its files are. Exit status 1 if one cannot be loaded.

    \b
    sweeper parsers list
    """
    from sweeper.authoring.parser_list import describe_broken, describe_parser
    from sweeper.cli.screens.parsers import print_parsers
    from sweeper.reporting.as_json import to_json
    from sweeper.sources.parsing.catalog import try_parsers

    own = configure(config_file, state).parsers_path
    known, broken = try_parsers(own)
    described = [describe_parser(parser, own) for _, parser in sorted(known.items())]
    described += [describe_broken(kind, problem) for kind, problem in broken.items()]
    if as_json:
        print(to_json({"parsers": described}))
    else:
        print_parsers(described, Console())
    raise typer.Exit(bool(broken))


@parsers.command()
def test(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="Folders to try. Default: the config's sources.")
    ] = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    kind: Annotated[str | None, typer.Option(metavar="NAME", help="Test only this parser.")] = None,
    top: Annotated[int, typer.Option(metavar="N", min=0, help="How many shapes of unmatched line to show.")] = 15,
    lines: Annotated[int, typer.Option(metavar="N", min=1, help="Look for them in the newest N lines.")] = 100_000,
    as_json: JsonOption = False,
) -> None:
    """Check each parser's examples and SQL, and show the commonest lines that nothing matched.

    The folders are only read, and the state is not used. Exit status 1 if a parser or a folder has a fault.

    \b
    sweeper parsers test
    sweeper parsers test ~/PinkyBot --kind pinkybot --top 30
    """
    from sweeper.authoring.parser_examples import ParserCheck, check_parser
    from sweeper.authoring.parser_survey import Surveyor
    from sweeper.cli.screens.parsers import print_checks
    from sweeper.core.masking import Masker
    from sweeper.reporting.as_json import to_json
    from sweeper.sources.finding import find_sources
    from sweeper.sources.parsing.catalog import try_parsers

    config = configure(config_file, state)
    known, broken = try_parsers(config.parsers_path)
    if kind and kind not in (*known, *broken):
        raise UsageError(f"there is no parser {kind!r}; {suggest(kind, [*known, *broken])}")
    given = [SourceConfig(path=str(expand(path)), kind=kind) for path in paths or ()]
    readable = [source for source in given or config.source if source.kind not in broken]
    sources = [source for source in find_sources(readable, known, {}) if kind in (None, source.kind)]
    kinds = [kind] if kind else {source.kind for source in sources} if paths else known
    checks = [check_parser(parser, system_clock) for name, parser in sorted(known.items()) if name in kinds]
    checks += [ParserCheck(name, 0, 0, (problem,)) for name, problem in broken.items() if kind in (None, name)]
    surveyor = Surveyor(Masker(known_keys(config, os.environ)), system_clock, lines, top)
    surveys = [surveyor.survey(source) for source in sources]
    passed = not any(check.problems for check in checks) and not any(survey.problems for survey in surveys)
    if as_json:
        print(to_json({"passed": passed, "parsers": checks, "sources": surveys}))
    else:
        print_checks(checks, surveys, Console())
    raise typer.Exit(not passed)
