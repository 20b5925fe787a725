"""Shows a source's evidence to its parser's SQL, as one `raw_<name>` view for each stream."""

import json
from collections.abc import Mapping, Sequence

from sweeper.core.times import CLOCK_SLACK, naive
from sweeper.model.engine import Window, quoted, read_parquet, sql_time
from sweeper.sources.parsing.spec import FilesSpec, LogSpec, RecordsSpec, StreamSpec, TableSpec
from sweeper.sources.readers.columns import MOST_PARTS, PART, Kind, columns_of
from sweeper.sources.readers.cursors import Cursor, FileCursor, TableCursor
from sweeper.store.clock import ClockHistory
from sweeper.store.evidence import Segment, Stream

_SQL_TYPES: dict[Kind, str] = {
    "text": "VARCHAR",
    "json": "VARCHAR",
    "int": "BIGINT",
    "float": "DOUBLE",
    "bool": "BOOLEAN",
    "time": "TIMESTAMP",
}


def is_in_view(cursor: Cursor, spec: StreamSpec, window: Window | None) -> bool:
    """Tells whether a parser is shown the file. A window leaves out files of records that have not changed in it."""
    if not (window and isinstance(cursor, FileCursor) and isinstance(spec, RecordsSpec) and spec.expires):
        return True
    read_since = not cursor.read_at or cursor.read_at > window.archived_at
    return read_since or (cursor.modified_at or window.start) >= window.start or cursor.path in window.whole_files


def raw_views(
    stream: Stream, spec: StreamSpec, cursors: Sequence[Cursor], clock: ClockHistory | None = None
) -> list[str]:
    """Gives the statements that create the views, of the files that `cursors` name. `clock` is a live sweep's."""
    shown = {cursor.id for cursor in cursors}
    segments = [segment for segment in stream.segments() if segment.file_ids & shown]
    gaps = [gap for c in cursors if isinstance(c, FileCursor) for gap in _gaps(c, spec)]
    rows = _stored(segments, columns_of(spec), gaps)
    if clock and (bounds := _true_bounds(columns_of(spec), clock)):
        rows = f"(SELECT * REPLACE ({', '.join(bounds)}) FROM {rows}) r"
    if isinstance(spec, LogSpec | RecordsSpec):
        return [_line_view(stream, spec, rows)]
    return _version_views(stream.name, spec, rows, [c for c in cursors if isinstance(c, TableCursor)])


def _true_bounds(columns: Mapping[str, Kind], clock: ClockHistory) -> list[str]:
    """Replaces the times that a reader took from a wrong clock with bounds that hold. What is stored stays as it is."""
    future, back_at = sql_time(clock.now + CLOCK_SLACK), clock.came_back_at
    wrong = [(f"> {future}", back_at)] if back_at else []
    for spell, over_by in clock.spells_behind():
        first, last = sql_time(spell.first - CLOCK_SLACK), sql_time(spell.last + CLOCK_SLACK)
        wrong.append((f"BETWEEN {first} AND {last}", over_by))
    bounds = []
    for name in columns.keys() & {"seen_at", "written_before"} if wrong else ():
        cases = " ".join(f"WHEN {name} {test} THEN {sql_time(bound)}" for test, bound in wrong)
        bounds.append(f"CASE {cases} ELSE {name} END AS {name}")
    if back_at and "written_after" in columns:
        bounds.append(f"CASE WHEN written_after <= {future} THEN written_after END AS written_after")
    return bounds


def _gaps(cursor: FileCursor, spec: StreamSpec) -> list[dict[str, object]]:
    """Makes a bad row for each place at which a file of records was cut short.

    It comes last in the line before the cut.
    """
    if not isinstance(spec, RecordsSpec):
        return []
    lines = {cursor.cut_at, cursor.trail.lines if cursor.torn else None} - {None}
    written_before = cursor.modified_at and naive(cursor.modified_at)
    row = {**cursor.sticky, "file_id": cursor.id, "bad": True, PART: MOST_PARTS - 1}
    return [row | {"line": line, "written_before": written_before} for line in lines]


def _stored(segments: Sequence[Segment], columns: Mapping[str, Kind], gaps: Sequence[Mapping[str, object]]) -> str:
    """Returns SQL for every declared column, though a segment from an older parser may lack some."""
    nulls = ", ".join(f'NULL::{_SQL_TYPES[kind]} AS "{name}"' for name, kind in columns.items())
    rows = f"SELECT {nulls} WHERE false"
    if segments:
        rows += f" UNION ALL BY NAME FROM {read_parquet(segment.path for segment in segments)}"
    if gaps:
        shape = json.dumps([{name: _SQL_TYPES[kind] for name, kind in columns.items()}])
        found = f"unnest(from_json({quoted(json.dumps(gaps, default=str))}, {quoted(shape)}), recursive := true)"
        # A copy's mtimes say nothing.
        timed = "* REPLACE (CASE WHEN is_live() THEN written_before END AS written_before)"
        rows += f" UNION ALL BY NAME SELECT {timed} FROM (SELECT {found})"
    return f"({rows}) r"


def _line_view(stream: Stream, spec: LogSpec | RecordsSpec, rows: str) -> str:
    hidden, position = "provisional", "(f.generation << 36) + r.line"
    if isinstance(spec, RecordsSpec):
        # Older segments have no parts. There a stump comes before the record that was written over it.
        part = f"coalesce(r.{PART}, (NOT r.bad)::INT)"
        hidden, position = f"provisional, {PART}", f"((f.generation << 28) + r.line) * {MOST_PARTS} + {part}"
    files = f"FROM facts.files WHERE source = {quoted(stream.source)} AND stream = {quoted(stream.name)} AND in_view"
    return f"""
        CREATE VIEW raw_{stream.name} AS
        SELECT r.* EXCLUDE ({hidden}), f.path AS file, f.present, f.read_at, f.in_full, {position} AS position,
               {{file: f.path, locator: 'line ' || r.line}} AS place
        FROM {rows} JOIN ({files}) f USING (file_id)
        WHERE coalesce(r.provisional, f.reads) = f.reads
    """


def _version_views(name: str, spec: TableSpec | FilesSpec, rows: str, cursors: Sequence[TableCursor]) -> list[str]:
    key = ", ".join(f'"{column}"' for column in spec.key)
    # A stream has few databases, and a join with them would cost each statement more to plan than to run.
    paths = "".join(f"WHEN {cursor.id} THEN {quoted(cursor.path)} " for cursor in cursors)
    file, locator = f"CASE file_id {paths}END" if cursors else "''", "'whole file'"
    if isinstance(spec, TableSpec):
        locator = f"concat_ws(' ', {quoted(f'{spec.table} {spec.key[0]}')}, {key})"
    else:
        file += " || '/' || name"
    history = f"""
        CREATE VIEW raw_{name}_history AS
        SELECT *, {file} AS file, {{file: {file}, locator: {locator}}} AS place
        FROM {rows} WHERE file_id IN ({", ".join(str(cursor.id) for cursor in cursors) or "NULL"})
    """
    if all(c.version == len(c.rows) if spec.changes else not c.repeats for c in cursors):  # one version of each row
        newest = f"SELECT * EXCLUDE (gone), NULL::TIMESTAMP AS gone_at FROM raw_{name}_history"
    else:
        # A deleted row keeps its last values, with the time at which it was found to be gone.
        newest = f"""
            SELECT h.* EXCLUDE (gone), gone_at FROM raw_{name}_history h JOIN (
                SELECT file_id, max(version) FILTER (NOT gone) AS version,
                       arg_max_null(CASE WHEN gone THEN seen_at END, version) AS gone_at
                FROM raw_{name}_history GROUP BY file_id, {key}
            ) USING (file_id, version)
        """
    return [history, f"CREATE VIEW raw_{name} AS {newest}"]
