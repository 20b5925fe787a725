"""Makes an answer fit for a model's context: masked, marked as quoted, and short."""

import json
import textwrap
from collections.abc import Callable
from typing import Any

from sweeper.core.frames import pl
from sweeper.core.masking import Masker, is_id_field
from sweeper.core.safe_text import visible

MOST_ROWS = 100
ROOM = 24_000  # characters of JSON. A CLI cuts a much longer result itself, in the middle.
_LENGTHS = (8000, 2000, 500, 200)  # of one string: the first at which the answer fits
_MASKED = 4 * _LENGTHS[0]  # more than is shown, since half a secret no longer looks like one


def bounded(answer: dict[str, Any], masker: Masker) -> dict[str, Any]:
    """Shortens long strings, and then drops the last rows of the largest list. `cut` says what went."""
    lists = [name for name, value in answer.items() if isinstance(value, list) and name != "cut"]
    whole = _masked(answer | {name: answer[name][:MOST_ROWS] for name in lists}, masker)
    for length in _LENGTHS:
        short = _shortened(whole, length)
        if _size(short) <= ROOM:
            break
    cut = [f"Strings were cut after {length} characters."] if short != whole else []
    short = _each_string(short, lambda name, text: textwrap.indent(text, "> ", bool) if name == "text" else text)
    while _size(short) > ROOM:
        short[max(lists, key=lambda name: _size(short[name]))].pop()
    cut += [
        f"Only the first {len(short[name])} of `{name}` are given; ask for less to see the others."
        for name in lists
        if len(short[name]) < len(answer[name])
    ]
    return {**short, "cut": [*answer["cut"], *cut]}


def _masked(answer: dict[str, Any], masker: Masker) -> Any:
    """Masks all strings in one pass. Ids were masked as they were stored, and must stay usable."""
    texts: dict[str, str] = {}
    _each_string(answer, lambda _, text: texts.setdefault(text, visible(text[:_MASKED])))
    masked = dict(zip(texts, masker.series(pl.Series(list(texts.values()), dtype=pl.String)), strict=True))
    return _each_string(answer, lambda name, text: texts[text] if is_id_field(name) else masked[text])


def _shortened(answer: dict[str, Any], length: int) -> Any:
    return _each_string(answer, lambda _, text: text if len(text) <= length else f"{text[:length]} [cut]")


def _each_string(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """Copies JSON, and passes each string, with the name of its field, through `change`."""
    if isinstance(value, dict):
        return {key: _each_string(member, change, key) for key, member in value.items()}
    if isinstance(value, list):
        return [_each_string(member, change, name) for member in value]
    return change(name, value) if isinstance(value, str) else value


def _size(value: object) -> int:
    return len(json.dumps(value, indent=2, ensure_ascii=False))
