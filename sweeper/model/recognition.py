"""Recognises each fleet under any name and in any folder, and catches up on what other states have sent to it."""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from sweeper.core.times import naive
from sweeper.model.engine import Engine
from sweeper.model.markers import follow_markers
from sweeper.sources.finding import Source, is_recognised
from sweeper.store.records import load_incidents
from sweeper.store.renaming import json_text, rename_source
from sweeper.store.shared_record import Entry, Fleet, RecordError, SharedRecord, read_record
from sweeper.store.sharing import NO_FLEET, adopt
from sweeper.store.state import State
from sweeper.store.sweeps import load_marks, load_sources, save_marks

_MOST_MARKS = 20
_MARKED_TEXT = 60  # characters
# A mark stands for one message, wake or session, and says nothing of the name or the folder of its source.
_WORK = """
    SELECT agent, sent_at AS "time", body AS text FROM facts.messages WHERE source = $1
    UNION ALL SELECT agent, fired_at, prompt FROM facts.wakes WHERE source = $1
    UNION ALL SELECT session_id, started_at, NULL FROM facts.sessions WHERE source = $1
"""
_MARK = f"""left(sha256(concat_ws(' ', agent, strftime("time", '%Y%m%d%H%M%S%f'), left(text, {_MARKED_TEXT}))), 16)"""


def recognise(engine: Engine, state: State, sources: Sequence[Source]) -> None:
    """Recognises each source's fleet.

    Call it between loading the facts and linking them. It writes nothing outside the state.
    """
    if not engine.live:  # a copy is evaluated by itself
        return
    readable = [source for source in sources if source.parser and not source.problem]
    for source in readable:
        _follow_move(engine, state, source, {other.name for other in sources})
    news: dict[str, list[Entry]] = {}
    # A record that is there but cannot be read is reported by whatever would send, which must write it first.
    with suppress(RecordError), read_record(state.record) as record:
        news = {source.name: _entries(engine, record, source) for source in readable}
        news[""] = _of_sessions(engine, record.entries(NO_FLEET))
    for name, entries in news.items():
        if entries:
            adopt(state, name, entries)
    follow_markers(engine, state)


def _follow_move(engine: Engine, state: State, source: Source, swept: Collection[str]) -> None:
    """Follows a source that has moved.

    A source that is new to the state, and holds the work of one that is no longer swept, is that one.
    """
    marks = load_marks(state)
    for name, kind, _ in () if marks.get(source.name) else load_sources(state):
        left = kind == source.kind and name not in swept
        if left and _holds_any(engine, source, marks[name].split() or _marks_of_incidents(state, name)):
            with state.transaction() as ledger:
                rename_source(ledger, name, source.name)
    sql = f'SELECT {_MARK} AS mark FROM (FROM ({_WORK}) ORDER BY "time" DESC, agent LIMIT {_MOST_MARKS}) ORDER BY mark'
    newest = " ".join(row["mark"] for row in engine.rows(sql, source.name))
    if newest and newest != marks.get(source.name):
        save_marks(state, source.name, newest)


def _marks_of_incidents(state: State, name: str) -> list[str]:
    """Derives marks from the incidents, for a source last swept into a state of format 1, which kept none."""
    items = (item for tracked in load_incidents(state) for item in tracked.incident.items)
    return [
        hashlib.sha256(f"{i.agent} {naive(i.time):%Y%m%d%H%M%S%f} {i.text[:_MARKED_TEXT]}".encode()).hexdigest()[:16]
        for i in items
        if i.time and i.id.startswith(f"{name}/")
    ]


def _entries(engine: Engine, record: SharedRecord, source: Source) -> list[Entry]:
    return [entry for fleet in record.fleets() if _is_same(engine, source, fleet) for entry in record.entries(fleet)]


def _is_same(engine: Engine, source: Source, fleet: Fleet) -> bool:
    """Tells whether a source is this fleet.

    A copy whose original is still in its place is another fleet, with agents of its own.
    """
    if fleet.kind != source.kind:
        return False
    if fleet.path == str(source.path):
        return True
    with suppress(OSError):
        if source.parser and is_recognised(source.parser, Path(fleet.path)):
            return source.path.samefile(fleet.path)
    return _holds_any(engine, source, fleet.marks.split())


def _holds_any(engine: Engine, source: Source, marks: Sequence[str]) -> bool:
    sql = f"SELECT 1 FROM ({_WORK}) WHERE list_contains($2, {_MARK}) LIMIT 1"
    return bool(marks and engine.rows(sql, source.name, list(marks)))


def _of_sessions(engine: Engine, entries: Sequence[Entry]) -> list[Entry]:
    """Picks the entries about agents with no fleet, whose ids are made of a directory or a session."""
    sql = "SELECT DISTINCT unnest([working_dir, session_id]) AS part FROM facts.sessions"
    parts = [json_text(row["part"]) for row in engine.rows(sql) if row["part"]] if entries else []
    return [entry for entry in entries if any(part in entry.body for part in parts)]
