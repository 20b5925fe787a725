"""Reads what is new in a source into the state."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from sweeper.parsing.spec import FilesSpec, LogSpec, RecordsSpec, StreamSpec, TableSpec
from sweeper.readers.batches import Batch, Outcome, Problem, Reading
from sweeper.readers.cursors import Cursor, FileCursor, TableCursor
from sweeper.readers.json_lines import JsonLines
from sweeper.readers.line_files import read_line_files
from sweeper.readers.listing import list_files
from sweeper.readers.small_files import read_small_files
from sweeper.readers.sqlite_rows import read_tables
from sweeper.readers.text_log import TextLog
from sweeper.result import SourceReport
from sweeper.sources import Source
from sweeper.store.evidence import SegmentWriter, Stream
from sweeper.store.repair import repair
from sweeper.store.state import State


def ingest(source: Source, state: State, reading: Reading) -> SourceReport:
    if source.problem or not source.parser:
        return SourceReport(source.name, source.kind, str(source.path), problems=(source.problem or "",))
    counts: Counter[str] = Counter()
    problems: dict[str, str] = {}  # one for each file, however many of its tables are affected
    cursors: list[Cursor] = []
    notes: list[str] = []
    for name, spec in source.parser.spec.streams.items():
        stream = Stream(state, source.name, name)
        writer = SegmentWriter(stream, reading.clock())
        damage = repair(stream, reading.clock())
        own = stream.cursors()
        for outcome in chain(damage, _read(spec, own, reading)):
            if isinstance(outcome, Problem):
                problems.setdefault(outcome.path, outcome.text)
                continue
            writer.add(outcome)
            if isinstance(outcome, Batch):
                rows = 0 if outcome.rows is None else outcome.rows.height
                counts.update(bytes=outcome.bytes_read, lines=outcome.lines_read, rows=rows)
        writer.flush()
        own = stream.cursors() if writer.has_written else own
        cursors += [] if isinstance(spec, FilesSpec) else own
        if isinstance(spec, LogSpec) and not own and not spec.optional:
            notes.append(f"there is no {spec.files[0]}, so what only that log shows is not seen")
    files = [cursor for cursor in cursors if isinstance(cursor, FileCursor) and cursor.present]
    return SourceReport(
        source.name,
        source.kind,
        str(source.path),
        files=len(files) + len({cursor.path for cursor in cursors if isinstance(cursor, TableCursor)}),
        bytes_read=counts["bytes"],
        lines_read=counts["lines"],
        rows_stored=counts["rows"],
        bad_lines=sum(file.bad_lines for file in files),
        problems=tuple(problems.values()),
        notes=(*notes, *_bad_line_notes(files)),
    )


def _read(spec: StreamSpec, cursors: list[Cursor], reading: Reading) -> Iterator[Outcome]:
    keyed = [cursor for cursor in cursors if isinstance(cursor, TableCursor)]
    if isinstance(spec, TableSpec):
        yield from read_tables(spec, keyed, reading)
        return
    if isinstance(spec, FilesSpec):
        yield from read_small_files(spec, keyed, reading)
        return
    followed = [cursor for cursor in cursors if isinstance(cursor, FileCursor)]
    if isinstance(spec, RecordsSpec):
        files, problems = list_files(reading.root, spec.files, exclude=spec.exclude)
        yield from problems
        yield from read_line_files(JsonLines(spec), files, followed, reading)
        return
    files, problems = list_files(reading.root, spec.files, spec.archives)
    yield from problems
    live = [cursor.path for cursor in followed if not cursor.archived]
    if live and all(file.archived for file in files) and not problems and not spec.optional:
        yield Problem(live[-1], f"{live[-1]}: has vanished; check where the fleet now writes its log")
    yield from read_line_files(TextLog(spec), files, followed, reading)


def _bad_line_notes(files: list[FileCursor], most: int = 5) -> list[str]:
    damaged = [file for file in files if file.bad_lines]
    notes = [f"{f.path}: {f.bad_lines} unreadable, the last at line {f.last_bad_line}" for f in damaged[:most]]
    return notes + [f"and unreadable lines in {len(damaged) - most} more files"] * (len(damaged) > most)
