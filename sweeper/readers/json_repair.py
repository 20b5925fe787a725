"""Recovers the records of a JSON line that does not parse. One dropped final answer would look like a dead turn."""

import json
import re
import string

from sweeper.readers.prefixes import COLOUR, PREFIX

_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_PREFIX = re.compile(PREFIX)
_COLOUR = re.compile(COLOUR)
_GAP = re.compile(r"[\s\ufeff\x1a\0]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_RESTARTS = 50


def repair(line: bytes) -> tuple[list[bytes], bool]:
    """Each record that the line holds, as valid JSON, and whether nothing else was in it.

    Copes with a byte-order mark, a collector's prefix, colour codes, NUL runs between records, invalid UTF-8, lone
    surrogates, NaN, two records on one line, and a whole record written over the stump of another.
    """
    text = line.strip(b"\0").decode("utf-8-sig", errors="replace")
    text = _PREFIX.sub("", _COLOUR.sub("", text).lstrip("\0"), count=1).rstrip("\0" + string.whitespace)
    records: list[bytes] = []
    position = 0
    while (position := _GAP.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        found = _record_at(text, position)
        if found is None:
            return records + _last_record(text, position), False
        records.append(found[0])
        position = found[1]
    return records, True


def _record_at(text: str, position: int) -> tuple[bytes, int] | None:
    try:
        value, end = _DECODER.raw_decode(text, position)
        clean = _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False))
    except (ValueError, RecursionError):
        return None
    # A zeroed block can run from a string in one record to a string in a later one, and what is left still parses.
    if text.find("\0", position, end) >= 0:
        return None
    return (clean.encode(), end) if isinstance(value, dict) else None


def _last_record(text: str, position: int) -> list[bytes]:
    """Only an object that ends the line is a record; any other may be a piece of the stump."""
    for _ in range(_MOST_RESTARTS):
        position = text.find('{"', position + 1)
        if position < 0:
            break
        found = _record_at(text, position)
        if found and found[1] == len(text):
            return [found[0]]
    return []
