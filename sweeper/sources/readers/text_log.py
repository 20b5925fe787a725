"""Picks the lines that a parser knows out of a text log.

Nearly every line is of no interest, so literal text is searched for first and the patterns run on the hits alone.
"""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from sweeper.core.frames import pl
from sweeper.core.masking import MASKING_ROOM, Masker
from sweeper.sources.parsing.patterns import compile_pattern
from sweeper.sources.parsing.spec import LogSpec
from sweeper.sources.readers.chunks import Chunk, Kind, count_lines
from sweeper.sources.readers.cursors import FileCursor, fingerprint_of
from sweeper.sources.readers.gathering import Fed, Parsed
from sweeper.sources.readers.identity import Habits
from sweeper.sources.readers.prefixes import COLOUR, PREFIX
from sweeper.sources.readers.search import search_for

KEPT_CHARACTERS = 4096
_COLOUR = re.compile(COLOUR.encode())
_LITTER = r"[\r\u{feff}]"


class TextLog:
    habits = Habits(longest_line=1 << 20, rotates=True)

    def __init__(self, spec: LogSpec) -> None:
        self.spec, self.fingerprint = spec, fingerprint_of(spec)
        self._patterns = {event: compile_pattern(line.pattern) for event, line in spec.lines.items()}
        self._routine = spec.routine
        self._any_prefix = any(line.pattern.startswith("{") for line in spec.lines.values())
        self._search = search_for(pattern.needle for pattern in self._patterns.values())
        self._numbers: list[int] = []
        self._texts: list[str] = []
        self._recognised: set[int] = set()  # cursors with a routine line that `parse` may not have counted yet

    def feed(self, chunk: Chunk, cursor: FileCursor) -> Fed:
        first = cursor.trail.lines + 1
        if chunk.kind is Kind.OVERSIZED:
            return Fed(1, 0, [first])
        data = _COLOUR.sub(b"", chunk.data) if b"\x1b" in chunk.data else chunk.data
        hits = self._search(data)
        if not cursor.known_lines and cursor.id not in self._recognised:
            routine = [hit for text in self._routine if (hit := data.find(text.encode())) >= 0]
            if any(data.endswith(b"\n", 0, hit) or not hit for hit in routine):
                self._recognised.add(cursor.id)
            hits = sorted([*hits, *routine])
        number, counted, end, before = first, 0, -1, len(self._numbers)
        for hit in hits:
            if hit > end:
                start, end = data.rfind(b"\n", 0, hit) + 1, data.index(b"\n", hit)
                number += count_lines(data[counted:start])
                counted = start
                # After a power cut, NULs part the stump of one line from the whole of the next.
                line = data[start:end].rstrip(b"\0\r").rpartition(b"\0")[2]
                self._numbers.append(number)
                self._texts.append(line.decode(errors="replace")[: KEPT_CHARACTERS + MASKING_ROOM])
        lines = number - first + count_lines(data[counted:])
        return Fed(lines, len(self._numbers) - before, [], weight=sum(map(len, self._texts[before:])))

    def take(self) -> dict[str, list[Any]]:
        taken: dict[str, list[Any]] = {"line": self._numbers, "text": self._texts}
        self._numbers, self._texts = [], []
        return taken

    def parse(self, taken: dict[str, list[Any]], masker: Masker) -> Parsed:
        hits = pl.DataFrame(taken, {"line": pl.Int64, "text": pl.String})
        text = pl.col("text")
        rows = masker.frame(_unwrap(hits)).with_columns(text.str.head(KEPT_CHARACTERS))
        rows = rows.with_columns(event=self._event(rows["text"]))
        parts = []
        for (name,), part in rows.with_row_index("_order").partition_by("event", as_dict=True).items():
            pattern = self._patterns.get(str(name))
            holes = [text.str.extract_groups(pattern.regex).struct.unnest()] if pattern and pattern.holes else []
            parts.append(part.with_columns(holes))
        rows = pl.concat(parts, how="diagonal").sort("_order").drop("_order")
        matched = pl.col("event").is_not_null()
        # Behind a prefix that the patterns do not allow for, routine text must not pass for the format.
        routine = partial(hits["text"].str.contains, literal=True) if self._any_prefix else text.str.starts_with
        known = pl.any_horizontal(matched, *map(routine, self._routine))
        return Parsed(rows, *rows.select(kept=matched, known=known).get_columns())

    def _event(self, texts: pl.Series) -> pl.Expr:
        """Names each line by the first pattern that matches. Most cannot match here, and are not compiled."""
        text, whole = pl.col("text"), texts.unique().str.join("\n").item()
        possible = {name: pattern.regex for name, pattern in self._patterns.items() if pattern.needle in whole}
        named = (pl.when(text.str.contains(regex)).then(pl.lit(name)) for name, regex in possible.items())
        return pl.coalesce(*named, pl.lit(None, pl.String))


def _unwrap(lines: pl.DataFrame) -> pl.DataFrame:
    """Gives each line as its program wrote it, with the time that its collector gave it."""
    text, stamp = pl.col("text"), pl.col("stamp")
    lines = lines.with_columns(text.str.replace_all(_LITTER, ""))
    return lines.with_columns(text.str.replace(PREFIX, ""), stamp=text.str.extract(PREFIX)).with_columns(
        stamp.str.replace("Z", "+00:00", literal=True)
        .str.replace(",", ".", literal=True)
        .str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%z", time_unit="us", time_zone="UTC", strict=False)
        .dt.replace_time_zone(None)
    )
