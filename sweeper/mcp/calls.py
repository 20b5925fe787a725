"""Runs each call of a tool in a process of its own.

So no call changes what the next sees, an idle server holds no model, and a call that takes too much can be ended
whatever it is doing. The state survives a kill at any point.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
import psutil

from sweeper.config import Config
from sweeper.core.errors import SweeperError
from sweeper.forensics.scope import Scope

_PAUSE = 0.05  # seconds between looks at a call's memory


@dataclass(frozen=True)
class Limits:
    seconds: int = 50  # Codex gives a tool 60
    megabytes: int = 2000


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Mapping[str, object]
    config: Config
    scope: Scope
    agent: str | None  # the one that the server was started for
    session_id: str | None
    limits: Limits


async def run_call(call: Call) -> dict[str, Any]:
    """Returns the tool's answer, or raises its error. A call that is cancelled is ended too."""
    with tempfile.TemporaryDirectory(prefix="sweeper-mcp-") as folder:  # it also takes what a killed call leaves
        asked, answered = Path(folder, "call"), Path(folder, "answer")
        asked.write_bytes(pickle.dumps(call))
        async with await anyio.open_process(
            [sys.executable, "-P", "-m", "sweeper.mcp.worker", asked, answered],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=None,
            env={**os.environ, "TMPDIR": folder},
        ) as worker:
            try:
                with anyio.move_on_after(call.limits.seconds):
                    while worker.returncode is None:
                        _check_memory(worker.pid, call.limits)
                        await anyio.sleep(_PAUSE)
                if worker.returncode is None:
                    raise SweeperError(f"the call was ended after {call.limits.seconds} s; ask for less, or try again")
            finally:
                with suppress(ProcessLookupError):
                    worker.kill()
        if worker.returncode:
            raise SweeperError(f"the call failed with status {worker.returncode}; the server's log has the cause")
        answer: dict[str, Any] = json.loads(answered.read_bytes())
    if "error" in answer:
        raise SweeperError(answer["error"])
    return answer


def _check_memory(pid: int, limits: Limits) -> None:
    """Raises if the worker uses too much memory.

    DuckDB's own limit leaves out long strings, lists, and the rows that it hands over.
    """
    with suppress(psutil.NoSuchProcess):
        if psutil.Process(pid).memory_info().rss > limits.megabytes * 10**6:
            raise SweeperError(f"the call was ended for using over {limits.megabytes} MB of memory; ask for less")
