"""Loads rule files: a TOML header in a leading comment, then SQL. docs/reference/rules.md explains both."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import field, structs

from sweeper.core.documents import Table, files_in, read_text, to_document, to_shape
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Severity
from sweeper.core.resources import builtin_folder
from sweeper.core.times import parse_duration
from sweeper.sources.parsing.spec import Identifier

# The keys that a replacement for a built-in rule takes from that rule, unless it gives them itself.
_INHERITED = ("probes", "waived_when_asked", "display")


class SettingSpec(Table, kw_only=True, frozen=True):
    default: bool | int | float | str  # a string is a duration
    about: str


class Display(Table, kw_only=True, frozen=True):
    """Says how a rule's incidents are shown."""

    pictures: tuple[Literal["claims", "depths", "fires", "repeats"], ...] = ()
    query: Literal["bridges", "claims", "restarts", "sources"] | None = None  # if none, the items decide
    agent_state: str = ""  # shown on the fleet page instead of "idle" or "busy"
    # These name facts by their labels.
    past_labels: dict[str, str] = field(default_factory=lambda: {"Waiting": "Who waited"})  # once nobody waits
    stop_label: str = "To stop it"  # left out once the agent has been contained
    start_label: str = "To start it again"  # and this too, once that has been undone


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
    probes: bool = False  # it rests on peers and servers, so a sweep that did not ask them closes none of its incidents
    waived_when_asked: tuple[Identifier, ...] = ()  # durations that are 0s when an agent asks what it is owed
    display: Display = Display()
    settings: dict[Identifier, SettingSpec] = field(default_factory=dict)


@dataclass(frozen=True)
class Rule:
    header: Header
    path: Path


@dataclass(frozen=True)
class RuleBook:
    rules: Mapping[str, Rule]
    broken: Mapping[str, str]  # by file stem: why it could not be loaded

    @property
    def headers(self) -> dict[str, Header]:
        """Gives each rule's header. A built-in rule's stands in for that of a broken replacement."""
        return {name: rule.header for name, rule in {**builtin_rules(), **self.rules}.items()}

    @property
    def displays(self) -> dict[str, Display]:
        return {name: header.display for name, header in self.headers.items()}


def find_rule_files(own_folder: Path | None, suffix: str = ".sql") -> dict[str, Path]:
    """Finds the files, by rule. A file of the operator's own replaces the built-in one of that name."""
    if own_folder and not own_folder.is_dir():
        raise UsageError(f"{own_folder}: rules_dir is not a folder; create it or remove that key")
    return files_in(builtin_folder("rules"), suffix) | (files_in(own_folder, suffix) if own_folder else {})


def load_rules(own_folder: Path | None = None) -> RuleBook:
    rules, broken = {}, {}
    for name, path in find_rule_files(own_folder).items():
        try:
            builtin = builtin_rules().get(name)
            rules[name] = builtin if builtin and builtin.path == path else _load(path, builtin)
        except UsageError as error:
            broken[name] = str(error)
    return RuleBook(rules, broken)


@cache
def builtin_rules() -> Mapping[str, Rule]:
    return {name: _load(path, None) for name, path in find_rule_files(None).items()}


def _load(path: Path, replaced: Rule | None) -> Rule:
    comment = re.match(r"(\s*)/\*(.*?)\*/", read_text(path), re.DOTALL)
    if not comment:
        raise UsageError(f"{path}: does not begin with a /* header */; copy one from a built-in rule")
    text = comment[1] + comment[2]
    document = to_document(text, path)
    header = to_shape(document, text, Header, path)
    if header.id != path.stem:
        raise UsageError(f"{path}: its id is {header.id!r}; give the file and the id the same name")
    for name, setting in header.settings.items():
        try:
            if isinstance(setting.default, str):
                parse_duration(setting.default)
        except ValueError as error:
            raise UsageError(f"{path}: the default of {name}: {error}") from None
    for name in header.waived_when_asked:
        if name not in header.settings or not isinstance(header.settings[name].default, str):
            raise UsageError(f"{path}: waived_when_asked names {name!r}, which is no duration in its [settings]")
    inherited = {key: getattr(replaced.header, key) for key in _INHERITED if replaced and key not in document}
    return Rule(structs.replace(header, **inherited), path)
