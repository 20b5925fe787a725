"""Prints what sweeper could not see. An answer that rests on absence is worth no more than that."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console

from sweeper.reporting.screen import Screen

if TYPE_CHECKING:
    pass

_MOST_GAPS = 5


def add_gaps(screen: Screen, gaps: Sequence[str]) -> None:
    for gap in gaps[:_MOST_GAPS]:
        screen.wrapped("Not seen: ", gap, "bold yellow")
    if len(gaps) > _MOST_GAPS:
        screen.whole("Not seen: ", f"{len(gaps) - _MOST_GAPS:,} more; see `sweeper doctor`", "bold yellow")


def print_gaps(gaps: Sequence[str], console: Console) -> None:
    if gaps:
        screen = Screen(console)
        add_gaps(screen, list(dict.fromkeys(gaps)))
        screen.show()
