"""Shows a source's evidence to its parser's SQL, as one `raw_<name>` view for each stream."""

import glob
from collections.abc import Mapping

import polars as pl

from sweeper.model.engine import Engine, quoted
from sweeper.parsing.spec import FilesSpec, LogSpec, RecordsSpec, StreamSpec, TableSpec
from sweeper.readers import json_lines, small_files, sqlite_rows, text_log
from sweeper.readers.batches import TIME
from sweeper.readers.cursors import TableCursor
from sweeper.store.evidence import Stream

_SQL_TYPES: dict[pl.DataType, str] = {
    pl.String(): "VARCHAR",
    pl.Int64(): "BIGINT",
    pl.Float64(): "DOUBLE",
    pl.Boolean(): "BOOLEAN",
    TIME: "TIMESTAMP",
}


def create_raw_views(engine: Engine, stream: Stream, spec: StreamSpec) -> None:
    if isinstance(spec, TableSpec):
        values = ", ".join(f'r."{name}"' for name in spec.key)
        locator = f"concat_ws(' ', {quoted(f'{spec.table} {spec.key[0]}')}, {values})"
        _version_views(engine, stream, spec.key, sqlite_rows.table_schema(spec), "f.path", locator)
        if not spec.changes and not any(isinstance(c, TableCursor) and c.repeats for c in stream.cursors()):
            # Each row has one version, so there is no need to sort them all to find the newest.
            rows = f"SELECT * EXCLUDE (gone), NULL::TIMESTAMP AS gone_at FROM raw_{stream.name}_history"
            engine.db.execute(f"CREATE OR REPLACE VIEW raw_{stream.name} AS {rows}")
    elif isinstance(spec, FilesSpec):
        _version_views(engine, stream, spec.key, small_files.FILES_SCHEMA, "f.path || '/' || r.name", "'whole file'")
    else:
        _line_view(engine, stream, spec)


def _stored(stream: Stream, schema: Mapping[str, pl.DataType]) -> str:
    """Every declared column, though a segment from an older parser may lack some, joined to its file."""
    nulls = ", ".join(f'NULL::{_SQL_TYPES[kind]} AS "{name}"' for name, kind in schema.items())
    rows = f"SELECT {nulls} WHERE false"
    if paths := [quoted(glob.escape(str(segment.path))) for segment in stream.segments()]:
        options = "union_by_name = true, hive_partitioning = false"
        rows += f" UNION ALL BY NAME FROM read_parquet([{', '.join(paths)}], {options})"
    files = f"FROM facts.files WHERE source = {quoted(stream.source)} AND stream = {quoted(stream.name)}"
    return f"({rows}) r JOIN ({files}) f USING (file_id)"


def _line_view(engine: Engine, stream: Stream, spec: LogSpec | RecordsSpec) -> None:
    schema = text_log.log_schema(spec) if isinstance(spec, LogSpec) else json_lines.records_schema(spec)
    hidden, position = "provisional", "(f.generation << 36) + r.line"
    if isinstance(spec, RecordsSpec):
        hidden += f", {json_lines.PART}"
        position = f"((f.generation << 28) + r.line) * {json_lines.MOST_PARTS} + r.{json_lines.PART}"
    engine.db.execute(f"""
        CREATE VIEW raw_{stream.name} AS
        SELECT r.* EXCLUDE ({hidden}), f.path AS file, f.present, f.read_at, {position} AS position,
               {{file: f.path, locator: 'line ' || r.line}} AS place
        FROM {_stored(stream, schema)}
        WHERE coalesce(r.provisional, f.reads) = f.reads
    """)


def _version_views(
    engine: Engine, stream: Stream, keys: tuple[str, ...], schema: Mapping[str, pl.DataType], file: str, locator: str
) -> None:
    key = ", ".join(f'"{name}"' for name in keys)
    engine.db.execute(f"""
        CREATE VIEW raw_{stream.name}_history AS
        SELECT r.*, {file} AS file, {{file: {file}, locator: {locator}}} AS place
        FROM {_stored(stream, schema)};
    """)
    # A deleted row keeps its last values, with the time at which it was found to be gone.
    engine.db.execute(f"""
        CREATE VIEW raw_{stream.name} AS
        SELECT * EXCLUDE (gone)
        FROM (
            SELECT *, lead(seen_at) OVER (PARTITION BY file_id, {key} ORDER BY version) AS gone_at
            FROM raw_{stream.name}_history
        )
        WHERE NOT gone
        QUALIFY version = max(version) OVER (PARTITION BY file_id, {key})
    """)
