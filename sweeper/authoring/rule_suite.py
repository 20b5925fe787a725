"""Tests all the rules, or some. A broken rule or test file is one failure, and the others still run."""

from collections.abc import Collection
from dataclasses import dataclass

from sweeper.authoring.cases import RuleCase, load_cases
from sweeper.authoring.rule_list import describe_rules
from sweeper.authoring.rule_tests import CaseResult, find_test_files, run_cases
from sweeper.config import Config
from sweeper.core.errors import UsageError
from sweeper.detect.rules import RuleBook
from sweeper.sources.parsing.catalog import load_parsers


@dataclass(frozen=True)
class Suite:
    passed: bool
    cases: list[CaseResult]
    untested: list[str]  # rules that run, and have no cases


def run_suite(book: RuleBook, config: Config, only: Collection[str] = (), *, alone: bool = False) -> Suite:
    """Runs the rules' tests. The cases use each rule's defaults and their own settings, never the config's."""
    rules = [rule for rule in describe_rules(book, config) if not only or rule.id in only]
    results = [CaseResult(r.id, "the rule does not run", r.file, None, (r.problem,)) for r in rules if r.problem]
    broken = {result.rule for result in results}
    cases: list[RuleCase] = []
    for name, path in find_test_files(config.rules_path).items():
        try:
            if name not in broken and (not only or name in only):
                cases += load_cases(path)
        except UsageError as error:
            results.append(CaseResult(name, "its cases cannot be read", str(path), None, (str(error),)))
    parsers = load_parsers(config.parsers_path)
    results += run_cases(cases, book, parsers.values(), alone=alone)
    untested = [rule.id for rule in rules if not rule.tests and not rule.problem]
    return Suite(not any(result.problems for result in results), results, untested)
