"""Reads small files whole, such as locks and rosters, and keeps each version of them."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from sweeper.core.errors import first_line
from sweeper.core.frames import pl
from sweeper.core.times import naive
from sweeper.sources.parsing.spec import FilesSpec
from sweeper.sources.readers.batches import Batch, Outcome, Problem, Reading
from sweeper.sources.readers.columns import columns_of, dtypes
from sweeper.sources.readers.cursors import TableCursor
from sweeper.sources.readers.listing import Listed, list_files

LARGEST_FILE = 16 << 20


def read_small_files(spec: FilesSpec, cursors: list[TableCursor], reading: Reading) -> Iterator[Outcome]:
    cursor = next(iter(cursors), None) or TableCursor(id=1, path=str(reading.root), fingerprint="")
    files, problems = list_files(reading.root, spec.files)
    rows: list[dict[str, Any]] = []
    found: dict[str, int] = {}
    for file in files:
        name = file.path.relative_to(reading.root).as_posix().encode(errors="replace").decode()
        try:
            text = _read(file)
        except FileNotFoundError:
            continue
        except OSError as error:
            path = str(file.path)
            problems.append(Problem(path, f"{path}: cannot be read ({first_line(error)}); check it and its owner"))
            continue
        modified_at = naive(datetime.fromtimestamp(file.stat[1] / 1e9, UTC)) if reading.live else None
        found[name] = zlib.crc32(f"{modified_at} {text}".encode())
        if cursor.rows.get(name) != found[name]:
            for pattern, replacement in spec.replace.items():
                text = re.sub(pattern, replacement, text)
            rows.append({"name": name, "text": text, "modified_at": modified_at, "gone": False})
    yield from problems
    if problems:  # what could not be read is not thereby gone
        found = cursor.rows | found
    rows += [{"name": name, "gone": True} for name in sorted(cursor.rows.keys() - found.keys())]
    if rows:
        stamp = {"file_id": cursor.id, "seen_at": naive(reading.clock())}
        rows = [row | stamp | {"version": version} for version, row in enumerate(rows, cursor.version)]
        cursor.rows, cursor.version = found, cursor.version + len(rows)
        yield Batch(cursor, reading.masker.frame(pl.DataFrame(rows, dtypes(columns_of(spec)))))


def _read(file: Listed) -> str:
    with file.path.open("rb") as handle:
        data = handle.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise OSError(f"it is over {LARGEST_FILE >> 20} MB")
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").rstrip("\n")
