"""The real CLIs call the MCP server, added by the lines that `init` prints."""

import json
import shlex
import subprocess
import uuid

import pytest

from sweeper.setup.mcp_clients import mcp_lines
from tests.real.clis import ClaudeCode, Codex
from tests.real.model import Call, Say
from tests.real.steps import JOB, kill_mid_turn
from tests.real.supervisor import Sweeper


def add_server(cli, kind):
    (line,) = mcp_lines(cli.box.home / "sweeper.toml", {kind}).values()
    subprocess.run(shlex.split(line), env=cli.box.environment, cwd=cli.box.home, check=True, capture_output=True)


class ClaudeWithServer(ClaudeCode):
    def _prepare(self):
        command = super()._prepare()
        return [*command[:-1], f"{command[-1]},mcp__sweeper"]

    def call(self, tool, **arguments):
        return Call(f"mcp__sweeper__{tool}", arguments)


class CodexWithServer(Codex):
    def _prepare(self):
        """Its settings are written once, since `codex mcp add` edits them."""
        return ["codex"] if (self.home / "config.toml").exists() else super()._prepare()

    def call(self, tool, **arguments):
        return Call(tool, arguments, "mcp__sweeper")


def ask(cli, tool, **arguments):
    """Prompts until the CLI offers the tool, as it does once the server has started, and returns the tool's answer."""
    heard, tries = len(cli.heard()), []

    def script(request):
        offered = "mcp__sweeper" in json.dumps(request.body)  # Claude Code names it only among the messages
        return cli.call(tool, **arguments) if offered and not request.follows_a_tool else Say(f"Over {tries[-1]}.")

    def answered():
        tries.append(uuid.uuid4().hex[:8])
        cli.prompt(f"Ask {tool}, try {tries[-1]}.")
        cli.until(lambda: f"Over {tries[-1]}." in cli.screen(), "its turn is over")
        return [entry.text for request in cli.heard()[heard:] for entry in request.new if entry.role == "tool"]

    cli.box.model.script = script
    text = cli.until(answered, "the tool has answered")[-1]
    assert "{" in text, text
    return json.JSONDecoder().raw_decode(text[text.index("{") :])[0]


@pytest.mark.parametrize(("make", "kind"), [(ClaudeWithServer, "claude-code"), (CodexWithServer, "codex")])
def test_a_fresh_session_finds_the_work_that_its_crashed_predecessor_had(box, make, kind):
    box.environment["MCP_TIMEOUT"] = "200000"
    worker = make(box, "worker")
    worker.start()
    kill_mid_turn(worker, lambda: worker.prompt(JOB))
    Sweeper(box, worker.home)
    add_server(worker, kind)
    if kind == "codex":  # by default, it gives a server little time to start
        with (worker.home / "config.toml").open("a") as settings:
            settings.write("startup_timeout_sec = 200\n")
    worker.start()

    answer = ask(worker, "owed")
    (lost,) = [item for item in answer["items"] if item["state"] == "lost"]
    assert (answer["agent"], lost["text"]) == ("worker", "> " + JOB.replace("\n", "\n> "))
    assert ask(worker, "done", id=lost["id"])["closed"] == [f"closed item {lost['id']}, from user"]
