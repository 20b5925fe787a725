"""Runs the real Claude Code and Codex in a private tmux and HOME, with an empty environment.

    with ScriptedModel(script) as model, sandbox(model) as box:
        builder = ClaudeCode(box, "builder")   # or Codex; it works in box.home / "builder"
        builder.start()
        builder.prompt("build it")
        builder.kill()
        builder.start(*builder.RESUME)

The CLIs are taken from $REAL_CLIS, or else from where `make test-real` installs them.
"""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

PROGRAMS = Path(os.environ.get("REAL_CLIS") or Path(__file__).parents[2] / ".real-clis/node_modules/.bin")
KEY = "not-a-real-key"
PATIENCE = 240  # seconds; only a failing test waits this long


def until(condition, what, seen=lambda: ""):
    """Waits for another process to get somewhere. `seen` describes where it got instead."""
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}\n{seen()}"
        time.sleep(0.1)
    return found


class Sandbox:
    def __init__(self, home, model):
        self.home, self.model, self.socket = home, model, str(home / "tmux")
        folders = [PROGRAMS, *(Path(shutil.which(name)).parent for name in ("node", "tmux")), "/usr/bin", "/bin"]
        self.environment = {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "TMUX_TMPDIR": str(home / "tmp"),
            "PATH": os.pathsep.join(dict.fromkeys(map(str, folders))),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            # The model's server is no proxy, so whatever a CLI tries to reach beyond loopback is refused there.
            "HTTP_PROXY": model.url(),
            "HTTPS_PROXY": model.url(),
            "NO_PROXY": "127.0.0.1,localhost",
        }
        (home / "tmp").mkdir()

    def tmux(self, *arguments, input=None):
        command = ["tmux", "-u", "-f", os.devnull, "-S", self.socket, *arguments]
        options = {"env": self.environment, "cwd": self.home, "capture_output": True, "encoding": "utf-8"}
        return subprocess.run(command, input=input, check=True, **options).stdout

    def processes(self):
        """Everything that was started with this HOME, including what has left its parent, as servers do."""
        found = psutil.process_iter(["environ"])
        return [process for process in found if (process.info["environ"] or {}).get("HOME") == str(self.home)]


@contextmanager
def sandbox(model):
    for program in ("tmux", "node"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    with tempfile.TemporaryDirectory(prefix="real-") as folder:  # a socket's path must be short
        box = Sandbox(Path(folder).resolve(), model)
        try:
            yield box
        finally:
            while left := box.processes():
                kill(left)


def kill(processes):
    """Stops them all first, so that none outlives another and writes down that it ended."""
    for step in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                step(process)
    until(lambda: not any(map(_is_alive, processes)), "the killed processes are gone")


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Cli:
    """A CLI in a tmux session of its name. It is started from a shell, which outlives it."""

    PROGRAM: str
    READY: str  # on the screen once it takes a prompt
    RESUME: tuple[str, ...]  # the arguments that resume its last session
    TRANSCRIPTS: str

    def __init__(self, box, name, working_dir=None):
        if not (PROGRAMS / self.PROGRAM).exists():
            pytest.skip(f"{self.PROGRAM} is not in {PROGRAMS}: run make test-real")
        self.box, self.name, self.working_dir = box, name, working_dir or box.home / name
        self.working_dir.mkdir(parents=True, exist_ok=True)
        self.home.mkdir(exist_ok=True)
        new = ("new-session", "-d", "-P", "-F", "#{pane_id} #{pane_pid}", "-s", name, "-x", "120", "-y", "40")
        self.pane, shell = box.tmux(*new, "-c", str(self.working_dir), "exec bash --norc --noprofile").split()
        self._shell = psutil.Process(int(shell))

    @property
    def home(self):
        return self.box.home / f".{self.PROGRAM}"

    def start(self, *arguments):
        self.box.tmux("send-keys", "-t", self.pane, "C-u", "printf '\\033c'", "Enter")
        self.until(lambda: self.READY not in self.screen(), "its screen is cleared")
        self.box.tmux("send-keys", "-t", self.pane, shlex.join([*self._prepare(), *arguments]), "Enter")
        self.until(lambda: self.READY in self.screen(), "it has started")

    def prompt(self, text, arrives_as=None):
        """Pastes the text and submits it, and returns once the model has been sent it."""
        heard = len(self.heard())
        blank = self.screen()
        self.box.tmux("load-buffer", "-b", self.name, "-", input=text)
        self.box.tmux("paste-buffer", "-p", "-d", "-b", self.name, "-t", self.pane)
        self.until(lambda: self.screen() != blank, "it shows the paste")

        def submitted():
            self.box.tmux("send-keys", "-t", self.pane, "Enter")  # a CLI that has just started drops some
            time.sleep(0.4)
            return any((arrives_as or text).strip() in request.news for request in self.heard()[heard:])

        self.until(submitted, "its model has the prompt")

    def kill(self):
        """Like `kill -9`, of the CLI and all that it has started."""
        kill(self.processes())

    def processes(self):
        return self._shell.children(recursive=True)

    def screen(self):
        return self.box.tmux("capture-pane", "-p", "-t", self.pane)

    def heard(self):
        return self.box.model.heard(self.name)

    def transcripts(self):
        """All that its kind of CLI has written down in this HOME."""
        return "".join(path.read_text(errors="replace") for path in self.home.glob(self.TRANSCRIPTS))

    def until(self, condition, what):
        return until(condition, f"{self.name}: {what}", self.screen)

    def _prepare(self):
        """Writes the settings that spare it every dialog, and returns its command."""
        raise NotImplementedError


class ClaudeCode(Cli):
    PROGRAM, READY, RESUME = "claude", "for shortcuts", ("--continue",)
    TRANSCRIPTS = "projects/*/*.jsonl"

    def status(self):
        """Its status file, which has `pid`, `sessionId` and `status`."""
        paths = [self.home / "sessions" / f"{process.pid}.json" for process in self.processes()]
        return json.loads(self.until(lambda: "".join(p.read_text() for p in paths if p.exists()), "it has a status"))

    def _prepare(self):
        path = self.box.home / ".claude.json"
        if not path.exists():  # once for all: a CLI that is running would write over a later change
            state = {"projects": {str(self.box.home): {"hasTrustDialogAccepted": True}}}
            state |= {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [KEY], "rejected": []}}
            path.write_text(json.dumps(state))
        return [
            "env",
            f"ANTHROPIC_BASE_URL={self.box.model.url(self.name)}",
            f"ANTHROPIC_API_KEY={KEY}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
            "CLAUDE_CODE_MAX_RETRIES=0",
            "claude",
            "--permission-mode=default",
            "--allowedTools=Bash,Read,Monitor",
        ]


class Codex(Cli):
    """One to a sandbox: its settings, and the server that runs its threads, belong to the HOME."""

    PROGRAM, READY, RESUME = "codex", "for shortcuts", ("resume", "--last")
    TRANSCRIPTS = "sessions/**/rollout-*.jsonl"

    def _prepare(self):
        (self.home / "config.toml").write_text(f"""
model = "scripted"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{self.box.model.url(self.name)}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[projects."{self.working_dir}"]
trust_level = "trusted"
""")
        return ["codex"]
