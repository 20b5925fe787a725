"""Prints the answers of `sweeper parsers`."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from sweeper.authoring.parser_examples import ParserCheck
from sweeper.authoring.parser_list import ParserInForce
from sweeper.authoring.parser_survey import StreamSurvey, Survey
from sweeper.reporting.quantities import count
from sweeper.reporting.screen import RED, Screen


def print_parsers(parsers: Sequence[ParserInForce], console: Console) -> None:
    screen = Screen(console)
    for parser in parsers:
        screen.whole("", f"{parser.kind} ({parser.origin})")
        if parser.problem:
            screen.whole("  broken: ", parser.problem, RED)
            continue
        screen.wrapped("  ", parser.description)
        screen.wrapped("  known by: ", ", ".join(parser.recognise))
        for folder in dict.fromkeys(Path(file).parent for file in parser.files):
            screen.whole("  files in: ", str(folder))
    screen.show()


def print_checks(checks: Sequence[ParserCheck], surveys: Sequence[Survey], console: Console) -> None:
    screen = Screen(console)
    for check in checks:
        lead, style = ("FAIL  ", RED) if check.problems else ("ok    ", "green")
        tried = f": {count(check.examples, 'example')}, {count(check.steps, 'SQL file')}"
        screen.whole(lead, f"{check.kind}{tried if check.examples or check.steps else ''}", style)
        for problem in check.problems:
            screen.whole("      ", problem)
    for survey in surveys:
        screen.blank()
        screen.whole("In ", f"{survey.path} ({survey.kind or 'unknown'})", "bold")
        if survey.facts or survey.streams:
            screen.wrapped("  facts: ", ", ".join(f"{name} {n:,}" for name, n in survey.facts.items()) or "none")
        for stream in survey.streams:
            _stream(screen, stream)
        for note in survey.notes:
            screen.whole("  note: ", note)
        for problem in survey.problems:
            screen.whole("  error: ", problem, RED)
    screen.show()


def _stream(screen: Screen, stream: StreamSurvey) -> None:
    if not stream.lines:
        screen.whole("  ", f"{stream.name}: no lines")
        return
    used = f", by {sum(map(bool, stream.events.values()))} of {count(len(stream.events), 'pattern')}"
    screen.whole(
        "  ",
        f"{stream.name}: {stream.matched:,} of {count(stream.lines, 'line')} matched{used if stream.events else ''}",
    )
    if stream.unmatched:
        among = f", among the last {stream.looked_at:,}" if stream.looked_at < stream.lines else ""
        screen.whole("  ", f"The commonest that nothing matched{among}:")
        width = len(f"{stream.unmatched[0].count:,}")
        for shape in stream.unmatched:
            screen.whole(f"    {shape.count:>{width},}  ", shape.shape)
