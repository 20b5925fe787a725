"""Reads and writes small text files, such as the config, parsers and rules."""

import codecs
import os
import re
import tempfile
import tomllib
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from sweeper.core.errors import UsageError, first_line
from sweeper.core.times import parse_duration
from sweeper.core.toml_errors import explain_syntax, explain_unknown_key, explain_value, find_line
from sweeper.core.toml_errors import suggest as suggest

T = TypeVar("T")
_HOME = re.compile(r"^\$(HOME|\{HOME\})(?=/|$)")


class Duration(timedelta):
    """A time span written as `90s` or `1h30m`."""


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A TOML table. An unknown key is an error, since it is most often a typo."""


def read_text(path: Path) -> str:
    """Reads the file's text, whichever way an editor saved it."""
    try:
        data = path.read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: cannot be read ({first_line(error)}); check the path and its permissions") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: Path, text: str, mode: int = 0o600) -> None:
    """Replaces a text file, or the file that a link of that name points to."""
    replace_file(path.resolve(), text.encode(errors="surrogateescape"), mode)


def replace_file(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Writes a file whole or not at all, so that no reader meets half of it. A link is replaced, not followed."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    try:
        with os.fdopen(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            file.write(data)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def files_in(folder: Path, suffix: str) -> dict[str, Path]:
    """Finds the files with this suffix, in any case, by the rest of their names. Hidden ones are left out."""
    files: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.name.lower().endswith(suffix) and (first := files.setdefault(path.name[: -len(suffix)], path)) != path:
            raise UsageError(f"{path}: differs from {first.name} only in case; remove one of them")
    return files


def parse_toml(text: str, shape: type[T], path: Path) -> T:
    return to_shape(to_document(text, path), text, shape, path)


def to_document(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {explain_syntax(error, text)}") from None


def to_shape(document: dict[str, Any], text: str, shape: type[T], path: Path) -> T:
    """Checks a document that was made from `text`. A field typed as a Path is relative to the file's folder."""
    try:
        return msgspec.convert(document, shape, dec_hook=partial(_decode, path.absolute().parent))
    except msgspec.ValidationError as error:
        line = find_line(text, shape, error)
        problem = explain_unknown_key(document, shape) or explain_value(error)
        raise UsageError(f"{path}: {f'line {line}: ' if line else ''}{problem}") from None


def anchor(path: str, folder: Path) -> Path:
    """Resolves a path that is written in a file of `folder`.

    Only the home folder is expanded: cron sets no other variable.
    """
    if "\0" in path:
        raise ValueError("a path holds a NUL character; remove it")
    # os.path, unlike pathlib, leaves an unknown ~user alone, to be reported as a missing path.
    return folder / os.path.expanduser(_HOME.sub("~", path))  # noqa: PTH111


def _decode(folder: Path, shape: type, value: Any) -> Any:
    if shape is Path and isinstance(value, str):
        return anchor(value, folder)
    if shape is Path:
        raise ValueError(f"{value!r} is not a path; put it in quotes")
    if shape is Duration:
        return Duration(seconds=parse_duration(str(value)).total_seconds())
    raise NotImplementedError(shape)
