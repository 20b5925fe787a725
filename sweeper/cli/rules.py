"""Defines `sweeper rules`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from sweeper.cli.options import ConfigOption, JsonOption, StateOption, configure, naming
from sweeper.config import Config
from sweeper.core.documents import read_text, suggest
from sweeper.core.errors import UsageError

if TYPE_CHECKING:
    from sweeper.detect.rules import RuleBook

rules = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="List, explain and test the rules, built-in and your own.\n\n\b\nsweeper rules list",
)


@rules.command("list")
def list_rules(config_file: ConfigOption = None, state: StateOption = None, as_json: JsonOption = False) -> None:
    """List every rule. Exit status 1 if one is broken.

    \b
    sweeper rules list
    """
    from sweeper.authoring.rule_list import describe_rules
    from sweeper.cli.screens.rules import print_rules
    from sweeper.reporting.as_json import to_json

    config = configure(config_file, state)
    described = describe_rules(_book(config, config_file, []), config)
    if as_json:
        print(to_json({"rules": described}))
    else:
        print_rules(described, Console())
    raise typer.Exit(any(rule.problem for rule in described))


@rules.command()
def show(
    rule: Annotated[str, typer.Argument(metavar="RULE", help="A rule's id.")],
    config_file: ConfigOption = None,
    state: StateOption = None,
    sql: Annotated[bool, typer.Option("--sql", help="Print the rule's file, to read or to copy.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Explain a rule, with the settings in force. Exit status 1 if it is broken.

    \b
    sweeper rules show stalled_assignment
    sweeper rules show lost_wake --sql
    """
    from sweeper.authoring.rule_list import describe_rules
    from sweeper.cli.screens.rules import print_rule
    from sweeper.reporting.as_json import to_json

    config = configure(config_file, state)
    described = next(one for one in describe_rules(_book(config, config_file, [rule]), config) if one.id == rule)
    if sql:
        print(read_text(Path(described.file)), end="")
    elif as_json:
        print(to_json(described))
    else:
        print_rule(described, Console())
    raise typer.Exit(bool(described.problem))


@rules.command()
def test(
    names: Annotated[list[str] | None, typer.Argument(metavar="RULE", help="Default: every rule.")] = None,
    config_file: ConfigOption = None,
    state: StateOption = None,
    alone: Annotated[bool, typer.Option("--alone", help="Give each case a model of its own. Slower.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run the cases in RULE.test.toml, beside each rule. Exit status 1 if one fails, or a rule is broken.

    \b
    sweeper rules test
    sweeper rules test lost_wake orphaned_claim
    """
    from sweeper.authoring.rule_suite import run_suite
    from sweeper.cli.screens.rules import print_results
    from sweeper.reporting.as_json import to_json

    config = configure(config_file, state)
    suite = run_suite(_book(config, config_file, names or []), config, names or [], alone=alone)
    if as_json:
        print(to_json(suite))
    else:
        print_results(suite.cases, suite.untested, Console())
    raise typer.Exit(not suite.passed)


def _book(config: Config, config_file: Path | None, named: list[str]) -> "RuleBook":
    from sweeper.detect.rules import load_rules
    from sweeper.detect.settings import check_settings

    book = load_rules(config.rules_path)
    with naming(config_file):
        check_settings(config, book)
    known = {*book.rules, *book.broken}
    if unknown := [name for name in named if name not in known]:
        raise UsageError(f"there is no rule {unknown[0]!r}; {suggest(unknown[0], known)}")
    return book
