"""Finds any of several texts, at gigabytes a second."""

from collections.abc import Callable, Iterable

import ahocorasick_rs


def search_for(texts: Iterable[str]) -> Callable[[bytes], list[int]]:
    """Makes a search for the texts, which gives the offset of each hit, in order."""
    needles = sorted({text.encode() for text in texts})
    if not needles:
        return lambda _: []
    automaton = ahocorasick_rs.BytesAhoCorasick(
        needles,
        matchkind=ahocorasick_rs.MatchKind.LeftmostFirst,  # only the leftmost kinds use SIMD
        implementation=ahocorasick_rs.Implementation.DFA,
    )
    return lambda data: [start for _, start, _ in automaton.find_matches_as_indexes(data)]
