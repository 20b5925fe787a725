"""Prints the answers of `sweeper rules`."""

import json
from collections.abc import Sequence
from itertools import groupby

from rich.console import Console

from sweeper.authoring.rule_list import RuleInForce
from sweeper.authoring.rule_tests import CaseResult
from sweeper.reporting.quantities import count
from sweeper.reporting.screen import Screen

_RED, _GREEN = "bold red", "green"


def print_rules(rules: Sequence[RuleInForce], console: Console) -> None:
    screen = Screen(console)
    width = max(len(rule.id) for rule in rules)
    for rule in rules:
        state = "BROKEN" if rule.problem else str(rule.severity) if rule.enabled else "off"
        origin = "" if rule.origin == "built-in" else f"({rule.origin}) "
        screen.whole(f"{state:9}", rule.id.ljust(width) + "  " + origin, _RED if rule.problem else "")
        if rule.meaning:
            screen.wrapped(" " * 11, rule.meaning.partition(". ")[0].rstrip(".") + ".")
    for problem in filter(None, (rule.problem for rule in rules)):
        screen.whole("error: ", problem, _RED)
    screen.show()


def print_rule(rule: RuleInForce, console: Console) -> None:
    screen = Screen(console)

    def section(heading: str, paragraphs: Sequence[str], lead: str = "  ") -> None:
        if any(paragraphs):
            screen.blank()
            screen.whole(heading, style="bold")
            for paragraph in paragraphs:
                screen.wrapped(lead, paragraph)

    screen.whole("", f"{rule.id}: {rule.severity or 'broken'}, {rule.origin}{'' if rule.enabled else ', switched off'}")
    if rule.problem:
        screen.whole("error: ", rule.problem, _RED)
    section("What it means", [rule.meaning])
    section("Look-alikes", rule.look_alikes, "  - ")
    section("What to do", rule.advice.split("\n\n"))
    section("When it resolves", [rule.resolution])
    section("Takes in the incidents of", [", ".join(rule.absorbs)])
    if rule.settings:
        screen.blank()
        screen.whole("Settings", f", in [rules.{rule.id}] or [agents.NAME.rules.{rule.id}]", "bold")
    for setting in rule.settings:
        notes = [f"default {json.dumps(setting.default)}"] if setting.value != setting.default else []
        notes += [f"{json.dumps(value)} for {agent}" for agent, value in setting.agents.items()]
        aside = f"  ({'; '.join(notes)})" if notes else ""
        screen.whole("  ", f"{setting.name} = {json.dumps(setting.value)}{aside}")
        screen.wrapped("      ", setting.about)
    screen.blank()
    screen.whole("File:  ", rule.file, "bold")
    screen.whole("Tests: ", rule.tests or "none", "bold")
    screen.show()


def print_results(results: Sequence[CaseResult], untested: Sequence[str], console: Console) -> None:
    screen = Screen(console)
    for rule, group in groupby(sorted(results, key=lambda result: result.rule), key=lambda result: result.rule):
        cases = list(group)
        failed = [result for result in cases if result.problems]
        if not failed:
            screen.whole("ok    ", f"{rule}: {count(len(cases), 'case')}", _GREEN)
        for result in failed:
            screen.whole("FAIL  ", f"{rule}: {result.name}", _RED)
            if result.line:
                screen.whole("      ", f"{result.file}, line {result.line}")
            for problem in result.problems:
                screen.whole("      ", problem)
    for rule in untested:
        screen.whole("none  ", f"{rule}: it runs, and has no {rule}.test.toml", "yellow")
    failures = sum(bool(result.problems) for result in results)
    screen.blank()
    screen.whole("", f"{len(results) - failures:,} passed, {failures:,} failed")
    screen.show()
