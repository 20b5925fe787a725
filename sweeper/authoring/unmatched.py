"""Finds the commonest lines that a parser passes over, grouped by their shape."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from sweeper.core.masking import Masker
from sweeper.sources.parsing.spec import LogSpec, RecordsSpec
from sweeper.sources.readers.chunks import Kind, read_chunks
from sweeper.sources.readers.opening import open_file
from sweeper.sources.readers.prefixes import COLOUR, PREFIX

_LONGEST_LINE = 32 << 20
_MASKED_BYTES = 4096  # a line is masked before its last cut, so that half a secret is never shown
_SHAPE_LENGTH = 160
_LITTER = COLOUR + r"|[\x00\r\u{feff}]"
# What varies from line to line, in the order that it is replaced by a hole.
_VARYING = (
    (r"(^|[\s=(\[{:])'.*?'([\s,:;.)\]]|$)", "${1}'{_}'${2}"),
    (r'="[^"]*"', '="{_}"'),
    (r"\?\S+=\S*", "?{_}"),
    (r"[A-Za-z0-9_.:+-]*[0-9][A-Za-z0-9_+-]*", "{_}"),
    (r"\{_\}(?:[ .,]?\{_\})+", "{_}"),
)


@dataclass(frozen=True)
class Shape:
    count: int
    shape: str
    file: str  # where the last such line is
    line: int


@dataclass(frozen=True)
class ReadFile:
    path: str
    lines: int  # as many as the parser read; the file may have grown since
    matched: Collection[int]


def commonest(
    spec: LogSpec | RecordsSpec, files: Sequence[ReadFile], agents: Collection[str], masker: Masker, most_lines: int
) -> tuple[int, list[Shape]]:
    """Looks at the last `most_lines` lines of files given newest first. Says how many that was, and every shape."""
    found: list[tuple[str, str, int]] = []
    looked_at = 0
    for file in files:
        if looked_at < most_lines:
            first = max(1, file.lines - (most_lines - looked_at) + 1)
            looked_at += file.lines - first + 1
            found += reversed([(_gist(spec, text), file.path, number) for number, text in _passed_over(file, first)])
    lines = pl.DataFrame(found, {"shape": pl.String, "file": pl.String, "line": pl.Int64}, orient="row")
    # As a pattern would meet it.
    shape = masker.column(pl.col("shape").str.replace_all(_LITTER, "").str.replace(PREFIX, ""))
    shape = _with_holes(shape, agents) if isinstance(spec, LogSpec) else shape
    groups = (
        lines.group_by(shape.str.head(_SHAPE_LENGTH))
        .agg(pl.col("file", "line").first(), count=pl.len())
        .sort("count", "shape", descending=[True, False])
    )
    return looked_at, [Shape(**row) for row in groups.iter_rows(named=True)]


def _passed_over(file: ReadFile, first: int) -> Iterator[tuple[int, bytes]]:
    done = 0
    with open_file(Path(file.path)) as opened:
        for chunk in read_chunks(opened, _LONGEST_LINE):
            start, done = done + 1, done + (chunk.data.count(b"\n") if chunk.kind is Kind.LINES else 1)
            for number, text in enumerate(chunk.data.split(b"\n") if done >= first else (), start):
                if first <= number <= min(done, file.lines) and number not in file.matched and text.strip():
                    yield number, text


def _with_holes(text: pl.Expr, agents: Collection[str]) -> pl.Expr:
    if agents:
        names = "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", a) for a in sorted(agents, key=len, reverse=True))
        text = text.str.replace_all(rf"\b(?:{names})\b", "{agent}")
    for pattern, hole in _VARYING:
        text = text.str.replace_all(pattern, hole)
    return text


def _gist(spec: LogSpec | RecordsSpec, line: bytes) -> str:
    """Returns the part of a line that gives its shape. A record's shape is the values that `keep` tests."""
    if isinstance(spec, LogSpec):
        return line[:_MASKED_BYTES].decode(errors="replace")
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return "(not JSON)"
    values = {name: _first_text(record, spec.columns[name].path) for condition in spec.keep for name in condition}
    shape = " ".join(f"{name}={value}" for name, value in values.items() if value)
    return shape[:_MASKED_BYTES].encode(errors="replace").decode() or "(none of the fields that keep tests)"


def _first_text(record: Any, paths: str | tuple[str, ...]) -> str | None:
    for path in (paths,) if isinstance(paths, str) else paths:
        value = record
        for key in path.split("."):
            value = value.get(key.removesuffix("[]")) if isinstance(value, dict) else None
            value = value[0] if key.endswith("[]") and isinstance(value, list) and value else value
        if isinstance(value, str):
            return value
    return None
