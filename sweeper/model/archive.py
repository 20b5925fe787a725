"""Stores a large fleet's model as Parquet: the rows that have left the window, and the last sweep's own.

It is made from the evidence alone. One that is missing, damaged or made by other SQL is built again.
"""

import hashlib
import shutil
import uuid
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec

from sweeper.config import Config
from sweeper.core.documents import replace_file
from sweeper.model.engine import SQL_FOLDER, Engine, Window, quoted, read_parquet
from sweeper.model.lanes import run_script
from sweeper.model.scripts import Script
from sweeper.sources.finding import Source
from sweeper.sources.parsing.catalog import Parser

_INDEX = "index.json"


@dataclass(frozen=True)
class Part:
    """A folder with a file for each table. It never changes."""

    name: str
    checksums: dict[str, int]


@dataclass(frozen=True)
class Archive:
    fingerprint: str
    built_at: datetime  # from the whole history
    now: datetime  # of the sweep that wrote `recent`
    live: bool
    recent: Part  # every table, with its rows from the window's cut on
    window: Window | None = None  # for the next sweep. With none, `recent` is the whole model.
    parts: tuple[Part, ...] = ()  # the rows from before the cut
    carried: Part | None = None

    @property
    def every_part(self) -> list[Part]:
        return [*self.parts, self.recent, *filter(None, [self.carried])]


def fingerprint_of(parsers: Iterable[Parser], sources: Iterable[Source], config: Config, thresholds: str) -> str:
    """Digests all that the model is made by, but for the evidence."""
    ordered = sorted(parsers, key=lambda parser: parser.kind)
    files = [*sorted(SQL_FOLDER.rglob("*.sql")), *(step for parser in ordered for step in parser.steps)]
    places = sorted((source.name, source.kind, repr(str(source.path))) for source in sources if source.kind)
    settings = [config.recovery.sender, config.lookback.total_seconds(), thresholds, places]
    settings.append(ascii(config.expect))
    parts = [settings, [parser.spec for parser in ordered], [path.read_bytes() for path in files]]
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def find_archive(folder: Path, fingerprint: str, *, copy_to: Path | None = None) -> Archive | None:
    """Gives the archive if it is whole. A reader without the lock takes a copy, since a sweep may replace it."""
    with suppress(OSError, msgspec.DecodeError):
        archive = read_index(folder)
        if archive.fingerprint == fingerprint and all(_is_whole(p, folder, copy_to) for p in archive.every_part):
            return archive
    return None


def read_index(folder: Path) -> Archive:
    return msgspec.json.decode((folder / _INDEX).read_bytes(), type=Archive)


def _is_whole(part: Part, folder: Path, copy_to: Path | None) -> bool:
    if not (part.name.isalnum() and all(map(str.isidentifier, part.checksums))):
        return False
    if copy_to:
        shutil.copytree(folder / part.name, copy_to / part.name)
    return all(_checksum(_file(copy_to or folder, part.name, table)) == crc for table, crc in part.checksums.items())


def write_part(engine: Engine, folder: Path, queries: Mapping[str, str]) -> Part:
    """Writes each query's rows under its table's name. They count only once an index lists them."""
    name, script = uuid.uuid4().hex, Script()
    (folder / name).mkdir(mode=0o700, parents=True)
    for table, query in queries.items():
        script.add_call(partial(_copy, query, _file(folder, name, table)), reads=(), writes=table)
    run_script(engine, script)
    return Part(name, {table: _checksum(_file(folder, name, table)) for table in queries})


def _copy(query: str, path: Path, engine: Engine) -> None:
    options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 16384"
    engine.db.execute(f"COPY ({query}) TO {quoted(str(path))} ({options})")


def save_archive(folder: Path, archive: Archive) -> None:
    """Writes the index, and deletes all that it does not list."""
    replace_file(folder / _INDEX, msgspec.json.encode(archive))
    listed = {_INDEX, *(part.name for part in archive.every_part)}
    for path in folder.iterdir():
        if path.name not in listed:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def rows_of(folder: Path, parts: Sequence[Part], table: str) -> str:
    """Gives SQL that reads a table from those parts."""
    return read_parquet(_file(folder, part.name, table) for part in parts)


def _file(folder: Path, part: str, table: str) -> Path:
    return folder / part / f"{table}.parquet"


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())
