"""Evidence, through each parser's SQL, to facts; and facts, joined up, to the model."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import duckdb

from sweeper.errors import first_line
from sweeper.live.processes import ProcessTable, SystemProcesses
from sweeper.model.engine import Engine, Row, builtin_sql, quoted
from sweeper.model.lanes import side_by_side
from sweeper.model.probes import answer_questions, silent_daemons
from sweeper.model.raw import create_raw_views
from sweeper.parsing.catalog import Parser
from sweeper.readers.cursors import RECENT_LINES, FileCursor
from sweeper.sources import Source
from sweeper.store.evidence import Stream
from sweeper.store.state import State

LARGE_ROWS = 50_000  # of evidence; below this, planning the SQL costs more than running it
PARSER_TABLES = (
    "agents",
    "bridges",
    "claims",
    "daemons",
    "deliveries",
    "eras",
    "intakes",
    "log_events",
    "messages",
    "notes",
    "problems",
    "restarts",
    "session_owners",
    "sessions",
    "turns",
    "waits",
    "wakes",
)


def is_large(state: State) -> bool:
    (rows,) = state.ledger.execute("SELECT total(rows) FROM segments WHERE retired_at IS NULL").fetchone()
    return bool(rows >= LARGE_ROWS)


def load_facts(
    engine: Engine,
    state: State,
    sources: Sequence[Source],
    problems: Mapping[str, Iterable[str]],
    processes: ProcessTable | None = None,
) -> None:
    """`problems` are the readers', by source. A parser that fails adds its own, and costs only its source."""
    if is_large(state):
        engine.use_threads()
    engine.insert("facts.sources", [{"source": s.name, "kind": s.kind, "path": str(s.path)} for s in sources])
    engine.insert("facts.files", [row for source in sources for row in _files(state, source)])
    troubles = [{"source": name, "problem": text} for name, texts in problems.items() for text in texts]
    parsings = [_Parsing(state, s, s.parser, processes or SystemProcesses()) for s in sources if s.parser]
    for parsing, error in zip(parsings, side_by_side(engine, parsings), strict=True):
        if error:
            source = parsing.source
            problem = f"{source.path}: its evidence cannot be understood ({first_line(error)}); mend the file named"
            troubles.append({"source": source.name, "problem": problem})
    engine.insert("facts.problems", troubles)
    if engine.live:
        engine.insert("facts.daemons", list(silent_daemons(sources)))
        # A CLI records its directory with symlinks resolved; a fleet records it as it was typed.
        folders = [
            row["working_dir"] for row in engine.rows("SELECT working_dir FROM facts.agents WHERE working_dir <> ''")
        ]
        engine.insert("facts.real_dirs", [{"working_dir": d, "real_dir": os.path.realpath(d)} for d in folders])


def link(
    engine: Engine, parsers: Iterable[Parser], own_name: str, look_at_clis: Callable[[], None] | None = None
) -> None:
    """Every parser's envelopes apply, since transcripts may be given without their fleet."""
    specs = [parser.spec for parser in parsers]
    engine.insert("facts.own_names", [{"name": own_name}])
    engine.insert("facts.leaving_tools", [{"pattern": tool} for spec in specs for tool in spec.leaving_tools])
    with engine.workspace():
        engine.run(builtin_sql("owners.sql"))
        if look_at_clis:  # it needs to know whose each session is
            look_at_clis()
        envelopes = [envelope for spec in specs for envelope in spec.envelopes.values()]
        for envelope in envelopes if engine.rows("FROM intakes LIMIT 1") else ():
            groups = {name: re.compile(envelope.header).groupindex.get(name, 0) for name in ("sender", "stamp", "ref")}
            values = {"header": envelope.header, "tool": envelope.tool, **groups}
            engine.retrying(partial(engine.db.execute, builtin_sql("envelope.sql"), values))
        for step in ("turns", "deliveries", "messages", "wakes", "fixtures", "agents", "sources"):
            engine.run(builtin_sql(f"{step}.sql"))


@dataclass(frozen=True)
class _Parsing:
    state: State
    source: Source
    parser: Parser
    processes: ProcessTable

    def prepare(self, engine: Engine, schema: str) -> None:
        for name, spec in self.parser.spec.streams.items():
            create_raw_views(engine, Stream(self.state, self.source.name, name), spec)
        engine.db.execute(f"CREATE MACRO source_path() AS {quoted(str(self.source.path))}")

    def run(self, engine: Engine, schema: str) -> None:
        for step in self.parser.steps:
            engine.run_file(step)
            answer_questions(engine, schema, self.processes)

    def collect(self, engine: Engine, schema: str) -> None:
        inserts = [
            f"INSERT INTO facts.{table} BY NAME SELECT {quoted(self.source.name)} AS source, * FROM {schema}.{table};"
            for table in sorted(engine.tables_in(schema) & set(PARSER_TABLES))
        ]
        engine.retrying(partial(_all_or_none, engine, "".join(inserts)))


def _all_or_none(engine: Engine, inserts: str) -> None:
    """Half of a source's facts would look like lost work."""
    engine.db.begin()
    try:
        engine.db.execute(inserts)
    except duckdb.Error:
        engine.db.rollback()
        raise
    engine.db.commit()


def _files(state: State, source: Source) -> Iterator[Row]:
    for name in source.parser.spec.streams if source.parser else ():
        cursors = Stream(state, source.name, name).cursors()
        cursors.sort(key=lambda cursor: cursor.rank if isinstance(cursor, FileCursor) else 0)
        for generation, cursor in enumerate(cursors):
            row: Row = {"source": source.name, "stream": name, "file_id": cursor.id, "path": cursor.path}
            if isinstance(cursor, FileCursor):
                row |= {
                    "generation": generation,
                    "reads": cursor.reads,
                    "present": cursor.present,
                    "read_at": cursor.read_at,
                    "modified_at": cursor.stat and datetime.fromtimestamp(cursor.stat[1] / 1e9, UTC),
                    "lines": cursor.trail.lines,
                    "known_lines": cursor.known_lines,
                    "bad_lines": cursor.bad_lines,
                    "recent_lines": min(cursor.trail.lines, RECENT_LINES),
                    "recent_bad_lines": len(cursor.recent_bad),
                    "last_bad_line": cursor.last_bad_line,
                }
            yield row
