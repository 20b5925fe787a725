"""`sweeper export`: what it writes, what it leaves alone, and what it keeps after the state has let it go."""

import dataclasses
import json
import re
import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import duckdb
import pytest
from msgspec.structs import replace

from sweeper.core.documents import Duration
from sweeper.core.errors import UsageError
from sweeper.forensics.export import export_model, host_folder
from sweeper.forensics.model import open_model
from sweeper.forensics.scope import Scope
from tests.command import sweeper
from tests.recovery.scene import staged

ODD = "../it's=50%2F *[ü]"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A message on each of two days, and their export."""
    with staged(tmp_path_factory.mktemp("export")) as scene:
        scene.lead.send(scene.reviewer, "Read the changelog.", answer="Done.")
        scene.fleet.wait(days=2)
        scene.lose()
        scene.sweep(act=False)
        with open_model(Scope((scene.config,))) as model:
            export_model(model, scene.folder / "out")
            yield SimpleNamespace(scene=scene, model=model, out=scene.folder / "out")


@pytest.fixture
def out(swept, tmp_path):
    return shutil.copytree(swept.out, tmp_path / "o[u]t")


@contextmanager
def changed(model, sql, **host):
    db, tables = model.engine.db, set(re.findall(r"(?:UPDATE|FROM) (\w+)", sql))
    db.execute("".join(f"CREATE OR REPLACE TEMP TABLE old_{table} AS FROM {table};" for table in tables) + sql)
    try:
        yield dataclasses.replace(model, hosts=(dataclasses.replace(model.hosts[0], **host),))
    finally:
        db.execute("".join(f"DELETE FROM {table}; INSERT INTO {table} FROM old_{table};" for table in tables))


def read(out, table, columns="count(*)"):
    files = [str(file).replace("[", "[[]") for file in (out / table).rglob("*.parquet")]
    return duckdb.execute(f"SELECT {columns} FROM read_parquet(?) GROUP BY ALL ORDER BY ALL", [files]).fetchall()


def inodes(out):
    return {file.relative_to(out): file.stat().st_ino for file in out.rglob("*") if file.is_file()}


def test_every_row_is_there_in_private_files_and_types_that_spark_reads(swept):
    model, kinds = swept.model, set()
    for table in model.tables():
        assert read(swept.out, table) == model.engine.db.execute(f"SELECT count(*) FROM {table}").fetchall()
        file = next((swept.out / table).rglob("*.parquet"))
        assert file.stat().st_mode & 0o077 == 0
        for _, kind, *_ in duckdb.execute("DESCRIBE FROM read_parquet(?)", [str(file)]).fetchall():
            kinds |= set(re.findall(r"\b[A-Z][A-Z_]+\b", kind))
    assert kinds <= {"VARCHAR", "BOOLEAN", "INTEGER", "BIGINT", "DOUBLE", "TIMESTAMP", "DATE", "STRUCT"}
    assert read(swept.out, "messages", "day = sent_at::DATE, count(DISTINCT day)") == [(True, 2)]


def test_the_command_writes_nothing_when_nothing_has_changed(swept, out):
    before = inodes(out)
    run = sweeper("export", out, "--config", swept.scene.config_path, "--json")
    (host,) = json.loads(run.out)["hosts"]
    assert (run.status, host["written"], host["unchanged"], inodes(out)) == (0, 0, len(before), before)


def test_only_a_changed_or_damaged_day_is_written_again(swept, out):
    first, last = sorted(out.glob("turns/*/day=2*/*"))
    first.write_bytes(first.read_bytes()[:100])
    before = inodes(out)
    with changed(swept.model, "UPDATE turns SET tokens = 7 WHERE outcome = 'died'") as model:
        export_model(model, out)
    assert {out / file for file, inode in inodes(out).items() if before.get(file) != inode} == {first, last}


def test_a_row_that_moves_to_another_day_is_counted_once(swept, out):
    with changed(swept.model, "UPDATE messages SET sent_at = sweep_now()") as model:
        assert export_model(model, out)[0].removed == 1
    assert read(out, "messages") == read(swept.out, "messages")


def test_what_cannot_be_read_now_is_not_taken_out(swept, out):
    with changed(swept.model, "DELETE FROM turns; UPDATE sources SET problems = [NULL]") as model:
        export_model(model, out)
    assert read(out, "turns") == read(swept.out, "turns") != [(0,)]


def test_sweeps_that_the_ledger_has_dropped_stay_beside_the_days_later_ones(swept, out):
    with changed(swept.model, "UPDATE sweeps SET sweep_id = 2, started_at = started_at + INTERVAL 1 SECOND") as model:
        export_model(model, out)
    assert read(out, "sweeps", "sweep_id") == [(1,), (2,)]


def test_a_second_host_with_an_odd_name_shares_the_folder(swept, out):
    before = inodes(out)
    renaming = "".join(f"UPDATE {table} SET host = $${ODD}$$;" for table in swept.model.tables())
    with changed(swept.model, renaming, name=ODD) as model:
        export_model(model, out)
    assert before.items() < inodes(out).items()
    assert dict(read(out, "agents", "host, count(*)")) == dict.fromkeys([ODD, swept.scene.config.host], 3)


@pytest.mark.parametrize("name", ["007", "NULL", "2026-01-02", "-1", "..", "a/b", "__HIVE_DEFAULT_PARTITION__"])
def test_a_hosts_name_is_read_back_as_that_text(name, tmp_path):
    (folder := tmp_path / "t" / host_folder(name)).mkdir(parents=True)
    duckdb.sql("SELECT 1 AS n").write_parquet(str(folder / "data.parquet"))
    assert read(tmp_path, "t", "host") == [(name,)]


@pytest.mark.parametrize(
    ("place", "cause"),
    [("state/out", "inside the state"), ("fleet/claude/out", "inside a source"), ("key/out", "cannot be")],
)
def test_it_refuses_a_state_a_source_and_a_file(swept, tmp_path, place, cause):
    (tmp_path / "link").symlink_to(swept.scene.folder)
    with pytest.raises(UsageError, match=cause):
        export_model(swept.model, tmp_path / "link" / place)
    assert not (swept.scene.folder / place).exists()


@pytest.mark.long
def test_expired_days_stay_as_they_were_though_the_exporter_has_another_retention(tmp_path):
    def export():
        with open_model(Scope((replace(scene.config, retention=Duration(days=30)),))) as model:
            export_model(model, tmp_path / "out")
            return model.rows("SELECT count(*) AS n FROM turns")[0]["n"]

    def send_and_sweep(text):
        scene.lead.send(scene.reviewer, text, answer="Done.")
        scene.sweep(act=False)

    with staged(tmp_path) as scene:
        scene.config = replace(scene.config, retention=Duration(hours=12), lookback=Duration(hours=1))
        send_and_sweep("Read the changelog.")
        turns, old = export(), read(tmp_path / "out", "messages", "body, fate")
        sessions = read(tmp_path / "out", "sessions")
        scene.fleet.wait(hours=23)
        send_and_sweep("Read the licence.")
        left = export()
    assert 0 < left < turns
    assert read(tmp_path / "out", "turns") == [(turns + left,)]
    assert set(old) < set(read(tmp_path / "out", "messages", "body, fate"))
    assert read(tmp_path / "out", "sessions") == sessions
