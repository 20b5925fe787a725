"""sweeper as its user runs it: the installed command, with a config file, beside the CLIs."""

import json
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from sweeper.config import load_config
from sweeper.sweep.run import sweep
from tests.real.clis import until

_PROGRAM = Path(sys.executable).with_name("sweeper")
_PAUSE = 15  # seconds between sweeps, which leaves the cores to the other stories
_HEAD_START = 125  # seconds for which sweeper leaves a new CLI to its fleet, and a few more. No setting shortens it.


class Sweeper:
    def __init__(self, box, *sources, routes=None, **stalls):
        """`stalls` are settings of stalled_assignment."""
        self._box, self._config, self._said = box, box.home / "sweeper.toml", box.home / "sweeper.out"
        lines = [f'[[source]]\npath = "{source}"' for source in sources]
        lines += [
            f'[rules.{rule}]\ngrace = "1s"' for rule in ("lost_wake", "undelivered_message", "stalled_assignment")
        ]
        lines += [f'{name} = "{value}"' for name, value in stalls.items()]
        lines += [f'[watch]\ninterval = "{_PAUSE}s"', f'[recovery]\ntmux_socket = "{box.socket}"']
        if routes:
            lines.append(f"routes = {json.dumps(routes)}")
        self._config.write_text("\n".join(lines) + "\n")
        self._said.touch()

    @property
    def hook(self):
        """The command of a start-up hook."""
        return shlex.join(map(str, self._command("owed", "--hook")[0]))

    def sweep(self):
        """One acting sweep. Returns its open incidents."""
        result = self._run("sweep", "--act", "--json")
        summary = [(found["rule"], found["agent"], found["remedy"]) for found in result["incidents"]]
        self._said.write_text(f"The last sweep found: {summary}\n")
        return result["incidents"]

    def sweep_until(self, condition, what):
        def swept():
            self.sweep()
            return condition() or time.sleep(_PAUSE) or condition()

        self.until(swept, what)

    def sweep_past_every_wait(self, cli):
        """Only after the head start does sweeper's silence show a decision."""
        over = cli.status()["startedAt"] / 1000 + _HEAD_START
        self.sweep_until(lambda: time.time() > over, f"{cli.name}'s head start is over")
        self.sweep()
        time.sleep(_PAUSE / 3)  # for a turn that it started, so that the next sweep could send again
        self.sweep()

    @contextmanager
    def watching(self):
        with self._said.open("w") as out:
            command, options = self._command("watch", "--act")
            watch = subprocess.Popen(command, stdout=out, stderr=out, **options)
        try:
            yield
        finally:
            watch.terminate()
            watch.wait()

    def work(self, kind):
        """The text and the state of each piece, as of the last sweep."""
        return {(row["text"], row["state"]) for row in self._run("query", "FROM work", "--json") if row["kind"] == kind}

    def agents(self):
        return {agent["agent"]: agent["state"] for agent in self._run("status", "--json")["agents"]}

    def later(self, **delay):
        """The open incidents, by a clock that is ahead."""
        config, now = load_config(self._config), datetime.now(UTC) + timedelta(**delay)
        config = replace(config, state=str(self._box.home / "later"))
        return sweep(config, act=False, clock=lambda: now, environment=self._box.environment).incidents

    def statuses(self):
        """Of each re-send, from the ledger."""
        return [row["status"] for row in self._run("query", "FROM actions", "--stored", "--json")]

    def until(self, condition, what):
        until(condition, what, self._said.read_text)

    def _run(self, *arguments):
        command, options = self._command(*arguments)
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        return json.loads(done.stdout)

    def _command(self, *arguments):
        options = {"env": self._box.environment, "cwd": self._box.home, "stdin": subprocess.DEVNULL}
        return [_PROGRAM, *arguments, "--config", self._config], options
