import os
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from sweeper.core.errors import StateError
from sweeper.store.faults import explained
from sweeper.store.heartbeat import write_heartbeat
from sweeper.store.state import edit_state, open_state, read_state
from tests.command import SAMPLE, sweeper

OPENERS = [open_state, edit_state, read_state]


def add(state, name):
    with state.transaction() as ledger:
        ledger.execute("INSERT INTO sources (name, kind, path) VALUES (?, 'codex', '/x')", (name,))


def names(state):
    return [name for (name,) in state.ledger.execute("SELECT name FROM sources ORDER BY 1")]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "it's a ?state#"
    with open_state(folder) as state:
        add(state, "first")
    write_heartbeat(folder, "birch", datetime(2026, 3, 4, tzinfo=UTC), 0)
    return folder


def test_a_new_state_is_private(folder):
    assert folder.stat().st_mode & 0o777 == 0o700
    assert (folder / "ledger.db").stat().st_mode & 0o777 == 0o600


def test_a_folder_that_holds_other_things_keeps_its_mode(tmp_path):
    (tmp_path / "notes").touch()
    tmp_path.chmod(0o755)
    with open_state(tmp_path):
        assert tmp_path.stat().st_mode & 0o777 == 0o755


def test_a_failed_transaction_leaves_nothing(folder):
    with open_state(folder) as state:
        with pytest.raises(KeyError), state.transaction() as ledger:
            ledger.execute("DELETE FROM sources")
            raise KeyError
        assert names(state) == ["first"]


def test_neither_a_query_nor_an_edit_waits_for_a_sweep(folder):
    with open_state(folder) as sweeping, read_state(folder) as reading:
        assert names(reading) == ["first"]
        with edit_state(folder) as editing:
            add(editing, "second")
        assert names(reading) == ["first"], "a query sees one moment"
        assert names(sweeping) == ["first", "second"]


def test_a_query_cannot_write(folder):
    with pytest.raises(StateError, match="readonly"), read_state(folder) as state:
        state.ledger.execute("DELETE FROM sources")


def test_a_copy_taken_in_mid_sweep_is_read_whole_and_left_untouched(folder, tmp_path):
    with open_state(folder) as state:
        add(state, "only in the log")
        copy = shutil.copytree(folder, tmp_path / "copy")
    before = contents(copy)
    with read_state(copy) as state:
        assert names(state) == ["first", "only in the log"]
        assert contents(copy) == before
    assert contents(copy) == before


@pytest.mark.parametrize("opener", [edit_state, read_state])
def test_only_a_sweep_creates_a_state(tmp_path, opener):
    with pytest.raises(StateError, match="holds no sweep yet"), opener(tmp_path / "typo"):
        pass
    assert not (tmp_path / "typo").exists()


@pytest.mark.parametrize("opener", OPENERS)
def test_a_newer_format_is_refused_and_left_as_it_is(folder, opener):
    with closing(sqlite3.connect(folder / "ledger.db")) as ledger:
        ledger.execute("PRAGMA user_version = 999")
    before = (folder / "ledger.db").read_bytes()
    with pytest.raises(StateError, match=r"newer sweeper \(format 999.*upgrade this one"), opener(folder):
        pass
    assert (folder / "ledger.db").read_bytes() == before


def test_another_programs_ledger_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as ledger:
        ledger.execute("CREATE TABLE accounts (name)")
    with pytest.raises(StateError, match="another program's"), open_state(tmp_path):
        pass


@pytest.mark.parametrize("opener", OPENERS)
def test_a_ledger_that_is_no_database_is_named(folder, opener):
    (folder / "ledger.db").write_bytes(b"not a database, and never was" * 99)
    with pytest.raises(StateError, match=r"ledger\.db: is damaged.*run sweeper pause"), opener(folder):
        pass


def test_a_damaged_record_of_sends_stops_a_sweep_before_it_begins(folder):
    with open_state(folder) as state:
        (page,) = state.ledger.execute("SELECT rootpage FROM sqlite_master WHERE name = 'actions'").fetchone()
        (size,) = state.ledger.execute("PRAGMA page_size").fetchone()
    with (folder / "ledger.db").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    with pytest.raises(StateError, match=r"is damaged.*nothing is re-sent"), open_state(folder):
        pass


@pytest.mark.parametrize("lose", [lambda path: path.unlink(), lambda path: path.write_bytes(b"")])
@pytest.mark.parametrize("opener", OPENERS)
def test_a_lost_ledger_is_not_replaced_in_silence(folder, lose, opener):
    (folder / "evidence" / "rows-1.parquet").touch()
    lose(folder / "ledger.db")
    with pytest.raises(StateError, match="missing or empty, though the folder holds evidence"), opener(folder):
        pass


def test_a_first_sweep_that_was_killed_at_once_leaves_a_usable_state(tmp_path):
    (tmp_path / "ledger.db").touch()
    with open_state(tmp_path) as state:
        assert names(state) == []


def test_a_full_ledger_says_so_and_keeps_what_it_had(folder):
    with pytest.raises(StateError, match=r"has no room left.*free some space"), open_state(folder) as state:
        state.ledger.execute("PRAGMA max_page_count = 1")
        add(state, "x" * 100_000)
    with open_state(folder) as state:
        assert names(state) == ["first"]


@pytest.mark.parametrize("name", ["file", "file/state"])
def test_a_file_in_the_way_is_named(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(StateError, match="a file is in the way"), open_state(tmp_path / name):
        pass


def test_a_question_does_not_take_a_lost_ledger_for_a_new_state(tmp_path):
    config = tmp_path / "sweeper.toml"
    config.write_text(f'state = "state"\n[[source]]\npath = "{SAMPLE / "claude"}"\n')
    (tmp_path / "state" / "evidence").mkdir(parents=True)
    (tmp_path / "state" / "evidence" / "rows-1.parquet").touch()
    run = sweeper("status", "--config", config)
    assert (run.status, "ledger.db: is damaged" in run.err) == (3, True)


def test_a_state_on_a_full_disk_is_read_with_no_new_file_in_it(folder, monkeypatch):
    usage = shutil.disk_usage(folder)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    before = contents(folder)
    with read_state(folder) as state:
        assert (names(state), contents(folder)) == (["first"], before)


def test_a_side_file_that_cannot_be_written_is_named_and_not_the_ledger(folder, monkeypatch):
    (folder / "ledger.db-shm").touch()
    monkeypatch.setattr(os, "access", lambda path, _: path.name != "ledger.db-shm")  # root may write anything
    read_only = sqlite3.connect(f"{(folder / 'ledger.db').as_uri()}?mode=ro", uri=True)
    with pytest.raises(StateError, match=r"ledger\.db-shm: the state cannot"), explained(folder), closing(read_only):
        read_only.execute("DELETE FROM sources")
