"""Finds the parsers: the built-in ones, with the operator's own files laid over them."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sweeper.documents import parse_toml, read_text
from sweeper.errors import UsageError
from sweeper.parsing.patterns import compile_pattern
from sweeper.parsing.spec import ParserSpec, StreamSpec
from sweeper.resources import builtin_folder

_LINE_COLUMNS = {"event", "file", "file_id", "line", "place", "position", "read_at", "seen_at", "stamp", "text"}


@dataclass(frozen=True)
class Parser:
    kind: str
    spec: ParserSpec
    steps: tuple[Path, ...]  # its SQL files, in the order that they run


def load_parsers(own_folder: Path | None = None) -> dict[str, Parser]:
    parsers, broken = try_parsers(own_folder)
    for problem in broken.values():
        raise UsageError(problem)
    return parsers


def try_parsers(own_folder: Path | None) -> tuple[dict[str, Parser], dict[str, str]]:
    """Those that load, and why each of the others does not."""
    if own_folder and not own_folder.is_dir():
        raise UsageError(f"{own_folder}: parsers_dir is not a folder; create it or remove that key")
    files: dict[str, dict[str, Path]] = {}
    for folder in filter(None, (builtin_folder("parsers"), own_folder)):
        for path in sorted([*folder.glob("[!.]*/parser.toml"), *folder.glob("[!.]*/[!.]*.sql")]):
            files.setdefault(path.parent.name, {})[path.name] = path
    parsers, broken = {}, {}
    for kind, named in files.items():
        try:
            parsers[kind] = _load(kind, named)
        except UsageError as error:
            broken[kind] = str(error)
    return parsers, broken


def _load(kind: str, files: dict[str, Path]) -> Parser:
    path = files.pop("parser.toml", None)
    if path is None:
        raise UsageError(f"{next(iter(files.values())).parent}: there is no parser.toml here; add one")
    spec, builtin = _spec(kind, path, read_text(path)), builtin_folder("parsers") / kind / path.name
    if path != builtin and builtin.is_file():
        spec = _filled(spec, _spec(kind, builtin, read_text(builtin)))
    return Parser(kind, spec, tuple(files[name] for name in sorted(files)))


def _filled(own: Any, builtin: Any) -> Any:
    """Adds the streams, fields and patterns that a mended copy lacks, since the built-in SQL may read them."""
    if isinstance(own, dict):
        return own | {name: _filled(own[name], part) if name in own else part for name, part in builtin.items()}
    if isinstance(own, ParserSpec | StreamSpec):
        names = own.__struct_fields__
        return replace(own, **{name: _filled(getattr(own, name), getattr(builtin, name)) for name in names})
    return builtin if own == () else own


@lru_cache(maxsize=32)  # a watch loads them for every sweep
def _spec(kind: str, path: Path, text: str) -> ParserSpec:
    spec = parse_toml(text, ParserSpec, path)
    try:
        if path != builtin_folder("parsers") / kind / path.name:  # slow, and tests do the built-in ones
            _check_examples(spec)
        _check_columns(spec)
    except (ValueError, re.error) as error:
        raise UsageError(f"{path}: {error}") from None
    return spec


def _check_examples(spec: ParserSpec) -> None:
    for log in spec.logs.values():
        for event, line in log.lines.items():
            try:
                regex = compile_pattern(line.pattern).regex
            except ValueError as error:
                raise ValueError(f"the pattern of {event!r}: {error}") from None
            if not re.match(regex, line.example):
                raise ValueError(f"the pattern of {event!r} does not match its example; mend one of them")
    for name, envelope in spec.envelopes.items():
        header = re.compile(envelope.header)
        if "sender" not in header.groupindex or not header.search(envelope.example):
            raise ValueError(f"the header of {name!r} must have a group named sender, and match its example")


def _check_columns(spec: ParserSpec) -> None:
    names = [*spec.logs, *spec.tables, *spec.records, *spec.files]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two streams are named {twice[0]!r}; rename one")
    holes = {
        hole
        for log in spec.logs.values()
        for line in log.lines.values()
        for hole in compile_pattern(line.pattern).holes
    }
    if taken := holes & _LINE_COLUMNS:
        raise ValueError(f"a hole is named {min(taken)!r}, which is a column of every line; rename it")
    for name, table in spec.tables.items():
        if unknown := {*table.key, *table.needs} - set(table.columns):
            raise ValueError(f"table {name!r} names {min(unknown)!r}, which is not among its columns; add it")
    for name, records in spec.records.items():
        conditions = [*records.keep, *(column.when for column in records.columns.values())]
        if unknown := {column for condition in conditions for column in condition} - set(records.fields):
            raise ValueError(f"records {name!r} test {min(unknown)!r}, which is not among their fields; add it")
