"""Turns evidence into facts through each parser's SQL, and links the facts into the model."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial

import duckdb

from sweeper.core.errors import first_line
from sweeper.live.processes import ProcessTable, SystemProcesses
from sweeper.model.engine import SQL_FOLDER, Engine, Row, Window, builtin_sql, quoted, sql_time
from sweeper.model.expectations import Expectations
from sweeper.model.lanes import run_script, run_scripts
from sweeper.model.live.limits import record_limits
from sweeper.model.live.seats import record_seats
from sweeper.model.markers import follow_markers
from sweeper.model.probes import answer_questions, silent_daemons
from sweeper.model.raw import is_in_view, raw_views
from sweeper.model.scripts import Script
from sweeper.sources.finding import Source
from sweeper.sources.parsing.catalog import Parser
from sweeper.sources.parsing.spec import LogSpec, StreamSpec
from sweeper.sources.readers.cursors import RECENT_LINES, Cursor, FileCursor
from sweeper.store.clock import ClockHistory, clock_history
from sweeper.store.evidence import Stream, stored_rows
from sweeper.store.state import State

LARGE_ROWS = 50_000  # of evidence; below this, planning the SQL costs more than running it
_LONG_WINDOW = timedelta(days=3)
PARSER_TABLES = (
    "agents",
    "bridges",
    "claims",
    "daemons",
    "deliveries",
    "eras",
    "homes",
    "intakes",
    "jobs",
    "late_evidence",
    "log_events",
    "messages",
    "notes",
    "problems",
    "restarts",
    "session_owners",
    "sessions",
    "timetable",
    "turns",
    "waits",
    "wakes",
    "whole_files",
)


def is_large(state: State) -> bool:
    """Tells whether its model is worth a window and an archive."""
    return stored_rows(state) >= LARGE_ROWS


def load_facts(
    engine: Engine,
    state: State,
    sources: Sequence[Source],
    problems: Mapping[str, Iterable[str]],
    processes: ProcessTable | None = None,
) -> None:
    """Runs each source's parser.

    `problems` are the readers', by source. A parser that fails adds its own, and costs only its source.
    """
    if is_large(state) and (not engine.window or engine.now - engine.window.start > _LONG_WINDOW):
        engine.expect_much()
    rows = [{"source": s.name, "kind": s.kind, "path": str(s.path), "windowed": _is_windowed(s)} for s in sources]
    engine.insert("facts.sources", rows)
    parsed, scripts, files = [source for source in sources if source.parser], [], []
    clock = clock_history(state, engine.now) if engine.live else None
    if clock and clock.came_back_at:
        engine.db.execute(f"CREATE OR REPLACE MACRO came_back_at() AS {sql_time(clock.came_back_at)}")
    if clock and clock.believed < engine.now:
        engine.db.execute(f"CREATE OR REPLACE MACRO believed_now() AS {sql_time(clock.believed)}")
    for source in parsed:
        scripts.append(script := Script())
        window = engine.window if _is_windowed(source) else None
        files += _add_parser(script, state, source, window, clock, processes or SystemProcesses())
    engine.insert("facts.files", files)
    run_scripts(engine, scripts)
    troubles = [{"source": name, "problem": text} for name, texts in problems.items() for text in texts]
    for source, script in zip(parsed, scripts, strict=True):
        if error := script.fault:
            problem = f"{source.path}: its evidence cannot be understood ({first_line(error)}); mend the file named"
            troubles.append({"source": source.name, "problem": problem})
    engine.insert("facts.problems", troubles)
    follow_markers(engine, state)
    if engine.keeps_archive:
        engine.db.execute(builtin_sql("window/dates.sql"))
    if engine.live:
        engine.insert("facts.daemons", list(silent_daemons(sources)))
        # A CLI records its directory with symlinks resolved; a fleet records it as it was typed.
        typed = "SELECT working_dir FROM facts.agents UNION SELECT working_dir FROM facts.homes"
        folders = [row["working_dir"] for row in engine.rows(typed) if row["working_dir"]]
        engine.insert("facts.real_dirs", [{"working_dir": d, "real_dir": os.path.realpath(d)} for d in folders])


def link(
    engine: Engine,
    parsers: Iterable[Parser],
    own_name: str,
    thresholds: str,
    look_at_clis: Callable[[Engine], None] | None = None,
    seat_sessions: Callable[[Engine], None] = record_seats,
    expectations: Expectations | None = None,
) -> None:
    """Joins the facts up into the model. `thresholds` is a query that gives each agent's settings for judging work.

    Every parser's envelopes apply, since transcripts may be given without their fleet.
    """
    specs = [parser.spec for parser in parsers]
    engine.insert("facts.own_names", [{"name": own_name}])
    if expectations:
        expectations.name_agents(engine)
    for key in ("leaving_tools", "reading_tools", "own_prompts", "side_prompts", "listener_endings"):
        engine.insert(f"facts.{key}", [{"pattern": pattern} for spec in specs for pattern in getattr(spec, key)])
    script = Script()
    script.add_file(SQL_FOLDER / "dated_ahead.sql")
    script.add_file(SQL_FOLDER / "headers.sql")
    envelopes = [envelope for spec in specs for envelope in spec.envelopes.values()]
    for envelope in envelopes if engine.rows("SELECT 1 FROM facts.intakes LIMIT 1") else ():
        named = re.compile(envelope.header).groupindex
        groups = {name: named.get(name, 0) for name in ("sender", "recipient", "stamp", "ref")}
        where = {"header": envelope.header, "tool": envelope.tool, "containing": envelope.containing}
        script.add_sql(builtin_sql("envelope.sql"), where | groups | {"kind": envelope.kind})
    script.add_file(SQL_FOLDER / "claimants.sql")
    script.add_call(seat_sessions, reads=["claimed_sessions"], writes="seats")
    script.add_file(SQL_FOLDER / "owners.sql")
    if look_at_clis:
        script.add_call(look_at_clis, reads=["roster", "owned_sessions", "turns"], writes="presence")
    script.add_file(SQL_FOLDER / "turns.sql")
    script.add_call(record_limits, reads=["turns"], writes="limits")
    for step in ("deliveries", "markers", "primed", "messages", "wakes", "fixtures", "agents", "sources"):
        script.add_file(SQL_FOLDER / f"{step}.sql")
    script.add_file(SQL_FOLDER / "dead_agents.sql")
    if expectations:
        script.add_call(expectations.record, reads=["agents", "wakes", "messages", "turns"], writes="occurrences")
    script.add_sql(f"CREATE TABLE thresholds AS {thresholds}")
    for path in sorted((SQL_FOLDER / "work").glob("*.sql")):
        script.add_file(path)
    if engine.keeps_archive:
        script.add_file(SQL_FOLDER / "window" / "spans.sql")
    run_script(engine, script)


def _is_windowed(source: Source) -> bool:
    return bool(source.parser and source.parser.spec.windowed)


def _add_parser(
    script: Script,
    state: State,
    source: Source,
    window: Window | None,
    clock: ClockHistory | None,
    processes: ProcessTable,
) -> list[Row]:
    """Returns the source's rows of `facts.files`, which its views need."""
    assert source.parser
    files: list[Row] = []
    script.add_sql(f"CREATE MACRO view_start() AS {sql_time(window.start if window else None)}")
    for name, spec in source.parser.spec.streams.items():
        stream = Stream(state, source.name, name)
        cursors = stream.cursors()
        shown = [cursor for cursor in cursors if is_in_view(cursor, spec, window)]
        files += _files(stream, spec, cursors, {cursor.id for cursor in shown}, window)
        for sql in raw_views(stream, spec, shown, clock):
            script.add_sql(sql)
    script.add_sql(f"CREATE MACRO source_path() AS {quoted(str(source.path))}")
    for step in source.parser.steps:
        script.add_file(step)
        answer_questions(script, processes)
    script.end_with(partial(_collect, source.name))
    return files


def _collect(source: str, engine: Engine) -> None:
    """Adds a source's facts, all or none: half of them would look like lost work."""
    tables = sorted(engine.own_tables() & set(PARSER_TABLES))
    engine.db.begin()
    try:
        for table in tables:
            columns = "" if table == "late_evidence" else ", *"
            rows = f"SELECT {quoted(source)} AS source{columns} FROM {engine.schema}.{table}"
            engine.db.execute(f"INSERT INTO facts.{table} BY NAME {rows}")
    except duckdb.Error:
        engine.db.rollback()
        raise
    engine.db.commit()


def _files(
    stream: Stream, spec: StreamSpec, cursors: Sequence[Cursor], shown: set[int], window: Window | None
) -> Iterator[Row]:
    ranked = sorted(cursors, key=lambda cursor: cursor.rank if isinstance(cursor, FileCursor) else 0)
    generation = -1
    for cursor in ranked:
        row: Row = {"source": stream.source, "stream": stream.name, "file_id": cursor.id, "path": cursor.path}
        if isinstance(cursor, FileCursor):
            # A log's file keeps its number when older ones expire. Transcripts are too many for such numbers to fit.
            generation = max(generation + 1, int(cursor.rank) - 1 if isinstance(spec, LogSpec) else 0)
            row |= {
                "generation": generation,
                "in_view": cursor.id in shown,
                "in_full": not window or cursor.path in window.whole_files,
                "reads": cursor.reads,
                "present": cursor.present,
                "read_at": cursor.read_at,
                "modified_at": cursor.modified_at,
                "lines": cursor.trail.lines,
                "known_lines": cursor.known_lines,
                "bad_lines": cursor.bad_lines,
                "recent_lines": min(cursor.trail.lines, RECENT_LINES),
                "recent_bad_lines": len(cursor.recent_bad),
                "last_bad_line": cursor.last_bad_line,
            }
        yield row
