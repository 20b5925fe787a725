"""Runs the cases that lie beside the built-in rules. `-k RULE` picks one rule's."""

import pytest

from sweeper.authoring.cases import load_cases
from sweeper.authoring.rule_tests import find_test_files, run_cases
from sweeper.detect.rules import load_rules
from sweeper.sources.parsing.catalog import load_parsers

CASES = [case for path in find_test_files().values() for case in load_cases(path)]


@pytest.fixture(scope="module")
def results(request):
    chosen = [
        item.callspec.params["case"]
        for item in request.session.items
        if "results" in item.fixturenames and item.path == request.path
    ]
    return {(result.rule, result.line): result for result in run_cases(chosen, load_rules(), load_parsers().values())}


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.rule}: {case.name}")
def test_case(case, results):
    if problems := results[case.rule, case.line].problems:
        pytest.fail("\n".join([f"{case.path}:{case.line}", *problems]), pytrace=False)
