"""Loads rule files: a TOML header in a leading comment, then SQL. docs/rules.md explains both."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec import field

from sweeper.core.documents import Table, files_in, parse_toml, read_text
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Severity
from sweeper.core.resources import builtin_folder
from sweeper.core.times import parse_duration
from sweeper.sources.parsing.spec import Identifier


class SettingSpec(Table, kw_only=True, frozen=True):
    default: bool | int | float | str  # a string is a duration
    about: str


class Header(Table, kw_only=True, frozen=True):
    id: Identifier
    severity: Severity  # when proven; a suspicion is a warning at most
    meaning: str
    advice: str
    resolution: str = "The evidence no longer shows it."
    look_alikes: tuple[str, ...] = ()
    needs: tuple[Identifier, ...] = ()  # tables of the model; while all of them are empty the rule is not run
    absorbs: tuple[str, ...] = ()  # rules whose incidents are effects of this one, where they share items
    blocks_sends: bool = False  # nothing is re-sent to an agent while it has such an incident
    follows_work: bool = False  # its items are lost work: a sender may be asked, and it closes when they are settled
    settings: dict[Identifier, SettingSpec] = field(default_factory=dict)


@dataclass(frozen=True)
class Rule:
    header: Header
    path: Path


@dataclass(frozen=True)
class RuleBook:
    rules: Mapping[str, Rule]
    broken: Mapping[str, str]  # by file stem: why it could not be loaded


def find_rule_files(own_folder: Path | None, suffix: str = ".sql") -> dict[str, Path]:
    """Finds the files, by rule. A file of the operator's own replaces the built-in one of that name."""
    if own_folder and not own_folder.is_dir():
        raise UsageError(f"{own_folder}: rules_dir is not a folder; create it or remove that key")
    return files_in(builtin_folder("rules"), suffix) | (files_in(own_folder, suffix) if own_folder else {})


def load_rules(own_folder: Path | None = None) -> RuleBook:
    rules, broken = {}, {}
    for name, path in find_rule_files(own_folder).items():
        try:
            rules[name] = _load(path)
        except UsageError as error:
            broken[name] = str(error)
    return RuleBook(rules, broken)


def builtin_rule(rule_id: str) -> Rule:
    return _load(builtin_folder("rules") / f"{rule_id}.sql")


def _load(path: Path) -> Rule:
    comment = re.match(r"(\s*)/\*(.*?)\*/", read_text(path), re.DOTALL)
    if not comment:
        raise UsageError(f"{path}: does not begin with a /* header */; copy one from a built-in rule")
    header = parse_toml(comment[1] + comment[2], Header, path)
    if header.id != path.stem:
        raise UsageError(f"{path}: its id is {header.id!r}; give the file and the id the same name")
    for name, setting in header.settings.items():
        try:
            if isinstance(setting.default, str):
                parse_duration(setting.default)
        except ValueError as error:
            raise UsageError(f"{path}: the default of {name}: {error}") from None
    return Rule(header, path)
