"""Times whole processes, and a fleet writer's commits."""

import os
import sqlite3
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

_SAMPLE_EVERY = 0.1  # seconds


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    megabytes: float  # the peak, of all its processes together
    output: str
    parts: Mapping[str, float] = field(default_factory=dict)  # of a sweep, in seconds


def measure(command: Sequence[str | Path], home: Path) -> Run:
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
    began = time.perf_counter()
    with (
        subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process,
        _sampling_memory(psutil.Process(process.pid)) as samples,
    ):
        output = process.stdout.read().decode() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(map(str, command[:6]))} exited with {process.returncode}: {output[:2000]}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(wall, usage.ru_utime + usage.ru_stime, max([usage.ru_maxrss * unit, *samples]) / 1e6, output)


@contextmanager
def _sampling_memory(process: psutil.Process) -> Iterator[list[int]]:
    """Samples the resident bytes of a process and its children. The system only gives the peak of the largest."""
    samples: list[int] = []
    stop = threading.Event()

    def sample() -> None:
        while not stop.wait(_SAMPLE_EVERY):
            with suppress(psutil.Error):
                # Until it starts its own program, a child shares its parent's memory.
                children = [child for child in process.children(recursive=True) if child.cmdline() != process.cmdline()]
                samples.append(sum(each.memory_info().rss for each in (process, *children)))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        stop.set()
        sampler.join()


def median(runs: Sequence[Run]) -> Run:
    """The middle run by its time, or the faster of two, with the highest peak of memory."""
    middle = sorted(runs, key=lambda run: run.wall)[(len(runs) - 1) // 2]
    return replace(middle, megabytes=max(run.megabytes for run in runs))


def warm(paths: Iterable[Path]) -> None:
    """Brings files into the page cache, which some hosts empty within a minute."""
    for path in paths:
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


@dataclass
class Commits:
    seconds: list[float] = field(default_factory=list)
    errors: int = 0

    @property
    def p99_ms(self) -> float:
        return statistics.quantiles(self.seconds, n=100, method="inclusive")[98] * 1000

    @property
    def worst_ms(self) -> float:
        return max(self.seconds) * 1000


@contextmanager
def committing(databases: Sequence[Path]) -> Iterator[Commits]:
    """Commits a row to each, 50 times a second. It does not wait for the disk, so what it waits for is locks."""
    commits, stop = Commits(), threading.Event()

    def write(path: Path) -> None:
        with closing(sqlite3.connect(path, isolation_level=None, timeout=5)) as database:
            database.executescript("PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS pulse (at REAL)")
            while not stop.wait(0.02):
                began = time.perf_counter()
                try:
                    database.execute("INSERT INTO pulse VALUES (?)", (began,))
                except sqlite3.Error:
                    commits.errors += 1
                commits.seconds.append(time.perf_counter() - began)

    writers = [threading.Thread(target=write, args=(path,)) for path in databases]
    for writer in writers:
        writer.start()
    try:
        yield commits
    finally:
        stop.set()
        for writer in writers:
            writer.join()
