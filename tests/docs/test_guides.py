"""Follows the guides that show their output: makes each file, and runs each command. `...` stands for any output."""

import re
import shlex
import subprocess
from pathlib import Path

from tests.command import sweeper

TOP = Path(__file__).parents[2]
GUIDE = (TOP / "docs/extending.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"(?ms)(?:^`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```", GUIDE)


def run(command):
    program, *words = shlex.split(command)
    if program != "sweeper":
        return subprocess.check_output([program, *words], text=True)
    done = sweeper(*words)
    assert (done.status, done.err) == (int(words[0] == "sweep"), ""), done.out
    return done.out


def follow(text):
    """Runs a block's commands, checks what each prints, and returns the last output."""
    for command, shown in re.findall(r"(?ms)^\$ ([^\n]*)\n(.*?)(?=^\$ |\Z)", text):
        output = run(command)
        pattern = ".*".join(re.escape(part.strip("\n")) for part in shown.split("..."))
        assert re.fullmatch(pattern, output.strip("\n"), re.DOTALL), f"$ {command}\n{output}"
    return output


def test_the_lost_message_is_told_as_the_concepts_page_shows(monkeypatch):
    monkeypatch.chdir(TOP)
    monkeypatch.setenv("COLUMNS", "120")
    swept, traced = re.findall(r"(?ms)^```console\n(.*?)^```", (TOP / "docs/concepts.md").read_text(encoding="utf-8"))
    assert "stalled_assignment" in follow(swept)
    assert "LOST" in follow(traced)


def test_the_guide_adds_a_fleet_and_a_rule_with_no_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    for name, language, text in BLOCKS:
        if name:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
            continue
        assert language == "console"
        output = follow(text)
    assert "slow_start" in output
    assert {Path(name).suffix for name, *_ in BLOCKS if name} == {".log", ".sql", ".toml"}
    unconfigured = sweeper("query", "FROM messages", "--state", "state")
    assert "swept with the parser 'relay'" in " ".join(unconfigured.err.split())
    assert not sweeper("query", "FROM messages", "--config", "sweeper.toml").err
