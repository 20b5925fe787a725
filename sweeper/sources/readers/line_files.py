"""Reads what is new in a set of line files. A LineFormat says what the lines mean."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime

from sweeper.core.frames import pl
from sweeper.core.times import CLOCK_SLACK, naive
from sweeper.sources.readers.batches import Batch, Outcome, Problem, Reading
from sweeper.sources.readers.columns import PLACE, dtypes
from sweeper.sources.readers.cursors import FileCursor
from sweeper.sources.readers.file_reads import Share, Step, read_in_worker, read_share, to_read
from sweeper.sources.readers.follow import Follower, Job
from sweeper.sources.readers.gathering import Gathered, LineFormat, Origin
from sweeper.sources.readers.listing import Listed
from sweeper.sources.readers.worker import start_worker

BACKLOG = 64 << 20  # bytes to read, from which a worker repays its start
_SHARE_BYTES = 48 << 20
_TASKS_AHEAD = 3  # so that the worker has work while the sweep reads a share of its own


def read_line_files(
    line_format: LineFormat, files: list[Listed], cursors: list[FileCursor], reading: Reading
) -> Iterator[Outcome]:
    habits = line_format.habits
    jobs: list[Job] = []
    for step in Follower(files, cursors, line_format.fingerprint, habits).plan():
        if not isinstance(step, Job):
            yield step
        elif step.cursor.stat != step.file.stat:
            jobs.append(step)
        elif habits.rotates and reading.live and not step.file.archived:
            yield from _note_silence(step, reading)
    if not habits.rotates:  # old rows then share segments, which a window passes over
        jobs.sort(key=lambda job: job.file.stat[1])
    yield from _read_jobs(line_format, jobs, reading)


def _read_jobs(line_format: LineFormat, jobs: list[Job], reading: Reading) -> Iterator[Outcome]:
    total, done = sum(map(to_read, jobs)), 0
    if reading.may_start_worker and total >= BACKLOG:
        steps = _read_with_worker(line_format, jobs, reading)
    else:
        steps = read_share(line_format, _share(jobs, reading))
    known = {job.cursor.id: job.cursor.known_lines for job in jobs}
    for step in steps:
        if isinstance(step, Gathered):
            yield _batch(step, line_format, reading, known)
        elif isinstance(step, Problem):
            yield step
        else:
            done += step
            reading.progress(done, total)


def _read_with_worker(line_format: LineFormat, jobs: list[Job], reading: Reading) -> Iterator[Step]:
    """Shares out whole files. A log's generations must be stored in order, so the worker reads them all.

    The sweep makes the batches of both, and reads a share only when the worker has nothing for it.
    """
    waiting = deque([jobs] if line_format.habits.rotates else _split(jobs))
    with start_worker() as worker:
        while waiting or worker.tasks:
            while waiting and worker.tasks < min(_TASKS_AHEAD, len(waiting)):
                worker.submit(read_in_worker, type(line_format), line_format.spec, _share(waiting.popleft(), reading))
            if waiting and not worker.has_result():
                yield from read_share(line_format, _share(waiting.popleft(), reading))
            else:
                yield from worker.receive() or ()


def _split(jobs: list[Job]) -> list[list[Job]]:
    runs: list[list[Job]] = []
    size = _SHARE_BYTES
    for job in jobs:
        size += to_read(job)
        if size > _SHARE_BYTES or not runs:
            runs.append([])
            size = to_read(job)
        runs[-1].append(job)
    return runs


def _share(jobs: list[Job], reading: Reading) -> Share:
    return Share(jobs, reading.live, reading.listed_at or reading.clock(), stops_as_listed=bool(reading.listed_at))


def _note_silence(job: Job, reading: Reading) -> Iterator[Batch]:
    """Notes that a live log has not grown, which bounds the time of its next line."""
    if not job.cursor.unfinished:
        job.cursor.read_at = reading.listed_at or reading.clock()
        yield Batch(job.cursor)


def _batch(gathered: Gathered, line_format: LineFormat, reading: Reading, known: dict[int, int]) -> Batch:
    """Masks and dates the rows. `known` keeps each cursor's count of known lines, which a worker's copy lacks."""
    rows = None
    if any(fed.rows for _, fed in gathered.chunks):
        parsed, places = line_format.parse(gathered.taken, reading.masker), _places(gathered, reading)
        ids = places["file_id"].filter(parsed.known & places["provisional"].is_null())
        for file_id, lines in ids.value_counts().iter_rows():
            known[file_id] += lines
        rows = parsed.rows.hstack(places.drop("counts")).filter(parsed.kept & places["counts"])
    for cursor in gathered.cursors:
        cursor.known_lines = known[cursor.id]
    first, *others = gathered.cursors
    rows = None if rows is None or rows.is_empty() else rows
    return Batch(first, rows, gathered.bytes_read, gathered.lines_read, tuple(others))


def _places(gathered: Gathered, reading: Reading) -> pl.DataFrame:
    """Returns the columns of PLACE for each row, and whether it counts: half of a record does not."""
    now = reading.clock()
    places: list[tuple[object, ...]] = []
    place_of_row: list[int] = []
    for origin, fed in gathered.chunks:
        written = _written_between(origin, now) if reading.live else (None, None)
        place_of_row += [len(places)] * fed.rows
        places.append((origin.file_id, origin.provisional, naive(now), *written, not (origin.provisional and fed.bad)))
    return pl.DataFrame(places, dtypes({**PLACE, "counts": "bool"}), orient="row")[place_of_row]


def _written_between(origin: Origin, now: datetime) -> tuple[datetime | None, datetime]:
    size, mtime_ns, _ = origin.file.stat
    modified = datetime.fromtimestamp(mtime_ns / 1e9 + 1, UTC)
    if modified > now + CLOCK_SLACK:  # one of two clocks is wrong, and the later time is a bound by either
        before = modified
    else:
        before = min(modified, now) if origin.file.archived or origin.end <= size else now
    after = origin.read_at if origin.read_at and origin.read_at <= before else None
    return after and naive(after), naive(before)
