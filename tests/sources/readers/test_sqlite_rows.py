import random
import sqlite3
from contextlib import closing
from itertools import count

import pytest

from sweeper.sources.readers import sqlite_rows
from sweeper.sources.readers.originals import read_original
from tests.sources.readers.databases import SCHEMA, insert
from tests.sources.readers.harness import EFFORT, RECORDS, TABLE, TOKEN, Watch, changed

CHANGING = changed(TABLE, changes=True)


@pytest.fixture
def sql(table):
    def run(script):
        with closing(sqlite3.connect(table.root / "fleet.db")) as database:
            database.executescript(f"PRAGMA synchronous = OFF; {script}")

    run(SCHEMA + insert(1, 2, 3))
    return run


@pytest.mark.parametrize("spec", [TABLE, CHANGING])
def test_reads_only_new_rows_and_then_nothing(table, sql, spec):
    table.spec = spec
    table.read()
    sql(insert(4))
    assert table.read().rows_stored == 1
    before = table.parquet()
    assert (table.read().rows_stored, table.parquet(), table.column("id")) == (0, before, [1, 2, 3, 4])


def test_only_named_columns_are_stored_and_their_secrets_are_masked(table, sql):
    sql(f"UPDATE jobs SET text = 'use {TOKEN}' WHERE id = 1")
    table.read()
    assert table.current()[1] == "use [masked]"
    assert "never read" not in table.all_text()
    assert read_original(TABLE, table.root / "fleet.db", "1", "text", None) == f"use {TOKEN}"


def test_a_changing_table_keeps_each_version_and_notes_a_deletion(table, sql):
    table.spec = CHANGING
    table.read()
    sql("UPDATE jobs SET text = 'new' WHERE id = 1; DELETE FROM jobs WHERE id = 2")
    table.read()
    assert [(row["id"], row["text"], row["gone"]) for row in table.rows()[3:]] == [(1, "new", False), (2, None, True)]


def test_a_row_that_leaves_the_filter_is_gone(table, sql):
    table.spec = changed(CHANGING, where="text <> 'read'")
    table.read()
    sql("UPDATE jobs SET text = 'read' WHERE id = 2")
    table.read()
    assert list(table.current()) == [1, 3]


def test_a_pruned_tail_is_not_read_afresh(table, sql):
    sql(insert(*range(4, 3000)))
    table.read()
    sql(f"DELETE FROM jobs WHERE id > 2900; {insert(5000)}")
    assert table.read().rows_stored < 300
    assert 5000 in table.current()


@pytest.mark.parametrize("seed", range(3 * EFFORT))
@pytest.mark.parametrize("spec", [TABLE, changed(TABLE, where="id % 3 = 0"), CHANGING])
def test_no_row_is_missed_however_rowids_are_reused(table, sql, monkeypatch, spec, seed):
    monkeypatch.setattr(sqlite_rows, "_PAGE", 20)
    chance, ids, table.spec = random.Random(seed), count(4), spec
    for _ in range(6):
        for _ in range(3):
            tail = f"DELETE FROM jobs WHERE rowid > (SELECT max(rowid) FROM jobs) - {chance.choice([1, 20, 500])}"
            more = insert(*(next(ids) for _ in range(chance.choice([1, 45]))))
            sql(chance.choice([more, more, tail, "DELETE FROM jobs WHERE id % 5 = 0; VACUUM"]))
        table.read()
        with closing(sqlite3.connect(table.root / "fleet.db")) as database:
            truth = dict(database.execute(f"SELECT id, text FROM jobs WHERE {spec.where or 1}"))
        assert table.current() == truth if spec.changes else table.current().items() >= truth.items()


def test_values_of_the_wrong_type_or_encoding_are_read(table, sql):
    sql("DELETE FROM jobs; INSERT INTO jobs (id, text) VALUES ('7', 8), (9.5, x'61ff62'), (10, NULL)")
    table.read()
    assert table.current() == {7: "8", 9: "a\ufffdb", 10: None}


def test_a_column_of_another_era_reads_as_missing_unless_it_is_needed(table, sql):
    table.spec = changed(TABLE, columns=TABLE.columns | {"later": "float"})
    assert (table.read().problems, table.column("later")) == ((), [None] * 3)
    table.spec = changed(table.spec, needs=("later",))
    assert "table 'jobs' has no column 'later'" in table.read().problems[0]


@pytest.mark.parametrize("spec", [TABLE, CHANGING])
def test_a_mended_table_is_read_again(table, sql, spec):
    table.spec = changed(spec, columns={"id": "int"})
    table.read()
    table.spec = spec
    table.read()
    assert table.current() == {1: "job 1", 2: "job 2", 3: "job 3"}


@pytest.mark.parametrize(("optional", "problems"), [(False, 1), (True, 0)])
def test_a_database_that_never_was_is_a_problem_unless_optional(table, optional, problems):
    table.spec = changed(TABLE, optional=optional)
    assert len(table.read().problems) == problems


def test_even_an_optional_table_may_not_vanish(table, sql):
    table.spec = changed(TABLE, optional=True)
    table.read()
    sql("DROP TABLE jobs")
    assert "has no table 'jobs'" in table.read().problems[0]
    (table.root / "fleet.db").unlink()
    assert "fleet.db: is missing" in table.read().problems[0]
    assert len(table.current()) == 3


def test_the_rows_of_a_retired_table_go_with_it(table, sql):
    table.spec = changed(CHANGING, retired=True)
    table.read()
    sql("DROP TABLE jobs")
    assert (table.read().problems, table.current()) == ((), {})


@pytest.mark.parametrize(
    ("key", "path", "text"),
    [
        ("1", "input[].text", "a\nb"),
        ("1", "input.1.text", "b"),
        ("1", "other", None),
        ("2", "x", None),
        ("3", "x", None),
    ],
)
def test_an_original_is_taken_from_a_line_of_json(tmp_path, key, path, text):
    (tmp_path / "a.jsonl").write_text('\ufeff{"input": [{"text": "a"}, {"text": "b"}, 7]}\r\nbroken\n')
    assert read_original(RECORDS, tmp_path / "a.jsonl", key, None, path) == text


@pytest.mark.parametrize("ids", [(-5, 0, 1, 21, 22, 90_000), (-(2**63) + 1, 7, 2**40, 2**63 - 1)])
def test_every_row_is_read_however_far_apart_the_rowids_lie(tmp_path, monkeypatch, ids):
    monkeypatch.setattr(sqlite_rows, "_PAGE", 2)
    watch = Watch(tmp_path, TABLE)
    with closing(sqlite3.connect(watch.root / "fleet.db")) as database, database:
        database.execute("CREATE TABLE jobs (id INTEGER PRIMARY KEY, text TEXT)")
        database.executemany("INSERT INTO jobs VALUES (?, 'job')", [(number,) for number in ids])
    watch.read()
    watch.read()
    assert watch.column("id") == list(ids)
