"""Prints the list of named queries."""

from collections.abc import Collection

from rich.console import Console

from sweeper.forensics.named import NamedQuery
from sweeper.reporting.screen import Screen


def print_queries(queries: Collection[NamedQuery], console: Console) -> None:
    screen, width = Screen(console), max(len(query.name) for query in queries) + 2
    for query in queries:
        screen.wrapped(query.name.ljust(width), query.about, "bold")
    screen.show()
