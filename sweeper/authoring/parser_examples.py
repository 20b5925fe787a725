"""Checks a parser by itself: its examples go through the real reader, and then its SQL runs."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb
from msgspec import structs

from sweeper.authoring.trial import Trial, try_source
from sweeper.config import SourceConfig
from sweeper.core.errors import first_line
from sweeper.core.masking import Masker
from sweeper.core.times import Clock
from sweeper.sources.finding import Source
from sweeper.sources.parsing.catalog import Parser
from sweeper.sources.parsing.spec import EnvelopeSpec, LogSpec

_SQL_FAILED = "cannot be understood"


@dataclass(frozen=True)
class ParserCheck:
    kind: str
    examples: int
    steps: int
    problems: tuple[str, ...]


def check_parser(parser: Parser, clock: Clock) -> ParserCheck:
    spec = parser.spec
    logs = {name: structs.replace(log, files=(f"{name}.log",), archives=()) for name, log in spec.logs.items()}
    with tempfile.TemporaryDirectory(prefix="sweeper-") as folder:
        for name, log in logs.items():
            text = "".join(f"{line.example.partition(chr(10))[0]}\n" for line in log.lines.values())
            Path(folder, f"{name}.log").write_text(text, encoding="utf-8")
        on_examples = replace(parser, spec=structs.replace(spec, logs=logs))
        source = Source(parser.kind, Path(folder), on_examples, SourceConfig(path=folder))
        with try_source(source, Masker(), clock) as trial:
            # What else its SQL says of a folder that holds only examples, such as that a table is missing, is no fault.
            problems = [text.removeprefix(f"{folder}: ") for text in trial.parser_problems() if _SQL_FAILED in text]
            problems += [text for name, log in logs.items() for text in _misread(trial, name, log)]
            problems += [text for name, one in spec.envelopes.items() for text in _unusable(trial, name, one)]
    if not parser.steps:
        problems.append("it has no .sql file, so it says nothing of what it reads; add one beside parser.toml")
    examples = len(spec.envelopes) + sum(len(log.lines) for log in logs.values())
    return ParserCheck(parser.kind, examples, len(parser.steps), tuple(problems))


def _misread(trial: Trial, name: str, log: LogSpec) -> Iterator[str]:
    read_as = {row["line"]: row["event"] for row in trial.raw(name, log, f"SELECT line, event FROM raw_{name}")}
    for number, event in enumerate(log.lines, 1):
        if number not in read_as:
            yield f"the example of {event!r} is not matched once a leading timestamp is cut off and secrets are masked"
        elif read_as[number] != event:
            yield f"the example of {event!r} is taken by the earlier pattern {read_as[number]!r}; move it above that"


def _unusable(trial: Trial, name: str, envelope: EnvelopeSpec) -> Iterator[str]:
    """Yields the faults of an envelope's patterns.

    The model runs these with DuckDB's regular expressions, which lack some of Python's.
    """
    sql = "SELECT regexp_matches($1, $2) AS found, regexp_matches('', $3)"
    try:
        if not trial.engine.rows(sql, envelope.example, envelope.header, envelope.tool or "")[0]["found"]:
            yield f"the header of {name!r} does not match its example in DuckDB"
    except duckdb.Error as error:
        yield f"the envelope {name!r} has a regex that DuckDB cannot run ({first_line(error)})"
