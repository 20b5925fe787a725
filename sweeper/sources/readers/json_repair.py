"""Recovers the records of a JSON line that does not parse. One dropped final answer would look like a dead turn."""

import json
import re
import string

from sweeper.sources.readers.prefixes import COLOUR, PREFIX

_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_PREFIX = re.compile(PREFIX)
_COLOUR = re.compile(COLOUR)
_GAP = re.compile(r"[\s\ufeff\x1a]*")
_ZEROED = re.compile(rb"\0+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_RESTARTS = 50


def repair(line: bytes) -> list[bytes | None]:
    """Returns each record that the line holds, as valid JSON, with None wherever something is lost.

    Copes with a byte-order mark, a collector's prefix, colour codes, invalid UTF-8, lone surrogates, NaN, two records
    on one line, and a whole record written over the stump of another. NULs stand where a power cut zeroed records.
    """
    found: list[bytes | None] = []
    for number, piece in enumerate(_ZEROED.split(line)):
        if number:
            found.append(None)
        found += _records_in(piece)
    return [record for place, record in enumerate(found) if record or not place or found[place - 1]]


def _records_in(piece: bytes) -> list[bytes | None]:
    text = piece.decode("utf-8-sig", errors="replace")
    text = _PREFIX.sub("", _COLOUR.sub("", text), count=1).rstrip(string.whitespace)
    records: list[bytes | None] = []
    position = 0
    while (position := _GAP.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        found = _record_at(text, position)
        if found is None:
            return [*records, None, *_last_record(text, position)]
        records.append(found[0])
        position = found[1]
    return records


def _record_at(text: str, position: int) -> tuple[bytes, int] | None:
    try:
        value, end = _DECODER.raw_decode(text, position)
        clean = _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False))
    except (ValueError, RecursionError):
        return None
    return (clean.encode(), end) if isinstance(value, dict) else None


def _last_record(text: str, position: int) -> list[bytes]:
    """Finds the object that ends the line. Any other may be a piece of the stump, and is no record."""
    for _ in range(_MOST_RESTARTS):
        position = text.find('{"', position + 1)
        if position < 0:
            break
        found = _record_at(text, position)
        if found and found[1] == len(text):
            return [found[0]]
    return []
