"""Renders the object that `--json` prints."""

import json
import re
from datetime import datetime

import msgspec

from sweeper.core.result import SweepResult
from sweeper.core.times import as_utc

_NOT_ASCII = re.compile(r"[^\x00-\x7e]+")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def sweep_json(result: SweepResult) -> str:
    """Renders every field of the result, and `complete`."""
    return to_json({**msgspec.to_builtins(result, builtin_types=(datetime,)), "complete": result.complete})


def to_json(value: object) -> str:
    """Renders any value as JSON. The text is ASCII, so any terminal or locale can take it."""
    plain = msgspec.to_builtins(value, builtin_types=(datetime,))
    # msgspec's own encoder refuses a lone surrogate, which a file name or a cut message can hold.
    text = json.dumps(plain, indent=2, ensure_ascii=False, default=_iso_time)
    return _NOT_ASCII.sub(_escape, text)


def _iso_time(moment: datetime) -> str:
    return as_utc(moment).isoformat().replace("+00:00", "Z")


def _escape(found: re.Match[str]) -> str:
    # Strict readers, DuckDB among them, reject a whole document for one lone surrogate, even when it is escaped.
    return json.dumps(_SURROGATE.sub("\ufffd", found[0]))[1:-1]
