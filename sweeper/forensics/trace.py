"""Traces the whole life of a message, a wake or a task, across store, log and transcript.

The fields are those of --json.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

import msgspec

from sweeper.core.errors import SourceError, UsageError
from sweeper.core.incidents import Incident, Item, Remedy, Severity, Status
from sweeper.forensics.agents import Named
from sweeper.forensics.citations import Citation
from sweeper.forensics.model import Model, own_sql
from sweeper.forensics.period import Period
from sweeper.forensics.raw_lines import LINE_TABLES, line_files, read_lines
from sweeper.forensics.verdicts import Key, Piece, Verdict, verdicts_on

_MOST_MENTIONS = 20
_AROUND_A_MENTION = 200  # characters


@dataclass(frozen=True)
class Step:
    step: str
    time: datetime | None  # None where only its bounds are known
    earliest: datetime | None
    latest: datetime | None
    text: str | None
    evidence: Citation | None


@dataclass(frozen=True)
class Concern:
    """An incident that lists the work."""

    id: str
    rule: str
    status: Status
    severity: Severity
    remedy: Remedy


@dataclass(frozen=True)
class Story(Piece):
    steps: tuple[Step, ...]
    verdict: Verdict
    incidents: tuple[Concern, ...]


@dataclass(frozen=True)
class Mention:
    host: str
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class Trace:
    text: str
    matched_by: str | None  # id or phrase
    matched: int  # more than there are stories, where a limit cut them
    stories: tuple[Story, ...]  # oldest first
    mentions: tuple[Mention, ...]  # the last raw lines that hold the text, looked for only if nothing matched
    gaps: tuple[str, ...]


@dataclass(frozen=True)
class Search:
    text: str
    phrase_only: bool = False
    agents: Sequence[Named] | None = None
    period: Period = Period()  # noqa: RUF009
    most: int = 100  # unfinished work first, and then the newest
    raw_lines: bool = True  # whether to search the sources' own files if nothing matches


def trace(model: Model, search: Search, zone: tzinfo = UTC) -> Trace:
    text = search.text.strip().encode(errors="replace").decode()
    if not model.rows("SELECT squash($text) <> '' AS said", text=text)[0]["said"]:
        raise UsageError("there is nothing to trace; give a few words of the message, or an id")
    model.engine.db.execute(own_sql("views.sql"))
    rows = model.rows(
        own_sql("find.sql"),
        text=text,
        phrase_only=search.phrase_only,
        agents=None if search.agents is None else [agent.key for agent in search.agents],
        most=search.most,
        **search.period.bounds,
    )
    if not rows:
        mentions, problems = _mentions(model, text) if search.raw_lines else ((), [])
        return Trace(
            text,
            matched_by=None,
            matched=0,
            stories=(),
            mentions=mentions,
            gaps=tuple(dict.fromkeys([*model.gaps(), *problems])),
        )
    pieces = sorted(msgspec.convert(rows, list[Piece]), key=lambda piece: (piece.time is None, piece.time, piece.id))
    verdicts, listed = verdicts_on(model, pieces, zone), _listings(model)
    steps: dict[Key, list[Step]] = defaultdict(list)
    for row in model.rows(own_sql("steps.sql")):
        steps[row["host"], row["id"]].append(msgspec.convert(row, Step))

    def story(piece: Piece) -> Story:
        key = (piece.host, piece.id)
        concerns = tuple(Concern(i.id, i.rule, i.status, i.severity, i.remedy) for i, _ in listed[key])
        return Story(**vars(piece), steps=tuple(steps[key]), verdict=verdicts[key], incidents=concerns)

    matched_by = "id" if rows[0]["by_id"] else "phrase"
    return Trace(
        text,
        matched_by,
        matched=rows[0]["matched"],
        stories=tuple(map(story, pieces)),
        mentions=(),
        gaps=tuple(model.gaps()),
    )


def _listings(model: Model) -> dict[Key, list[tuple[Incident, Item]]]:
    listed = defaultdict(list)
    for host in model.hosts:
        for incident in (entry.incident for entry in host.incidents if host.has_opened(entry.incident)):
            for item in incident.items:
                listed[host.name, item.id].append((incident, item))
    return listed


def _mentions(model: Model, text: str) -> tuple[tuple[Mention, ...], list[str]]:
    found: list[Mention] = []
    problems: list[str] = []
    for table in reversed(LINE_TABLES):
        files, closed = line_files(model, table)
        problems += closed
        for file in files:
            try:
                for lines in read_lines(file.path, file.host.masker, text):
                    for number, line in lines.tail(_MOST_MENTIONS).iter_rows():
                        start = max(0, line.lower().find(text.lower()) - _AROUND_A_MENTION)
                        around = line[start : start + len(text) + 2 * _AROUND_A_MENTION]
                        found.append(Mention(file.host.name, str(file.path), number, around))
                    del found[:-_MOST_MENTIONS]
            except SourceError as error:
                problems.append(str(error))
    return tuple(found), problems
