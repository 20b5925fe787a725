"""Makes a private fork of a state, into which a question can read what is new."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sweeper.store.state import LEDGER, State


@contextmanager
def fork_state(state: State, folder: Path) -> Iterator[State]:
    """Segments never change, so the fork only links to them. Its ledger is a copy, as `state` sees it."""
    folder.mkdir()
    with closing(sqlite3.connect(folder / LEDGER, isolation_level=None)) as ledger:
        state.ledger.backup(ledger)
        ledger.execute("PRAGMA synchronous = OFF")
        fork = State(folder, ledger)
        fork.evidence.mkdir()
        fork.scratch.mkdir()
        for (name,) in ledger.execute("SELECT name FROM segments WHERE retired_at IS NULL").fetchall():
            (fork.evidence / name).symlink_to(state.evidence / name)
        yield fork
