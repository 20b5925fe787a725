"""Shows what a parser makes of a real folder, and what it leaves out."""

from dataclasses import dataclass

from sweeper.authoring.trial import Trial, try_source
from sweeper.authoring.unmatched import ReadFile, Shape, commonest
from sweeper.core.errors import SourceError
from sweeper.core.masking import Masker
from sweeper.core.times import Clock
from sweeper.model.build import PARSER_TABLES
from sweeper.sources.finding import Source
from sweeper.sources.parsing.spec import LogSpec, RecordsSpec


@dataclass(frozen=True)
class StreamSurvey:
    name: str
    lines: int
    matched: int
    events: dict[str, int]  # for a log, the lines that each pattern matched
    looked_at: int  # the newest lines, among which the unmatched ones were counted
    unmatched: tuple[Shape, ...]


@dataclass(frozen=True)
class Survey:
    kind: str | None
    path: str
    facts: dict[str, int]  # the rows that the parser gave, by table
    streams: tuple[StreamSurvey, ...]
    problems: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Surveyor:
    masker: Masker
    clock: Clock
    most_lines: int
    most_shapes: int

    def survey(self, source: Source) -> Survey:
        if source.problem or not source.parser:
            return Survey(
                source.kind, path=str(source.path), facts={}, streams=(), problems=(source.problem or "",), notes=()
            )
        with try_source(source, self.masker, self.clock) as trial:
            problems = [*trial.report.problems, *trial.parser_problems()]
            streams = []
            for name, spec in source.parser.spec.streams.items():
                try:
                    if isinstance(spec, LogSpec | RecordsSpec):
                        streams.append(self._stream(trial, name, spec))
                except SourceError as error:
                    problems.append(str(error))
            counts = {table: trial.engine.rows(f"SELECT count(*) AS n FROM facts.{table}") for table in PARSER_TABLES}
            facts = {table: rows[0]["n"] for table, rows in counts.items() if rows[0]["n"]}
        return Survey(
            source.kind,
            path=str(source.path),
            facts=facts,
            streams=tuple(streams),
            problems=(*dict.fromkeys(problems),),
            notes=trial.report.notes,
        )

    def _stream(self, trial: Trial, name: str, spec: LogSpec | RecordsSpec) -> StreamSurvey:
        is_log = isinstance(spec, LogSpec)
        sql = f"SELECT file, list(line) AS lines FROM raw_{name} WHERE {'true' if is_log else 'NOT bad'} GROUP BY file"
        matched = {row["file"]: set(row["lines"]) for row in trial.raw(name, spec, sql)}
        newest = "generation DESC" if is_log else "modified_at DESC, generation DESC"
        read = trial.engine.rows(f"FROM facts.files WHERE stream = ? AND lines > 0 ORDER BY {newest}", name)
        files = [ReadFile(row["path"], row["lines"], matched.get(row["path"], ())) for row in read]
        events = {}
        if isinstance(spec, LogSpec):
            seen = trial.raw(name, spec, f"SELECT event, count(*) AS n FROM raw_{name} GROUP BY event")
            events = dict.fromkeys(spec.lines, 0) | {row["event"]: row["n"] for row in seen}
        agents = [row["agent"] for row in trial.engine.rows("SELECT agent FROM facts.agents WHERE agent <> ''")]
        looked_at, shapes = commonest(spec, files, agents, self.masker, self.most_lines)
        lines, known = sum(file.lines for file in files), sum(len(file.matched) for file in files)
        return StreamSurvey(
            name, lines, matched=known, events=events, looked_at=looked_at, unmatched=tuple(shapes[: self.most_shapes])
        )
