"""Masks secrets before text is stored or shown.

Copies of a message must still match once they are masked. So no step depends on where a line starts, or on how many
times the text has been escaped as JSON, and JSON stays valid.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import reduce
from operator import and_, or_

from sweeper.core.frames import pl
from sweeper.core.masking import commands, labels, pins, randomness, shapes, tokens
from sweeper.core.masking.shapes import holds_secret
from sweeper.core.masking.values import MASK

__all__ = ["MASK", "MASKING_ROOM", "Masker", "holds_secret", "is_id_field"]

MASKING_ROOM = 256  # text is masked before its last cut, with this much beyond it, so that half a secret is never kept

# A step runs in Python, but only on the texts in which Rust's engine finds each of its signs.
_STEPS: tuple[tuple[tuple[str, ...], Callable[[str], str]], ...] = (
    ((tokens.SIGN,), tokens.mask),
    ((commands.SIGN,), commands.mask),
    (randomness.SIGNS, randomness.mask),
    ((pins.SIGN,), pins.mask),
    ((labels.SIGN,), labels.mask),
)
# In one search, the signs outgrow the engine's cache of states, and it takes three times as long as these two.
_SEARCHES = ["|".join(signs[0] for signs, _ in steps) for steps in (_STEPS[:3], _STEPS[3:])]
_ID_FIELD = re.compile(r"(?:.*_)?(?:ids?|uuid|ref|session|thread|parent)")


def is_id_field(name: str) -> bool:
    """Tells whether a field holds ids.

    An id may look random, and rows are joined by it. So only a well-known shape is masked in such a field.
    """
    return _ID_FIELD.fullmatch(name) is not None


class Masker:
    """Masks what looks like a secret, and the keys that sweeper itself was given."""

    def __init__(self, keys: Iterable[str] = ()) -> None:
        self._keys = sorted({key for key in keys if len(key) >= 8}, key=len, reverse=True)

    def column(self, text: pl.Expr) -> pl.Expr:
        return text.map_batches(self.series, pl.String)

    def frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Returns the same frame if there is nothing to mask."""
        names = [name for name, kind in frame.schema.items() if kind == pl.String]
        frame = _in_columns(frame, names, self._shapes)
        return _in_columns(frame, [name for name in names if not is_id_field(name)], _by_steps)

    def series(self, texts: pl.Series) -> pl.Series:
        return _by_steps(self._shapes(texts))

    def text(self, text: str) -> str:
        return str(self.series(pl.Series([text.encode(errors="replace").decode()])).item())

    def _shapes(self, texts: pl.Series) -> pl.Series:
        """Masks the well-known shapes. Few texts hold a secret, so one search finds those that need the passes."""
        suspects = _places_of(["|".join([shapes.ANY, *map(pl.escape_regex, self._keys)])], texts)
        if suspects.is_empty():
            return texts
        text = pl.lit(texts.gather(suspects))
        for key in self._keys:
            text = text.str.replace_all(key, MASK, literal=True)
        for pattern, replacement in shapes.PASSES:
            text = text.str.replace_all(pattern, replacement)
        return texts.clone().scatter(suspects, pl.select(text).to_series())


def _in_columns(frame: pl.DataFrame, names: list[str], mask: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """Masks some columns of a frame.

    All their text goes as one series, since each call of the regex engine costs as much as a thousand rows.
    """
    filled = [name for name in names if frame[name].null_count() < frame.height]
    if not filled:
        return frame
    texts = pl.concat([frame[name].drop_nulls() for name in filled]).unique()
    if (masked := mask(texts)) is texts:
        return frame
    changed = masked != texts
    return frame.with_columns(pl.col(filled).replace(texts.filter(changed), masked.filter(changed)))


def _places_of(patterns: Iterable[str], texts: pl.Series) -> pl.Series:
    """Finds the texts that match."""
    return reduce(or_, map(texts.str.contains, patterns)).arg_true()


def _by_steps(texts: pl.Series) -> pl.Series:
    places = _places_of(_SEARCHES, texts)
    if places.is_empty():
        return texts
    suspects = texts.gather(places)
    distinct = suspects.unique()
    before = distinct.to_list()
    after = list(before)
    for signs, mask in _STEPS:
        for index in reduce(and_, map(distinct.str.contains, signs)).arg_true():
            after[index] = mask(after[index])
    if after == before:
        return texts
    return texts.clone().scatter(places, suspects.replace_strict(distinct, pl.Series(after, dtype=pl.String)))
