"""A real tmux server on a socket of its own, whose panes run the stand-in CLI."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

SHELL = "bash --norc --noprofile"


def until(condition):
    """Waits for another process to get somewhere."""
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


class PrivateTmux:
    def __init__(self, folder):
        self.folder, self.socket = folder, str(folder / "socket")
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        for name in ("claude", "codex"):
            shutil.copy(Path(__file__).with_name("stand_in_cli.py"), folder / name)

    def run(self, *arguments, check=True):
        command = ["tmux", "-u", "-f", os.devnull, "-S", self.socket, *arguments]
        environment = self.environment | {"LC_ALL": "C.UTF-8", "SHELL": "/bin/sh", "HISTFILE": ""}
        return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", check=check).stdout

    def open(self, session, working_dir, command=SHELL):
        Path(working_dir).mkdir(parents=True, exist_ok=True)
        new = ("new-session", "-d", "-P", "-F", "#{pane_id}", "-s", session, "-c", str(working_dir))
        return self.run(*new, "-x", "100", "-y", "30", f"exec {command}").strip()

    def start(self, session, working_dir, program="claude", state="idle", on_paste="show", wrapper="{}"):
        """Types the command at a shell, as a fleet or a person would, so that the shell outlives the CLI."""
        pane = self.open(session, working_dir)
        words = [sys.executable, "-IS", self.folder / program, self.folder / f"{session}.log", state, on_paste]
        self.run("send-keys", "-t", pane, wrapper.format(shlex.join(map(str, words))), "Enter")
        until(lambda: any(sign in self.shows(pane) for sign in ("for shortcuts", "esc to cancel", "new version")))
        return pane

    def shows(self, pane):
        return self.run("capture-pane", "-p", "-t", pane)

    def ask(self, pane, variable):
        return self.run("display-message", "-p", "-t", pane, f"#{{{variable}}}").strip()

    def received(self, session):
        log = self.folder / f"{session}.log"
        return [tuple(json.loads(line)) for line in log.read_text().splitlines()] if log.exists() else []


@contextmanager
def private_tmux():
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    with tempfile.TemporaryDirectory(prefix="tmux-") as folder:  # a socket's path must be short
        server = PrivateTmux(Path(folder))
        try:
            yield server
        finally:
            server.run("kill-server", check=False)
