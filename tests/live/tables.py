"""A process table that a test fills in, and the files that a running CLI keeps."""

import json
from dataclasses import dataclass, field

from sweeper.live.processes import Missing, Process, SystemProcesses

HERE = "linux:1111:pid:[1]"


@dataclass
class Table:
    processes: list[Process] = field(default_factory=list)
    files: dict[int, list[str] | None] = field(default_factory=dict)
    hidden: tuple[int, ...] = ()
    place: str | None = HERE
    variables: dict[int, dict[str, str]] = field(default_factory=dict)

    def find(self, pid):
        return next(
            (p for p in self.processes if p.pid == pid), Missing.UNKNOWN if pid in self.hidden else Missing.GONE
        )

    def descendants(self, pid):
        return [d for child in self.processes if child.parent == pid for d in (child, *self.descendants(child.pid))]

    def everything(self):
        return self.processes

    def open_files(self, pid):
        return self.files.get(pid, [])

    def variable(self, pid, name):
        return self.variables.get(pid, {}).get(name)

    def in_foreground(self, pid):
        return True

    def domain(self):
        return self.place


def write_status(home, process, *, at=None, **fields):
    """`process` is one of a Table's, or the pid of a real one. A field given as None is left out."""
    real = isinstance(process, int)
    process = SystemProcesses().find(process) if real else process
    status = {
        "pid": process.pid,
        "sessionId": "s1",
        "cwd": process.working_dir,
        "startedAt": int(process.started.timestamp() * 1000) + 400,
        "procStart": str(process.start_ticks),
        "pidDomain": SystemProcesses().domain() if real else HERE,
        "status": "busy",
        "statusUpdatedAt": int((at or process.started).timestamp() * 1000),
    } | fields
    path = home / "sessions" / f"{process.pid}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({key: value for key, value in status.items() if value is not None}))
    return path
