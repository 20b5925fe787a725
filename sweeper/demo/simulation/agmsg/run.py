"""The `run/` folder, and the processes whose ids are written in it."""

import subprocess
from datetime import UTC, datetime
from pathlib import Path

from sweeper.demo.simulation.clock import Clock

_PAST_EVERY_PID = 4_200_000


class Run:
    """The `run/` folder and its processes.

    When `live`, each process is a real one that only waits. Otherwise its id is one that no process can have.
    """

    def __init__(self, folder: Path, clock: Clock, *, live: bool) -> None:
        self.folder, self.clock, self._live = folder, clock, live
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._last_pid = _PAST_EVERY_PID

    def spawn(self, *command_line: str) -> int:
        if not self._live:
            self._last_pid += 7
            return self._last_pid
        # It ends when its input closes, so it cannot outlive this process.
        process = subprocess.Popen(["sh", "-c", "read -r line", *command_line], stdin=subprocess.PIPE)
        self._processes[process.pid] = process
        return process.pid

    def kill(self, pid: int | None) -> None:
        if process := self._processes.pop(pid or 0, None):
            process.communicate()

    def close(self) -> None:
        for pid in list(self._processes):
            self.kill(pid)

    def write(self, name: str, *lines: object, end: str = "\n", append: bool = False) -> None:
        self.folder.mkdir(exist_ok=True)
        with (self.folder / name).open("a" if append else "w", encoding="utf-8") as file:
            file.write("\n".join(map(str, lines)) + end)
        # A file that was older than the real process that it names would show that process to be another one.
        if name.endswith(".log") or not self._live or self.clock.now > datetime.now(UTC):
            self.clock.touch(self.folder / name)

    def remove(self, *names: str) -> None:
        for name in names:
            (self.folder / name).unlink(missing_ok=True)
