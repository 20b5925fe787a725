"""Runs rules' cases through the ordinary model, rules and recovery policy.

Building the model costs the same for one case as for a hundred, so cases that share a clock and settings are built
together, each as a fleet of its own. One that fails there is judged again alone.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import duckdb

from sweeper.authoring.cases import SUFFIX, RuleCase
from sweeper.authoring.compare import differences
from sweeper.authoring.scene import TEST_PARSER, Scene
from sweeper.core.documents import suggest
from sweeper.core.errors import SweeperError, UsageError, first_line
from sweeper.core.incidents import Incident
from sweeper.detect.blocking import blocked_agents
from sweeper.detect.causes import absorb
from sweeper.detect.rules import RuleBook, find_rule_files
from sweeper.detect.runner import run_rules
from sweeper.detect.settings import check_settings, thresholds
from sweeper.model.build import link
from sweeper.model.engine import Engine, Row
from sweeper.recovery.review import Review
from sweeper.sources.parsing.catalog import Parser


@dataclass(frozen=True)
class CaseResult:
    rule: str
    name: str
    file: str
    line: int | None
    problems: tuple[str, ...]  # none if it passed


@dataclass(frozen=True)
class _Staged:
    case: RuleCase
    facts: Mapping[str, list[Row]]

    @property
    def sources(self) -> set[str]:
        return {row["source"] for row in self.facts["sources"]}

    @property
    def group(self) -> str:
        """Names the cases that may share a model with this one.

        Rows with no source, and agents known only by their directory, would reach into other cases.
        """
        case = self.case
        shared = any("source" not in row or row.get("working_dir") for rows in self.facts.values() for row in rows)
        return repr((case.now, case.live, case.config, shared and self.sources))


def find_test_files(own_folder: Path | None = None) -> dict[str, Path]:
    return find_rule_files(own_folder, SUFFIX)


def run_cases(
    cases: Sequence[RuleCase], book: RuleBook, parsers: Iterable[Parser], *, alone: bool = False
) -> list[CaseResult]:
    envelopes = [*parsers, TEST_PARSER]
    problems: dict[int, list[str]] = {}
    groups: dict[object, dict[int, _Staged]] = {}
    for number, case in enumerate(cases):
        try:
            staged = _stage(case, f"case{number}", book)
            groups.setdefault(number if alone else staged.group, {})[number] = staged
        except (UsageError, ValueError) as error:
            problems[number] = [str(error)]
    for group in groups.values():
        for number, found in zip(group, _judge(list(group.values()), book, envelopes), strict=True):
            again = found.doubtful and len(group) > 1
            problems[number] = (_judge([group[number]], book, envelopes)[0] if again else found).problems
    return [CaseResult(c.rule, c.name, str(c.path), c.line, tuple(problems[n])) for n, c in enumerate(cases)]


def _stage(case: RuleCase, source: str, book: RuleBook) -> _Staged:
    for rule in sorted(case.compared - book.rules.keys()):
        raise UsageError(book.broken.get(rule) or f"there is no rule {rule!r}; {suggest(rule, book.rules)}")
    check_settings(case.config, book)
    return _Staged(case, Scene(case, source).facts)


@dataclass(frozen=True)
class _Judged:
    problems: list[str]
    doubtful: bool  # the cases beside it may be the cause


def _judge(group: Sequence[_Staged], book: RuleBook, parsers: Sequence[Parser]) -> list[_Judged]:
    try:
        incidents, failed = _sweep(group, book, parsers)
    except (SweeperError, duckdb.Error) as error:
        return [_Judged([f"its rows cannot be loaded: {first_line(error)}"], True)] * len(group)
    judged = []
    for staged in group:
        case = staged.case
        compared = [incident for incident in incidents if incident.rule in case.compared]
        own = [incident for incident in compared if staged.sources.issuperset(incident.sources)]
        unplaced = any(not incident.sources for incident in compared)
        if errors := [failed[rule] for rule in sorted(case.compared) if rule in failed]:
            # Only a bad value depends on the rows. Any other fault would be the same alone.
            judged.append(_Judged(errors, not any(kind in errors[0] for kind in ("Binder", "Parser", "Catalog"))))
        else:
            problems = differences(case.expect, own)
            judged.append(_Judged(problems, bool(problems) or unplaced))
    return judged


def _sweep(
    group: Sequence[_Staged], book: RuleBook, parsers: Sequence[Parser]
) -> tuple[list[Incident], Mapping[str, str]]:
    first = group[0].case
    compared = {rule for staged in group for rule in staged.case.compared}
    rules = {
        name: rule
        for name, rule in book.rules.items()
        if name in compared or rule.header.blocks_sends or compared.intersection(rule.header.absorbs)
    }
    with closing(Engine(first.now, live=first.live)) as engine:
        for table in {table for staged in group for table in staged.facts}:
            engine.insert(f"facts.{table}", [row for staged in group for row in staged.facts.get(table, ())])
        link(engine, parsers, first.config.recovery.sender, thresholds(first.config, book))
        findings = run_rules(engine, RuleBook(rules, {}), first.config)
        incidents = [tracked.incident for tracked in absorb(findings.found, book)]
        blocked = blocked_agents((), incidents, book, {}, None)
        blind = {row["source"] for row in engine.rows("SELECT source FROM facts.problems")}
        return Review(engine, None, first.config, book).plan(incidents, blocked, blind).incidents, findings.failed
