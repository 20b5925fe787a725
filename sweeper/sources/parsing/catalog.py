"""Finds the parsers: the built-in ones, with the operator's own files laid over them."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from msgspec import structs

from sweeper.core.documents import files_in, read_text, to_document, to_shape
from sweeper.core.errors import UsageError
from sweeper.core.resources import builtin_folder
from sweeper.sources.parsing.overlay import lay_over
from sweeper.sources.parsing.patterns import compile_pattern
from sweeper.sources.parsing.spec import ParserSpec, checked_regex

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
    """Returns the parsers that load, and why each of the others does not."""
    if own_folder and not own_folder.is_dir():
        raise UsageError(f"{own_folder}: parsers_dir is not a folder; create it or remove that key")
    folders: dict[str, list[Path]] = {}
    for top in filter(None, (builtin_folder("parsers"), own_folder)):
        for folder in sorted(top.glob("[!.]*/")):
            folders.setdefault(folder.name, []).append(folder)
    parsers, broken = {}, {}
    for kind, layers in folders.items():
        try:
            if parser := _load(kind, layers):
                parsers[kind] = parser
        except UsageError as error:
            broken[kind] = str(error)
    return parsers, broken


def spec_file(folder: Path) -> Path | None:
    return next((path for stem, path in files_in(folder, ".toml").items() if stem.lower() == "parser"), None)


def _load(kind: str, folders: list[Path]) -> Parser | None:
    """Loads one parser, or returns None for a folder that holds nothing of a parser's."""
    steps = {f"{stem}.sql": path for folder in folders for stem, path in files_in(folder, ".sql").items()}
    files = tuple((path, read_text(path)) for path in map(spec_file, folders) if path)
    if steps and not files:
        raise UsageError(f"{folders[-1]}: there is no parser.toml here; add one")
    if not files:
        return None
    spec = _spec(kind, files)
    if len({path.parent for path in steps.values()}) > 1:  # the operator's steps need not know the window
        spec = structs.replace(spec, windowed=False)
    return Parser(kind, spec, tuple(steps[name] for name in sorted(steps)))


@lru_cache(maxsize=32)  # a watch loads them for every sweep
def _spec(kind: str, files: tuple[tuple[Path, str], ...]) -> ParserSpec:
    """Merges and checks a parser's files. `files` are each parser.toml with its text, the operator's last."""
    *under, (path, text) = files
    document = to_document(text, path)
    for builtin, builtin_text in under:
        document = lay_over(document, to_document(builtin_text, builtin))
    spec = to_shape(document, text, ParserSpec, path)
    try:
        if path.parent != builtin_folder("parsers") / kind:  # slow, and tests do the built-in ones
            _check_examples(spec)
        _check_columns(spec)
    except ValueError as error:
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
        header = checked_regex(envelope.header, f"envelopes.{name}.header")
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
