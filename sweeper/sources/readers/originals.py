"""Fetches the whole text of a message from its source, since the evidence has secrets masked."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from sweeper.core.errors import SourceError, first_line
from sweeper.core.masking import Masker
from sweeper.sources.parsing.spec import StreamSpec, TableSpec
from sweeper.sources.readers.sqlite_rows import read_value


def read_original(spec: StreamSpec, file: Path, key: str, column: str | None, path: str | None) -> str | None:
    """Reads a text from its source, unmasked. Returns None if the source no longer holds it.

    `key` is a row's key, or a line's number. `path` leads into JSON: keys and list indexes joined by dots, with `[]`
    for each element of a list, as in `input[].text`. Several texts are joined by line breaks.
    """
    stored = read_value(spec, file, key, column or "") if isinstance(spec, TableSpec) else _line(file, int(key))
    if stored is None or path is None:
        return stored
    try:
        values = [json.loads(stored.removeprefix("\ufeff"))]
    except (ValueError, RecursionError):
        return None
    for step in filter(None, path.replace("[]", ".[]").split(".")):
        values = [found for value in values for found in _follow(value, step)]
    texts = [value for value in values if isinstance(value, str)]
    return "\n".join(texts).encode(errors="replace").decode() if texts else None


def find_unmasked(file: Path, number: int, masked: str) -> str | None:
    """Finds the text in a line of JSON that masking turns into `masked`. Returns None unless there is exactly one."""
    try:
        texts = set(_strings(json.loads(_line(file, number) or "")))
    except (ValueError, RecursionError, SourceError):
        return None
    found = {part for text in texts if (part := _unmasked_part(text.encode(errors="replace").decode(), masked))}
    return found.pop() if len(found) == 1 else None


def _unmasked_part(text: str, masked: str) -> str | None:
    """Finds a message within a longer text.

    A message may stand under a header, or among others. Those must hold no secret, or its bounds are not known.
    """
    before, part, after = Masker().text(text).partition(masked)
    if part and text.startswith(before) and text.endswith(after):
        part = text[len(before) : len(text) - len(after)]
        return part if Masker().text(part) == masked else None
    return None


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _follow(value: Any, step: str) -> list[Any]:
    if isinstance(value, list):
        return value if step == "[]" else value[int(step) : int(step) + 1] if step.isdigit() else []
    return [value[step]] if isinstance(value, dict) and step in value else []


def _line(file: Path, number: int) -> str | None:
    try:
        with file.open("rb") as lines:
            return next((line.decode(errors="replace") for line in islice(lines, number - 1, number)), None)
    except OSError as error:
        raise SourceError(f"{file}: cannot be read ({first_line(error)}); check its permissions") from None
