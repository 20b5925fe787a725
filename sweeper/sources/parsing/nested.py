"""Finds the folders in which a fleet's agents keep CLI homes of their own."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sweeper.core.errors import SourceError
from sweeper.sources.parsing.spec import NestedSpec, ParserSpec, TableSpec
from sweeper.sources.readers.sqlite_open import ChangedError, open_database

_TRIES = 3


def nested_folders(root: Path, spec: ParserSpec) -> Iterator[tuple[str, Path]]:
    """Gives each folder that exists, with the kind of transcripts that it may hold."""
    named = {under: _named_folders(root, spec, under) for under in {nested.under for nested in spec.nested} if under}
    for nested in spec.nested:
        for folder in named[nested.under] if nested.under else [root]:
            yield from ((nested.kind, path) for path in _matches(folder, nested))


def _matches(folder: Path, nested: NestedSpec) -> list[Path]:
    return sorted(folder.glob(nested.path)) if nested.path != "." else [folder]


def _named_folders(root: Path, spec: ParserSpec, under: str) -> list[Path]:
    stream, _, column = under.partition(".")
    table = spec.tables[stream]
    values = {value for database in root.glob(table.database) for value in _values(database, table, column)}
    folders = []
    for value in sorted(values):
        with suppress(OSError, RuntimeError, ValueError):  # the store may hold anything, such as ~nobody
            if (folder := root / Path(value.strip()).expanduser()) != root and folder.is_dir():
                folders.append(folder)
    return folders


def _values(database: Path, table: TableSpec, column: str) -> list[str]:
    """Reads a column's values. An era may lack the column. A database that cannot be read is reported by its reader."""
    for _ in range(_TRIES):
        try:
            with suppress(SourceError), open_database(database) as opened:
                rows = opened.fetch(f"SELECT DISTINCT `{column}` FROM `{table.table}`")
                return [value for (value,) in rows if isinstance(value, str)]
        except ChangedError:
            continue
        break
    return []
