"""Reads what is new in a source into the state."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

from sweeper.core.clis import cli_named
from sweeper.core.frames import pl
from sweeper.core.result import SourceReport
from sweeper.sources.finding import Source
from sweeper.sources.parsing.spec import FilesSpec, LogSpec, RecordsSpec, StreamSpec, TableSpec
from sweeper.sources.readers.batches import Batch, Outcome, Problem, Reading
from sweeper.sources.readers.cursors import Cursor, FileCursor, TableCursor
from sweeper.sources.readers.json_lines import JsonLines
from sweeper.sources.readers.line_files import read_line_files
from sweeper.sources.readers.listing import Listed, list_files
from sweeper.sources.readers.losses import lost_content
from sweeper.sources.readers.small_files import read_small_files
from sweeper.sources.readers.sqlite_rows import read_tables
from sweeper.sources.readers.text_log import TextLog
from sweeper.sources.readers.worker import WorkerError
from sweeper.store.clock import note_time
from sweeper.store.evidence import SegmentWriter, Stream
from sweeper.store.repair import repair
from sweeper.store.state import State

_LONG_LOG = 32 << 20  # bytes still to read
_TRANSCRIPTS = "rows"  # a CLI's stream of them. Other files, such as a history or a journal, may be emptied on purpose.


@dataclass
class _Tally:
    counts: Counter[str] = field(default_factory=Counter)
    problems: dict[str, str] = field(default_factory=dict)  # one for each file, however many of its tables are affected
    cursors: list[Cursor] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def ingest(source: Source, state: State, reading: Reading) -> SourceReport:
    """Reads what is new in a source.

    A log is read only as far as it went when it was listed, so each write that it tells of is in the tables.
    """
    if source.problem or not source.parser:
        return SourceReport(source.name, source.kind, str(source.path), problems=(source.problem or "",))
    spec = source.parser.spec
    others = {name: stream for name, stream in spec.streams.items() if name not in spec.logs}
    listed_at = reading.clock()
    note_time(state, listed_at)
    logs = {name: list_files(reading.root, log.files, log.archives) for name, log in spec.logs.items()}

    def read_logs() -> _Tally:
        tally = _Tally()
        for name, log in spec.logs.items():
            stream = Stream(state, source.name, name)
            read = partial(_read_log, log, *logs[name])
            if not _store(stream, read, replace(reading, listed_at=listed_at), tally) and not log.optional:
                tally.notes.append(f"there is no {log.files[0]}, so what only that log shows is not seen")
        return tally

    def read_others(own: State, reading: Reading) -> _Tally:
        tally = _Tally()
        for name, other in others.items():
            cursors = _store(Stream(own, source.name, name), partial(_read, other), reading, tally)
            if cli_named(source.kind) and name == _TRANSCRIPTS:
                files = (cursor for cursor in cursors if isinstance(cursor, FileCursor))
                tally.problems |= {lost.path: lost.text for lost in lost_content(files, reading)}
        return tally

    def aside() -> _Tally:
        with state.again() as own:
            return read_others(own, replace(reading, progress=lambda *_: None))

    if sum(_unread(Stream(state, source.name, name), files) for name, (files, _) in logs.items()) < _LONG_LOG:
        return _report(source, read_logs(), read_others(state, reading))
    pl.DataFrame()  # two threads that import one library at once can each see half of it
    with ThreadPoolExecutor(1) as pool:  # much of a log's search needs no Python, so the two hardly slow each other
        rest = pool.submit(aside)
        return _report(source, read_logs(), rest.result())


def _unread(stream: Stream, files: list[Listed]) -> int:
    """Estimates how many bytes are still to read."""
    offsets = {cursor.path: cursor.offset for cursor in stream.cursors() if isinstance(cursor, FileCursor)}
    return sum(max(0, file.stat[0] - offsets.get(str(file.path), 0)) for file in files)


def _store(
    stream: Stream, read: Callable[[list[Cursor], Reading], Iterator[Outcome]], reading: Reading, tally: _Tally
) -> list[Cursor]:
    writer = SegmentWriter(stream, reading.clock())
    damage = repair(stream, reading.clock())
    cursors = stream.cursors()

    def outcomes() -> Iterator[Outcome]:
        yield from damage
        try:
            yield from read(cursors, reading)
        except WorkerError:  # as after a kill, reading goes on from what is committed
            writer.flush()
            yield from read(stream.cursors(), replace(reading, may_start_worker=False))

    for outcome in outcomes():
        if isinstance(outcome, Problem):
            tally.problems.setdefault(outcome.path, outcome.text)
            continue
        writer.add(outcome)
        if isinstance(outcome, Batch):
            rows = 0 if outcome.rows is None else outcome.rows.height
            tally.counts.update(bytes=outcome.bytes_read, lines=outcome.lines_read, rows=rows)
    writer.flush()
    cursors = stream.cursors() if writer.has_written else cursors
    tally.cursors += cursors
    return cursors


def _report(source: Source, logs: _Tally, others: _Tally) -> SourceReport:
    counts, cursors, problems = (
        logs.counts + others.counts,
        logs.cursors + others.cursors,
        logs.problems | others.problems,
    )
    databases = {cursor.path for cursor in cursors if isinstance(cursor, TableCursor)} - {str(source.path)}
    files = [cursor for cursor in cursors if isinstance(cursor, FileCursor) and cursor.present]
    return SourceReport(
        source.name,
        source.kind,
        str(source.path),
        files=len(files) + len(databases),
        bytes_read=counts["bytes"],
        lines_read=counts["lines"],
        rows_stored=counts["rows"],
        bad_lines=sum(file.bad_lines for file in files),
        problems=tuple(problems.values()),
        notes=(*logs.notes, *_bad_line_notes(files)),
    )


def _read(spec: StreamSpec, cursors: list[Cursor], reading: Reading) -> Iterator[Outcome]:
    keyed = [cursor for cursor in cursors if isinstance(cursor, TableCursor)]
    if isinstance(spec, TableSpec):
        yield from read_tables(spec, keyed, reading)
        return
    if isinstance(spec, FilesSpec):
        yield from read_small_files(spec, keyed, reading)
        return
    assert isinstance(spec, RecordsSpec)
    files, problems = list_files(reading.root, spec.files, exclude=spec.exclude)
    yield from problems
    yield from read_line_files(JsonLines(spec), files, [c for c in cursors if isinstance(c, FileCursor)], reading)


def _read_log(
    spec: LogSpec, files: list[Listed], problems: list[Problem], cursors: list[Cursor], reading: Reading
) -> Iterator[Outcome]:
    yield from problems
    followed = [cursor for cursor in cursors if isinstance(cursor, FileCursor)]
    live = [cursor.path for cursor in followed if not cursor.archived]
    if live and all(file.archived for file in files) and not problems and not spec.optional:
        yield Problem(live[-1], f"{live[-1]}: has vanished; check where the fleet now writes its log")
    yield from read_line_files(TextLog(spec), files, followed, reading)


def _bad_line_notes(files: list[FileCursor], most: int = 5) -> list[str]:
    damaged = [file for file in files if file.bad_lines]
    notes = [f"{f.path}: {f.bad_lines} unreadable, the last at line {f.last_bad_line}" for f in damaged[:most]]
    if len(damaged) > most:
        notes.append(f"and unreadable lines in {len(damaged) - most} more files")
    return notes
