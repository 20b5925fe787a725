"""Picks the lines that a parser knows out of a text log.

Nearly every line is of no interest, so literal text is searched for first and the patterns run on the hits alone.
"""

import ahocorasick_rs
import polars as pl

from sweeper.parsing.patterns import compile_pattern
from sweeper.parsing.spec import LogSpec
from sweeper.readers.batches import TIME, Reading
from sweeper.readers.chunks import Chunk, Kind
from sweeper.readers.cursors import FileCursor, recipe_of
from sweeper.readers.line_files import PLACE_COLUMNS, Parsed

_KEPT_BYTES = 4096
_LITTER = r"\x1b\[[0-9;?]*[A-Za-z]|[\x00\r\u{feff}]"
# What Docker (-t) and journalctl (-o short-iso) put before each line. Only a stamp with a zone gives a time.
_STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)"
_JOURNAL = r"\S+ [^\s\[]+\[\d+\]: "
_PREFIX = rf"^(?:{_STAMP} (?:{_JOURNAL})?|[A-Z][a-z]{{2}} [ \d]\d \d\d:\d\d:\d\d {_JOURNAL})"


def log_schema(spec: LogSpec) -> dict[str, pl.DataType]:
    own: dict[str, pl.DataType] = {"line": pl.Int64(), "text": pl.String(), "stamp": TIME, "event": pl.String()}
    holes = [hole for line in spec.lines.values() for hole in compile_pattern(line.pattern).holes]
    return own | dict.fromkeys(holes, pl.String()) | PLACE_COLUMNS


class TextLog:
    longest_line = 1 << 20
    rotates = True

    def __init__(self, spec: LogSpec) -> None:
        self.recipe = recipe_of(spec)
        self._patterns = {event: compile_pattern(line.pattern) for event, line in spec.lines.items()}
        self._routine = [text.encode() for text in spec.routine]
        self._search = ahocorasick_rs.BytesAhoCorasick(
            list({pattern.needle.encode() for pattern in self._patterns.values()}),
            implementation=ahocorasick_rs.Implementation.DFA,
        )
        self._numbers: list[int] = []
        self._texts: list[str] = []
        self._bad: list[int] = []
        self._familiar = 0

    @property
    def pending(self) -> int:
        return len(self._numbers)

    def feed(self, chunk: Chunk, first_line: int) -> None:
        if chunk.kind is Kind.OVERSIZED:
            self._bad.append(first_line)
            return
        data, number, counted, end = chunk.data, first_line, 0, -1
        self._familiar += any(text in data for text in self._routine)
        for _, hit, _ in self._search.find_matches_as_indexes(data):
            if hit > end:
                start, end = data.rfind(b"\n", 0, hit) + 1, data.index(b"\n", hit)
                number += data.count(b"\n", counted, start)
                counted = start
                self._numbers.append(number)
                self._texts.append(data[start:end].lstrip(b"\0")[:_KEPT_BYTES].decode(errors="replace"))

    def take(self, cursor: FileCursor, reading: Reading) -> Parsed:
        hits = pl.DataFrame({"line": self._numbers, "text": self._texts}, {"line": pl.Int64, "text": pl.String})
        rows = self._classify(hits, reading) if self._numbers else None
        parsed = Parsed(rows, self._familiar + (0 if rows is None else rows.height), self._bad)
        self._numbers, self._texts, self._bad, self._familiar = [], [], [], 0
        return parsed

    def _classify(self, hits: pl.DataFrame, reading: Reading) -> pl.DataFrame | None:
        clean = pl.col("text").str.replace_all(_LITTER, "")
        stamp = clean.str.extract(f"^({_STAMP}) ").str.replace("Z", "+00:00", literal=True)
        # The first pattern that matches names the event.
        event = pl.coalesce(
            pl.when(pl.col("text").str.contains(pattern.regex)).then(pl.lit(name))
            for name, pattern in self._patterns.items()
        )
        known = (
            hits.with_columns(
                text=reading.masker.column(clean.str.replace(_PREFIX, "")),
                stamp=stamp.str.to_datetime(
                    "%Y-%m-%dT%H:%M:%S%.f%z", time_unit="us", strict=False
                ).dt.replace_time_zone(None),
            )
            .with_columns(event=event)
            .drop_nulls("event")
        )
        parts = []
        for (name,), part in known.partition_by("event", as_dict=True).items():
            pattern = self._patterns[str(name)]
            holes = pl.col("text").str.extract_groups(pattern.regex).struct.unnest()
            parts.append(part.with_columns(holes) if pattern.holes else part)
        return pl.concat(parts, how="diagonal").sort("line") if parts else None
