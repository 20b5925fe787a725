"""Finds which process runs each Codex thread: the one that has `thread-writer-locks/THREAD.lock` open.

That is usually a shared server and not the program in the pane, so a dead pane is not dead work. No lock is ever taken.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sweeper.core.clis import Cli
from sweeper.live.clis import cli_of
from sweeper.live.processes import Process, ProcessTable

_LOCKS = "thread-writer-locks"
_FIRST_WITH_LOCKS = (0, 177)  # the oldest version that is known to keep them


@dataclass(frozen=True)
class Writers:
    home: Path
    holders: Mapping[str, Process]  # by thread
    in_use: bool  # a Codex on this machine runs from this very folder, so it is not a copy
    complete: bool  # every Codex that can be seen showed its files

    def lock(self, thread: str) -> Path:
        return self.home / _LOCKS / f"{thread}.lock"

    def is_released(self, thread: str, version: str | None) -> bool:
        """Tells whether no process that can be seen from here runs it."""
        numbers = tuple(int(number) for number in re.findall(r"\d+", version or "")[:2])
        return numbers >= _FIRST_WITH_LOCKS and self.in_use and self.complete and thread not in self.holders

    def was_cut_off(self, thread: str, version: str | None) -> bool:
        """Tells whether its process ran here and was killed, and none runs it now, seen or unseen.

        A lock that is left over may be held in a container, but the next Codex to start removes the ones that are not.
        A shell snapshot is removed when its thread closes, and does not travel with rollouts synced from another host.
        """
        if not self.is_released(thread, version):
            return False
        try:
            locked = any(path.stem == thread for path in (self.home / _LOCKS).iterdir())
            return not locked and any(
                p.name.startswith(f"{thread}.") for p in (self.home / "shell_snapshots").iterdir()
            )
        except OSError:
            return False


def find_writers(home: Path, processes: ProcessTable, among: Iterable[Process]) -> Writers:
    home = home.resolve()
    running = {p: processes.open_files(p.pid) for p in among if cli_of(p) is Cli.CODEX}
    files = {Path(path): process for process, paths in running.items() for path in paths or ()}
    locks = (home / _LOCKS).resolve()
    return Writers(
        home,
        holders={path.stem: process for path, process in files.items() if path.parent == locks},
        in_use=any(path.is_relative_to(home) for path in files),
        complete=None not in running.values(),
    )
