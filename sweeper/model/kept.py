"""Keeps the model of a large fleet's last full look as Parquet, so that a question need not build it again.

It is only a cache. One that is missing, damaged or made by other SQL is passed over, and no sweep ever reads it.
"""

import hashlib
import shutil
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec

from sweeper.config import Config
from sweeper.model.build import is_slow_to_build
from sweeper.model.engine import SQL_FOLDER, Engine, quoted, read_parquet
from sweeper.model.lanes import run_scripts
from sweeper.model.scripts import Script
from sweeper.parsing.catalog import Parser
from sweeper.sources import Source
from sweeper.store.state import State

_INDEX = "index.json"
_FEW_ROWS = 1000


@dataclass(frozen=True)
class _Table:
    rows: int
    checksum: int


@dataclass(frozen=True)
class Kept:
    now: datetime
    live: bool
    recipe: str
    tables: dict[str, _Table]


def recipe_of(parsers: Iterable[Parser], config: Config, thresholds: str) -> str:
    """A digest of all that the model is made by, but for the evidence."""
    ordered = sorted(parsers, key=lambda parser: parser.kind)
    files = [*sorted(SQL_FOLDER.rglob("*.sql")), *(step for parser in ordered for step in parser.steps)]
    specs = [parser.spec for parser in ordered]
    parts = [config.recovery.sender, thresholds, specs, [path.read_bytes() for path in files]]
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def is_worth_keeping(state: State, swept: Iterable[Source]) -> bool:
    """A question is about all the evidence, and a sweep of only some folders would answer as if the rest had none."""
    stored = state.ledger.execute("SELECT DISTINCT source FROM segments WHERE retired_at IS NULL").fetchall()
    return is_slow_to_build(state) and {name for (name,) in stored} <= {source.name for source in swept}


def discard(state: State) -> None:
    shutil.rmtree(state.model, ignore_errors=True)


def keep(engine: Engine, state: State, recipe: str) -> None:
    """If that fails, as on a full disk, none is kept."""
    script, rows = Script(), dict[str, int]()

    def write(name: str, lane: Engine) -> None:
        options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 16384"
        (copied,) = lane.rows(f"COPY main.{name} TO {quoted(str(_file(state.model, name)))} ({options})")
        rows[name] = copied["Count"]

    for name in engine.own_tables():
        script.add_call(partial(write, name), reads=(), writes=name)
    with suppress(OSError):
        state.model.mkdir(mode=0o700)
        run_scripts(engine, [script])
        if not script.fault:
            tables = {name: _Table(n, zlib.crc32(_file(state.model, name).read_bytes())) for name, n in rows.items()}
            (state.model / _INDEX).write_bytes(msgspec.json.encode(Kept(engine.now, engine.live, recipe, tables)))
            return
    discard(state)


def find_kept(state: State, recipe: str) -> Kept | None:
    with suppress(OSError, msgspec.DecodeError):
        kept = msgspec.json.decode((state.model / _INDEX).read_bytes(), type=Kept)
        return kept if kept.recipe == recipe and all(map(str.isidentifier, kept.tables)) else None
    return None


def copy_kept(kept: Kept, state: State, folder: Path) -> bool:
    """Whether it came whole. A sweep may replace it at any moment, so a reader works on a copy."""
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):
        for name, table in kept.tables.items():
            if zlib.crc32(data := _file(state.model, name).read_bytes()) != table.checksum:
                return False
            _file(folder, name).write_bytes(data)
        return True
    return False


def attach_kept(engine: Engine, kept: Kept, folder: Path, host: str) -> None:
    """The large tables are views of their files, so a question reads only the columns that it uses."""
    engine.expect_much()
    for name, table in kept.tables.items():
        rows = read_parquet([_file(folder, name)])
        if table.rows < _FEW_ROWS:
            engine.db.execute(f"CREATE TABLE {name} AS FROM {rows}")
        else:
            engine.db.execute(f"CREATE VIEW {name} AS SELECT *, {quoted(host)} AS host FROM {rows}")


def _file(folder: Path, table: str) -> Path:
    return folder / f"{table}.parquet"
