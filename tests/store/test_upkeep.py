import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from sweeper.store.clock import PROOF
from sweeper.store.state import open_state
from sweeper.store.upkeep import MERGE_AT, READER_GRACE, tidy
from tests.sources.readers.databases import SCHEMA, insert
from tests.sources.readers.harness import RECORDS, RETENTION, TABLE, Watch, append, changed, records

DAY = timedelta(days=1)


@pytest.fixture
def watch(tmp_path):
    return Watch(tmp_path, RECORDS)


def grow(watch, *numbers, name="a.jsonl", after=timedelta(minutes=1)):
    for number in numbers:
        append(watch.root / name, records(number))
        watch.read(after)


def sweep_daily(watch, length):
    with open_state(watch.state) as state:
        for _ in range(length // DAY):
            watch.now += DAY
            tidy(state, [watch.source], watch.now, RETENTION)


def test_small_segments_are_merged_and_their_files_outlast_a_running_query(watch):
    grow(watch, *range(MERGE_AT))
    assert (len(watch.stored()[1]), len(watch.parquet())) == (1, MERGE_AT + 1)
    watch.read(READER_GRACE * 2)
    assert (len(watch.parquet()), watch.column("n")) == (1, list(range(MERGE_AT)))


def test_a_merge_stays_within_a_day(watch):
    grow(watch, 1, 2)
    grow(watch, 3, 4, after=DAY)
    assert [segment.rows for segment in watch.stored()[1]] == [2, 1, 1]


def test_a_merge_drops_the_rows_of_a_rewritten_file(watch):
    grow(watch, 1, 2)
    (watch.root / "a.jsonl").write_text(records(7))
    watch.read()
    watch.read(DAY)
    assert [segment.rows for segment in watch.stored()[1]] == [1]


def test_old_evidence_expires_and_is_not_read_again(watch):
    grow(watch, 1)
    sweep_daily(watch, RETENTION - 2 * DAY)
    grow(watch, 2, after=DAY)
    assert watch.column("n") == [1, 2]
    sweep_daily(watch, 2 * DAY)
    watch.read()
    assert watch.column("n") == [2]


@pytest.mark.parametrize("error", [45 * DAY, -45 * DAY])
def test_sweeps_under_a_wrong_clock_neither_shorten_nor_lengthen_retention(watch, error):
    grow(watch, 1)
    sweep_daily(watch, 20 * DAY)
    grow(watch, 2, after=error)
    sweep_daily(watch, 3 * DAY)
    watch.read(-error)
    sweep_daily(watch, 6 * DAY)
    assert sorted(watch.column("n")) == [1, 2]
    sweep_daily(watch, 2 * DAY)
    assert watch.column("n") == [2]
    sweep_daily(watch, 24 * DAY)
    assert watch.column("n") == []


def test_after_45_days_off_old_evidence_expires_once_the_clock_has_held_for_a_week(watch):
    grow(watch, 1)
    grow(watch, 2, after=45 * DAY)
    sweep_daily(watch, PROOF - 2 * DAY)
    assert watch.column("n") == [1, 2]
    sweep_daily(watch, DAY)
    assert watch.column("n") == [2]


def test_records_that_later_ones_depend_on_do_not_expire(watch):
    watch.spec = changed(RECORDS, expires=False)
    grow(watch, 1, 2, after=2 * RETENTION)
    sweep_daily(watch, PROOF)
    assert watch.column("n") == [1, 2]


def test_a_deleted_file_is_forgotten_with_its_last_row(watch):
    grow(watch, 1)
    grow(watch, 2, name="b.jsonl")
    (watch.root / "a.jsonl").unlink()
    watch.read()
    assert len(watch.stored()[0]) == 2
    sweep_daily(watch, RETENTION + DAY)
    assert [cursor.path for cursor in watch.stored()[0]] == [str(watch.root / "b.jsonl")]


def test_a_source_that_is_no_longer_swept_expires_whole_and_can_come_back(watch):
    grow(watch, 1)
    for age, kept in ((DAY, [1]), (2 * RETENTION, [])):
        with open_state(watch.state) as state:
            for days in range(PROOF.days + 1):
                tidy(state, [], watch.now + age + days * DAY, RETENTION)
        assert watch.column("n") == kept
    watch.read(2 * RETENTION + PROOF)
    assert watch.column("n") == [1]


def test_a_row_s_newest_version_stays_for_as_long_as_the_row(tmp_path):
    watch = Watch(tmp_path, changed(TABLE, changes=True))
    with closing(sqlite3.connect(watch.root / "fleet.db")) as database:
        database.executescript(SCHEMA + insert(1, 2, 3))
        watch.read()
        database.executescript("DELETE FROM jobs WHERE id = 3")
        for number in range(MERGE_AT - 1):
            database.executescript(f"UPDATE jobs SET text = 'v{number}' WHERE id = 2")
            sweep_daily(watch, RETENTION * 0.6)
            watch.read()
    assert watch.column("text") == ["job 1", "v4", "v5", "v6"]


def test_litter_is_removed_and_other_files_are_not(watch):
    watch.read()
    for name in (f"rows-{'a' * 32}.parquet", "mine.parquet"):
        (watch.state / "evidence" / name).touch()
    (watch.state / "scratch" / "sweeper-copy").mkdir()
    watch.read()
    assert (watch.parquet(), list((watch.state / "scratch").iterdir())) == (["mine.parquet"], [])
