"""The small text files that people write and read: the config, parsers and rules."""

import codecs
import difflib
import os
import tempfile
import tomllib
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from sweeper.errors import UsageError, first_line
from sweeper.times import parse_duration

T = TypeVar("T")


class Duration(timedelta):
    """A time span written as `90s` or `1h30m`."""


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A TOML table. An unknown key is an error, since it is most often a typo."""


def read_text(path: Path) -> str:
    """The file's text, whichever way an editor saved it."""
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
    """Whole or not at all, so that neither a reader nor a full disk meets half a file."""
    path = path.resolve()
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="surrogateescape") as file:
            os.fchmod(descriptor, mode)
            file.write(text)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def parse_toml(text: str, shape: type[T], path: Path) -> T:
    """A field typed as a Path is relative to the file's folder, so it means the same from any working directory."""
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}; mend that line") from None
    try:
        _check_keys(document, inspect.type_info(shape), "")
        return msgspec.convert(document, shape, dec_hook=partial(_decode, path.absolute().parent))
    except (msgspec.ValidationError, ValueError) as error:
        raise UsageError(f"{path}: {str(error).replace('`$.', '`')}") from None


def suggest(word: str, known: Iterable[str]) -> str:
    """The fix for an unknown word: the nearest valid one, or else all of them."""
    choices = sorted(known)
    near = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"did you mean {near[0]!r}?" if near else f"use one of: {', '.join(choices)}"


def _decode(folder: Path, shape: type, value: Any) -> Any:
    if shape is Path and isinstance(value, str):
        # os.path, unlike pathlib, leaves an unknown ~user alone, to be reported as a missing path.
        return folder / os.path.expanduser(value)  # noqa: PTH111
    if shape is Path:
        raise ValueError(f"{value!r} is not a path; put it in quotes")
    if shape is Duration:
        return Duration(seconds=parse_duration(str(value)).total_seconds())
    raise NotImplementedError(shape)


def _check_keys(value: Any, shape: inspect.Type, where: str) -> None:
    """msgspec rejects an unknown key too, but cannot say which one was meant."""
    if isinstance(shape, inspect.UnionType):
        for member in shape.types:
            _check_keys(value, member, where)
    elif isinstance(shape, inspect.CollectionType) and isinstance(value, list):
        for member in value:
            _check_keys(member, shape.item_type, where)
    elif isinstance(shape, inspect.DictType | inspect.StructType) and isinstance(value, dict):
        for key, member in value.items():
            _check_keys(member, _type_of(key, shape, where), f"{where}.{key}".lstrip("."))


def _type_of(key: str, shape: inspect.DictType | inspect.StructType, where: str) -> inspect.Type:
    if isinstance(shape, inspect.DictType):
        return shape.value_type
    fields = {field.encode_name: field.type for field in shape.fields}
    if key not in fields:
        raise ValueError(f"unknown key {key!r}{f' in [{where}]' if where else ''}; {suggest(key, fields)}")
    return fields[key]
