"""Loads `rules/<id>.test.toml`. docs/reference/rules.md explains the format."""

import functools
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import field

from sweeper.config.schema import AgentConfig, Config, RuleSettings, Setting
from sweeper.core.documents import Table, parse_toml, read_text, suggest
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Action, Certainty, Severity
from sweeper.core.times import as_utc
from sweeper.model.engine import Engine, Row

SUFFIX = ".test.toml"
DEFAULT_AGENT = "wren"
DEFAULT_NOW = datetime(2026, 3, 4, 12, tzinfo=UTC)


class Expected(Table, kw_only=True, frozen=True):
    """One incident. In any text, `*` stands for any run of characters."""

    rule: str | None = None  # the file's own, if left out
    agent: str = DEFAULT_AGENT  # empty where a source is at fault
    severity: Severity
    certainty: Certainty
    items: tuple[str, ...] = ()
    remedy: Action
    # These are checked only if given.
    title: str | None = None
    reason: str | None = None
    facts: dict[str, str] = field(default_factory=dict)
    evidence: tuple[str, ...] | None = None  # the note of each piece


class Scene(Table, kw_only=True, frozen=True):
    """The keys that a file gives to all its cases, and that a case may give again."""

    now: datetime | None = None
    live: bool | None = None
    kind: str | None = None
    also: tuple[str, ...] | None = None


class CaseKeys(Scene, kw_only=True, frozen=True):
    name: str
    settings: dict[str, Setting] = field(default_factory=dict)
    agent_settings: dict[str, dict[str, Setting]] = field(default_factory=dict)
    expect: tuple[Expected, ...]


@dataclass(frozen=True)
class RuleCase:
    rule: str
    name: str
    path: Path
    line: int
    now: datetime
    live: bool
    kind: str
    config: Config
    compared: frozenset[str]  # the rules whose incidents must be exactly those expected
    defaults: Mapping[str, Row]
    rows: Mapping[str, list[Row]]
    expect: tuple[Expected, ...]


@functools.cache
def fact_columns() -> Mapping[str, Mapping[str, str]]:
    """Lists each table of `facts`, with the type of each of its columns."""
    tables: dict[str, dict[str, str]] = {}
    with closing(Engine(DEFAULT_NOW, live=False)) as engine:
        for row in engine.rows("FROM duckdb_columns() WHERE schema_name = 'facts' ORDER BY column_index"):
            tables.setdefault(row["table_name"], {})[row["column_name"]] = row["data_type"]
    return tables


def load_cases(path: Path) -> list[RuleCase]:
    text = read_text(path)
    file = parse_toml(text, _file_shape(), path)
    for table in file.defaults.keys() - fact_columns().keys():
        raise UsageError(f"{path}: unknown table {table!r} in [defaults]; {suggest(table, fact_columns())}")
    if not file.case:
        raise UsageError(f"{path}: holds no [[case]]; add one that fires, and a look-alike that must not")
    starts = [number for number, line in enumerate(text.split("\n"), 1) if re.match(r"\s*\[\[\s*case\s*\]\]", line)]
    lines = starts if len(starts) == len(file.case) else [1] * len(file.case)
    return [_case(keys, file, path, line) for keys, line in zip(file.case, lines, strict=True)]


@functools.cache
def _file_shape() -> Any:
    tables: list[Any] = [(table, list[Row], field(default_factory=list)) for table in fact_columns()]
    case: Any = msgspec.defstruct("Case", tables, bases=(CaseKeys,), kw_only=True)
    keys: list[Any] = [("defaults", dict[str, Row], field(default_factory=dict)), ("case", tuple[case, ...], ())]
    return msgspec.defstruct("File", keys, bases=(Scene,), kw_only=True)


def _case(keys: Any, file: Any, path: Path, line: int) -> RuleCase:
    def inherited(name: str, default: Any) -> Any:
        return next(value for value in (getattr(keys, name), getattr(file, name), default) if value is not None)

    def own(settings: dict[str, Setting]) -> RuleSettings:
        return {rule: settings} if settings else {}

    rule = path.name[: -len(SUFFIX)]
    expect = tuple(msgspec.structs.replace(one, rule=one.rule or rule) for one in keys.expect)
    agents = {agent: AgentConfig(rules=own(settings)) for agent, settings in keys.agent_settings.items()}
    return RuleCase(
        rule=rule,
        name=keys.name,
        path=path,
        line=line,
        now=as_utc(inherited("now", DEFAULT_NOW)),
        live=inherited("live", True),
        kind=inherited("kind", "fleet"),
        config=Config(rules=own(keys.settings), agents=agents),
        compared=frozenset([rule, *inherited("also", ()), *(one.rule for one in expect)]),
        defaults=file.defaults,
        rows={table: getattr(keys, table) for table in fact_columns() if getattr(keys, table)},
        expect=expect,
    )
