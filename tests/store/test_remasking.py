"""A state of format 1 is masked again. The frozen one is given secrets as its release would have kept them."""

import json
import sqlite3
import zlib
from contextlib import closing

import polars as pl
import pytest

from sweeper.store import remasking
from sweeper.store.evidence import Stream
from sweeper.store.records import load_incidents
from sweeper.store.state import open_state
from tests.store.freeze import thaw

SECRET = "hun#ter2"
PLANTED = f"DB_PASS={SECRET} 304"


@pytest.fixture
def old(tmp_path):
    thaw(1, tmp_path)
    with closing(sqlite3.connect(tmp_path / "ledger.db", isolation_level=None)) as ledger:
        ledger.execute("PRAGMA secure_delete = OFF")
        for path in (tmp_path / "evidence").iterdir():
            rows = pl.read_parquet(path)
            rows.with_columns(pl.col(pl.String).str.replace("request 304", f"request {PLANTED}")).write_parquet(path)
            sql = "UPDATE segments SET checksum = ? WHERE name = ?"
            ledger.execute(sql, (zlib.crc32(path.read_bytes()), path.name))
        for table in ("incidents", "alert_notices"):
            ledger.execute(f"UPDATE {table} SET body = replace(body, 'request 304', 'request {PLANTED}')")
        ledger.execute("UPDATE actions SET detail = ?", (PLANTED,))
        ledger.execute("INSERT INTO full_look VALUES (?)", (PLANTED * 5000,))
        ledger.execute("DELETE FROM full_look")
    pl.DataFrame({"text": [PLANTED]}).write_parquet(tmp_path / "evidence" / f"rows-{'0' * 32}.parquet")
    page = f'<meta name="sweeper-stamp" content="ab 1">{PLANTED}'
    for name in ("reports/index.html", "reports/as-of/a.html", "model/index.json", "titles.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(page)
    return tmp_path


def holders(folder):
    def content(path):
        return pl.read_parquet(path).write_json().encode() if path.suffix == ".parquet" else path.read_bytes()

    return [path.name for path in folder.rglob("*") if path.is_file() and SECRET.encode() in content(path)]


def evidence(folder):
    with closing(sqlite3.connect(folder / "ledger.db")) as ledger:
        names = ledger.execute("SELECT name FROM segments WHERE retired_at IS NULL ORDER BY rowid").fetchall()
    return [pl.read_parquet(folder / "evidence" / name).write_json() for (name,) in names]


def assert_upgrades(folder, before):
    with open_state(folder) as state:
        assert holders(folder) == []
        assert evidence(folder) == [rows.replace(SECRET, "[masked]") for rows in before] != before
        streams = state.ledger.execute("SELECT DISTINCT source, stream FROM segments").fetchall()
        assert all(segment.is_intact() for names in streams for segment in Stream(state, *names).segments())
        assert "DB_PASS=[masked] 304" in repr(load_incidents(state))


def test_nothing_in_the_folder_keeps_the_secret_and_all_else_is_kept(old):
    assert len(holders(old)) > 7
    assert_upgrades(old, evidence(old))


@pytest.mark.parametrize(
    ("owner", "step", "calls"), [(Stream, "write", 1), (Stream, "write", 2), (remasking, "_masked", 4)]
)
def test_an_upgrade_that_is_cut_short_is_finished_by_the_next(old, monkeypatch, owner, step, calls):
    before, real, made = evidence(old), getattr(owner, step), []

    def dying(*arguments):
        made.append(real(*arguments))
        if len(made) == calls:
            raise KeyboardInterrupt
        return made[-1]

    with monkeypatch.context() as patch:
        patch.setattr(owner, step, dying)
        with pytest.raises(KeyboardInterrupt), open_state(old):
            pass
    assert_upgrades(old, before)


def test_a_held_message_keeps_its_only_whole_copy(old):
    with closing(sqlite3.connect(old / "ledger.db")) as ledger, ledger:
        ledger.execute("INSERT INTO holds VALUES ('a', ?)", (json.dumps({"body": PLANTED, "work": {"body": PLANTED}}),))
    with open_state(old) as state:
        (hold,) = state.ledger.execute("SELECT hold FROM holds").fetchone()
    assert json.loads(hold) == {"body": PLANTED, "work": {"body": "DB_PASS=[masked] 304"}}
