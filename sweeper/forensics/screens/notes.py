"""What sweeper could not see. An answer that rests on absence is worth no more than that."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import TYPE_CHECKING

from rich.console import Console

from sweeper.forensics.screens.heading import Setting
from sweeper.reporting.screen import Screen

if TYPE_CHECKING:
    from sweeper.forensics.model import Model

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


def print_age(model: "Model", zone: tzinfo, console: Console) -> None:
    """Rows have no heading to say that they are not of this moment."""
    if any(host.kept and host.live for host in model.hosts):
        screen = Screen(console)
        screen.wrapped("", Setting(model, zone).as_of())
        screen.show()
