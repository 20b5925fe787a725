"""A backlog that is read on two cores gives the evidence of a read on one."""

import gzip
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from sweeper.sources.readers import line_files
from sweeper.sources.readers.worker import Worker
from sweeper.store.lock import sweep_lock
from tests.sources.readers.harness import LOG, RECORDS, TOKEN, Watch, append, jobs, records


def write_log(root):
    for day in range(3):
        (root / f"api.log.2030-01-0{day}.gz").write_bytes(gzip.compress(jobs(*range(day * 9, day * 9 + 9)).encode()))
    (root / "api.log.2030-01-04.gz").write_bytes(gzip.compress(jobs(27).encode())[:-9])
    # More rows than one batch takes
    lines = jobs(*range(30, 24_000)) + "x" * (2 << 20) + f"\n\0\0job 1 failed: {TOKEN}\n" + jobs(2) + "job 3 do"
    (root / "api.log").write_text(lines)


def write_transcripts(root):
    ends = ["", '{"n": 7', '{"n": 7}', "not json\n" + records(8), f'{{"text": "{TOKEN}"}}\n', "\0\0" + records(9)]
    for number, end in enumerate(ends * 2):
        (root / f"s{number}.jsonl").write_text(f'{{"cwd": "/{number}"}}\n' + records(*range(number * 3)) + end)
    (root / "packed.jsonl.gz").write_bytes(gzip.compress(records(1, 2).encode()))
    (root / "wide.jsonl").write_text(records(1), encoding="utf-16")
    (root / "empty.jsonl").touch()


BACKLOGS = pytest.mark.parametrize(
    ("spec", "write"), [(LOG, write_log), (RECORDS, write_transcripts)], ids=["log", "json"]
)


@pytest.fixture
def workers(monkeypatch):
    started, popen = [], subprocess.Popen

    def start(*arguments, **named):
        started.append(popen(*arguments, **named))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", start)
    return started


def read_as_backlog(watch, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(line_files, "BACKLOG", 1)
        patch.setattr(line_files, "_SHARE_BYTES", 500)
        return watch.read()


def content(watch):
    """Leaves out the files' ids, which are given out anew to those that were not yet stored."""
    rows = [{name: row[name] for name in row if name != "file_id" and row[name] is not None} for row in watch.rows()]
    return rows if watch.spec is LOG else sorted(rows, key=lambda row: (row["file"], row["line"]))


def assert_same(one, report_of_one, two, report_of_two):
    assert sorted(report_of_one.problems) == sorted(report_of_two.problems)
    assert (report_of_one.bad_lines, report_of_one.notes) == (report_of_two.bad_lines, report_of_two.notes)
    assert one.stored()[0] == two.stored()[0]
    assert one.rows() == two.rows()


@BACKLOGS
def test_two_cores_store_the_rows_and_cursors_that_one_does(tmp_path, monkeypatch, workers, spec, write):
    one, two = Watch(tmp_path, spec, state="one"), Watch(tmp_path, spec, state="two")
    write(one.root)
    for sweeps in (1, 2):
        alone = one.read()
        assert len(workers) == sweeps - 1  # a small read starts none
        shared = read_as_backlog(two, monkeypatch)
        assert [worker.returncode for worker in workers] == [-signal.SIGKILL] * sweeps  # it did not end by itself
        assert (alone.problems != (), alone.bad_lines > 0, alone.rows_stored) == (True, True, shared.rows_stored)
        assert_same(one, alone, two, shared)
        for path in [*one.root.glob("*.log"), *one.root.glob("s*.jsonl")]:
            append(path, "ne\n" + jobs(4) if spec is LOG else "}\n" + records(4))
    assert TOKEN not in two.all_text()


@BACKLOGS
def test_the_sweep_reads_on_alone_if_its_worker_dies(tmp_path, monkeypatch, workers, spec, write):
    one, two = Watch(tmp_path, spec, state="one"), Watch(tmp_path, spec, state="two")
    write(one.root)
    receive, received = Worker.receive, []

    def receive_one_result(worker):
        if received:
            workers[0].kill()
            workers[0].wait()
            while True:
                receive(worker)  # what was on its way is lost too
        received.append(receive(worker))
        return received[0]

    monkeypatch.setattr(Worker, "receive", receive_one_result)
    alone, shared = one.read(), read_as_backlog(two, monkeypatch)
    assert (alone.rows_stored, alone.bad_lines, len(workers)) == (shared.rows_stored, shared.bad_lines, 1)
    assert content(one) == content(two)


def test_the_sweep_reads_alone_if_no_worker_can_start(transcripts, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(transcripts.root / "missing"))
    append(transcripts.root / "a.jsonl", records(1, 2))
    assert (read_as_backlog(transcripts, monkeypatch).problems, transcripts.column("n")) == ((), [1, 2])


_SWEEP = """
import sys, time
from pathlib import Path
from sweeper.sources.readers.worker import start_worker
from sweeper.store.lock import sweep_lock

with sweep_lock(Path(sys.argv[1]), 0), start_worker() as worker:
    worker.submit(map, time.sleep, [])
    worker.submit(map, time.sleep, [600])
    print(worker.receive(), flush=True)
    sys.stdin.read()
"""


def test_a_busy_worker_ends_with_a_killed_sweep_and_never_holds_its_lock(tmp_path):
    command, pipe = [sys.executable, "-c", _SWEEP, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=Path(__file__).parents[3]) as sweep:
        assert sweep.stdout.readline() == b"None\n"
        (worker,) = psutil.Process(sweep.pid).children()
        assert worker.cmdline()[1:] == ["-P", "-m", "sweeper.sources.readers.worker"]
        worker.suspend()
        os.kill(sweep.pid, signal.SIGKILL)
    try:
        with sweep_lock(tmp_path, patience=0):
            pass
    finally:
        worker.resume()
    # Where nothing reaps an orphan, it stays as a zombie.
    for _ in range(600):
        if not psutil.wait_procs([worker], timeout=0.05)[1] or worker.status() == psutil.STATUS_ZOMBIE:
            return
    worker.kill()
    pytest.fail("the worker outlived the sweep")
