"""Finds the work that a fleet of AI coding agents lost, proves it, and re-sends it.

`connect` is the one public name. Every module below this one may change in any release.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable
    from datetime import datetime
    from os import PathLike

    from duckdb import DuckDBPyConnection

__all__ = ["connect"]


def connect(
    *folders: str | PathLike[str],
    config: str | PathLike[str] | None = None,
    state: str | PathLike[str] | Iterable[str | PathLike[str]] = (),
    now: str | datetime | None = None,
    stored: bool = False,
) -> DuckDBPyConnection:
    """Returns a read-only DuckDB connection to a snapshot of the model. `sweeper schema` explains its tables.

        sweeper.connect().sql("FROM work WHERE loss IS NOT NULL").pl()

    With no arguments it reads the default config's state, and what the sources have gained since the last sweep.
    It holds no lock and reaches no file. A source that cannot be read gives a warning.

    Args:
        folders: Fleets' folders, recognised by content, to read in place of a state.
        config: A config file, in place of the default one.
        state: A state folder, or those of several hosts.
        now: Judge as of this time, as for a copy. A time with no zone is in UTC.
        stored: Use only what the last sweep stored.
    """
    from sweeper.notebook import open_connection  # every sweep imports this package, and most need no DuckDB

    return open_connection(folders, config=config, state=state, now=now, stored=stored)
