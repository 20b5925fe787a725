import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from sweeper.core.errors import SourceError
from sweeper.sources.readers import sqlite_open
from sweeper.sources.readers.sqlite_open import ChangedError, open_database
from tests.sources.readers.databases import Writer, fingerprint, insert
from tests.sources.readers.harness import EFFORT

JOURNALS = pytest.mark.parametrize("journal", ["WAL", "DELETE", "TRUNCATE", "PERSIST"])
_NOBODY = 65534


@pytest.fixture
def start(table):
    writers = []

    def start(journal, path=table.root / "fleet.db"):
        writers.append(Writer(path, journal))
        writers[-1].run(insert(1, 2))
        return writers[-1]

    yield start
    for writer in writers:
        if writer.process.returncode is None:
            writer.crash()


def read_without_a_trace(table):
    before = fingerprint(table.root)
    report = table.read()
    assert fingerprint(table.root) == before
    assert not list((table.state / "scratch").iterdir())
    return report


@JOURNALS
def test_beside_a_live_writer_it_sees_just_what_is_committed(table, start, journal):
    writer = start(journal)
    writer.run(f"BEGIN; {insert(3)}")
    assert not read_without_a_trace(table).problems
    assert table.column("id") == [1, 2]
    writer.run("COMMIT")
    read_without_a_trace(table)
    assert table.column("id") == [1, 2, 3]


@pytest.mark.parametrize("lost", [None, "fleet.db-shm"])
def test_a_wal_left_by_a_crash_is_read(table, start, lost):
    writer = start("WAL")
    writer.run(f"PRAGMA cache_size = 1; BEGIN; {insert(*range(3, 3000))}")
    writer.crash()
    if lost:
        (table.root / lost).unlink()
    assert not read_without_a_trace(table).problems
    assert table.column("id") == [1, 2]


def test_a_wal_database_with_no_side_files_gets_none(table, start):
    start("WAL").close()
    read_without_a_trace(table)
    assert (table.column("id"), list(fingerprint(table.root))) == ([1, 2], ["fleet.db"])


def test_a_writer_that_arrives_in_mid_read_is_noticed_and_keeps_its_wal(table, start):
    path = table.root / "fleet.db"
    start("WAL").close()
    with open_database(path) as database:
        script = f"import sqlite3; db = sqlite3.connect({str(path)!r}); db.executescript({insert(3)!r}); db.close()"
        subprocess.run([sys.executable, "-S", "-c", script], check=True)
        with pytest.raises(ChangedError):
            database.fetch("SELECT * FROM jobs")
    table.read()
    assert table.column("id") == [1, 2, 3]


def test_a_write_that_a_crash_left_half_done_is_not_read_or_rolled_back(table, start):
    writer = start("DELETE")
    writer.run(f"PRAGMA cache_size = 1; BEGIN; {insert(*range(3, 3000))}")
    writer.crash()
    assert "a crash left unfinished; start the fleet" in read_without_a_trace(table).problems[0]
    assert table.rows() == []


@pytest.mark.parametrize(
    ("journal", "lock"), [("DELETE", "BEGIN EXCLUSIVE"), ("WAL", f"PRAGMA locking_mode = EXCLUSIVE; {insert(3)}")]
)
def test_a_locked_database_is_named(table, start, journal, lock):
    start(journal).run(lock)
    locked = pytest.raises(SourceError, match=r"fleet\.db: stayed locked by another process")
    with locked, open_database(table.root / "fleet.db", patience=0.02) as database:
        database.fetch("SELECT * FROM jobs")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"<html>" + data, "is corrupt (file is not a database)"),
        (lambda data: data[:4096] + b"\xff" * 4096, "is corrupt (database disk image is malformed)"),
        (lambda data: data[:5000], "is corrupt"),
        (lambda data: b"", "has no table 'jobs'"),
    ],
)
@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_corrupt_database_is_named_and_left_alone(table, start, journal, damage, message):
    writer, path = start(journal), table.root / "fleet.db"
    writer.run(insert(*range(3, 900)))
    writer.close()
    path.write_bytes(damage(path.read_bytes()))
    (problem,) = read_without_a_trace(table).problems
    assert problem.startswith(f"{path}: {message}")


@contextmanager
def without_root():
    """Permissions do not bind root."""
    root = os.geteuid() == 0
    if root:
        os.seteuid(_NOBODY)
    try:
        yield
    finally:
        if root:
            os.seteuid(0)


@pytest.mark.parametrize("ending", ["running", "crash", "close"])
@pytest.mark.parametrize("journal", ["WAL", "TRUNCATE"])
def test_a_read_only_folder_will_do(start, journal, ending):
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        folder = Path(name)
        writer = start(journal, folder / "fleet.db")
        if ending != "running":
            getattr(writer, ending)()
        for path in (*folder.iterdir(), folder):
            path.chmod(0o555)
        with without_root(), open_database(folder / "fleet.db") as database:
            assert database.fetch("SELECT id FROM jobs") == [(1,), (2,)]


def test_a_database_that_may_not_be_read_is_named(table, start):
    start("WAL").close()
    (table.root / "fleet.db").chmod(0)
    with without_root(), pytest.raises(SourceError, match="Permission denied"), open_database(table.root / "fleet.db"):
        pass


_RESTLESS = """
import sqlite3, sys
for n in range(3, int(sys.argv[3])):
    db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=30)
    db.execute("PRAGMA synchronous = OFF")
    db.execute("PRAGMA journal_mode = " + sys.argv[2])
    db.execute("INSERT INTO jobs (id) VALUES (?)", [n])
    db.close()
    print(n, flush=True)
"""


@pytest.mark.parametrize("journal", ["WAL", "TRUNCATE"])
def test_a_writer_that_keeps_opening_and_closing_meets_no_error_and_is_never_missed(table, start, journal):
    start(journal).close()
    path, total = table.root / "fleet.db", 300 * EFFORT
    command = [sys.executable, "-S", "-c", _RESTLESS, path, journal, str(total)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        for committed in map(int, writer.stdout):
            try:
                with open_database(path, table.folder) as database:
                    ((count, newest),) = database.fetch("SELECT count(*), max(id) FROM jobs")
            except ChangedError:
                continue
            assert count == newest >= committed
    assert writer.returncode == 0
    table.read()
    assert table.column("id") == list(range(1, total))
    assert sqlite3.connect(path).execute("PRAGMA integrity_check").fetchall() == [("ok",)]


# A writer that has just opened a WAL database holds this byte of -shm, and has yet to build the index in it.
_STARTING = """
import fcntl, sqlite3, sys, time
shm = open(sys.argv[1] + "-shm", "r+b")
fcntl.lockf(shm, fcntl.LOCK_SH, 1, 128)
shm.write(bytes(32768))
shm.flush()
print(flush=True)
time.sleep(0.2)
database = sqlite3.connect(sys.argv[1])
database.execute("SELECT * FROM jobs").fetchall()
sys.stdin.read()
"""


def test_a_writer_that_is_still_starting_is_waited_for(table, start):
    start("WAL").crash()
    command = [sys.executable, "-S", "-c", _STARTING, table.root / "fleet.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        with open_database(table.root / "fleet.db", table.folder) as database:
            assert database.fetch("SELECT id FROM jobs") == [(1,), (2,)]


def test_a_copy_holds_what_was_checkpointed_just_before_the_lock_was_taken(table, start, monkeypatch):
    start("WAL").close()
    path, hold = table.root / "fleet.db", sqlite_open._hold_shared_lock

    def late(*arguments):
        subprocess.run([sys.executable, "-S", "-c", _RESTLESS, path, "WAL", "500"], check=True, capture_output=True)
        Path(f"{path}-wal").touch()  # the next writer has got this far
        hold(*arguments)

    monkeypatch.setattr(sqlite_open, "_hold_shared_lock", late)
    with open_database(path, table.folder) as database:
        assert database.fetch("SELECT count(*) FROM jobs") == [(499,)]
