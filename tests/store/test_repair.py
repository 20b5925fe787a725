import errno
import gzip
import json
import resource
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sweeper.core.errors import StateError
from tests.command import SAMPLE, SAMPLE_NOW, sweeper
from tests.sources.readers.databases import SCHEMA, insert
from tests.sources.readers.harness import LOG, RECORDS, TABLE, Watch, append, changed, jobs, records


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b""), flip_a_bit])
def test_a_lost_segment_is_reported_once_and_read_again_in_order(tmp_path, damage):
    watch = Watch(tmp_path, LOG)
    (watch.root / "api.log.1.gz").write_bytes(gzip.compress(jobs(1).encode()))
    watch.read()
    for number in (2, 3):
        append(watch.root / "api.log", jobs(number))
        watch.read()
    for segment in watch.stored()[1][:2]:
        damage(segment.path)
    assert "evidence was missing or damaged, and was read again" in watch.read().problems[-1]
    assert watch.jobs() == [1, 2, 3]
    assert not watch.read().problems


def test_other_files_are_not_read_again_and_no_half_of_a_deleted_one_remains(tmp_path):
    watch = Watch(tmp_path, RECORDS)
    for name, number in (("gone", 1), ("gone", 2), ("kept", 3)):
        append(watch.root / f"{name}.jsonl", records(number))
        watch.read()
    (watch.root / "gone.jsonl").unlink()
    watch.stored()[1][1].path.unlink()
    assert (watch.read().bytes_read, watch.column("n")) == (0, [3])


def test_a_deleted_row_does_not_come_back_when_the_note_of_its_deletion_is_lost(tmp_path):
    watch = Watch(tmp_path, changed(TABLE, changes=True))
    with closing(sqlite3.connect(watch.root / "fleet.db")) as database:
        for script in (SCHEMA + insert(1, 2), "DELETE FROM jobs WHERE id = 2"):
            database.executescript(script)
            watch.read()
    watch.stored()[1][1].path.unlink()
    watch.read()
    assert watch.current() == {1: "job 1"}


def test_a_write_that_fails_for_want_of_room_loses_nothing(tmp_path):
    watch = Watch(tmp_path, RECORDS)
    watch.read()
    (watch.root / "a.jsonl").write_text(records(*(n * 2654435761 % 2**32 for n in range(15_000))))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (64 << 10, limits[1]))
    try:
        with pytest.raises(StateError, match="File too large"):
            watch.read()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not watch.read().problems
    assert (len(watch.rows()), len(watch.parquet())) == (15_000, 1)


def test_deleting_the_evidence_folder_rebuilds_it_and_keeps_the_ledger(tmp_path):
    def sweep():
        run = sweeper(
            "sweep", SAMPLE / "PinkyBot", SAMPLE / "claude", "--state", tmp_path, "--now", SAMPLE_NOW, "--json"
        )
        return run.status, {i["rule"]: (i["id"], i["remedy"]["action"]) for i in json.loads(run.out)["incidents"]}

    status, before = sweep()
    assert (status, before["stalled_assignment"][1]) == (1, "resend")
    shutil.rmtree(tmp_path / "evidence")
    status, during = sweep()
    assert (status, during["stalled_assignment"][0]) == (3, before["stalled_assignment"][0])
    assert during["stalled_assignment"][1] != "resend"
    assert sweep() == (1, before)


def test_a_segment_on_a_bad_sector_is_read_again(tmp_path, monkeypatch):
    watch = Watch(tmp_path, RECORDS)
    append(watch.root / "a.jsonl", records(1, 2))
    watch.read()
    bad, read_bytes = watch.stored()[1][0].path, Path.read_bytes

    def failing(path):
        if path == bad:
            raise OSError(errno.EIO, "Input/output error")
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", failing)
    assert "was read again" in watch.read().problems[-1]
    assert (watch.read().problems, watch.column("n")) == ((), [1, 2])


@pytest.mark.parametrize("command", [("query", "FROM agents"), ("owed", "quill")])
def test_lost_evidence_is_named_once_by_its_own_folder(tmp_path, command):
    config = tmp_path / "sweeper.toml"
    sources = "".join(f'[[source]]\npath = "{path}"\n' for path in sorted(SAMPLE.iterdir()))
    config.write_text(f'state = "state"\n{sources}')
    sweeper("sweep", "--config", config)
    shutil.rmtree(tmp_path / "state" / "evidence")
    assert sweeper(*command, "--config", config).err.count(f"{tmp_path / 'state' / 'evidence'}:") == 1
