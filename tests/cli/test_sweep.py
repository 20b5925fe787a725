import json
import resource
import shutil
import subprocess
import sys

import pytest

from sweeper.config import default_config_path, default_state_path
from tests.command import SAMPLE, SAMPLE_NOW, sweeper
from tests.parsers import claude_rows

FLEET = (SAMPLE / "PinkyBot", SAMPLE / "claude")


def test_a_fleet_before_its_trouble_exits_0(tmp_path):
    run = sweeper("sweep", *FLEET, "--state", tmp_path, "--now", "2026-07-16T14:00:30Z")
    assert (run.status, run.err) == (0, "")
    assert run.out.startswith("All clear")


def test_an_incident_exits_1_and_quiet_tells_it_once(tmp_path):
    arguments = ("sweep", *FLEET, "--state", tmp_path, "--now", SAMPLE_NOW, "--quiet")
    first, second = sweeper(*arguments), sweeper(*arguments)
    assert first.status == second.status == 1
    assert "CRITICAL stalled_assignment on quill" in first.out
    assert (second.out, second.err) == ("", "")


def test_each_bad_source_gets_one_line_and_the_rest_are_still_swept(tmp_path):
    broken = shutil.copytree(SAMPLE.with_name("replay-loop") / "PinkyBot", tmp_path / "broken")
    corrupt = broken / "data" / "conversations_agent_comms.db"
    corrupt.write_bytes(b"\xff" * 9000)
    (tmp_path / "photos").mkdir()
    sources = (tmp_path / "missing", tmp_path / "photos", broken, *FLEET)
    run = sweeper("sweep", *sources, "--state", tmp_path / "state", "--now", SAMPLE_NOW, "--json")
    assert run.status == 3
    for path, cause, fix in [
        (tmp_path / "missing", "no such folder", "check the path"),
        (tmp_path / "photos", "is not a folder that sweeper knows", "give an install's top folder"),
        (corrupt, "is corrupt", "restore it from a backup"),
    ]:
        (line,) = [line for line in run.err.splitlines() if line.startswith(f"error: {path}: ")]
        assert cause in line and fix in line
    printed = json.loads(run.out)
    assert printed["complete"] is False
    assert ("stalled_assignment", "quill") in [(i["rule"], i["agent"]) for i in printed["incidents"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*FLEET, "--now", SAMPLE_NOW, "--act"), "--act cannot be used with --now"),
        ((*FLEET, "--now", "soon"), "--now: 'soon' is not a time"),
        ((*FLEET, "--wait", "5m"), "it needs --act"),
        ((*FLEET, "--act", "--wait", "5"), "--wait: '5' is not a duration"),
        ((*FLEET, "--quiet", "--json"), "--quiet cannot be used with --json"),
        (("--config", "/no/such.toml"), "/no/such.toml: cannot be read"),
        ((), "there is nothing to sweep"),
    ],
)
def test_bad_usage_exits_2_with_one_line_and_sweeps_nothing(tmp_path, arguments, message):
    run = sweeper("sweep", *arguments, "--state", tmp_path / "state")
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ('pth = "y"', "path"),
        ('kind = "pinkbot"', "pinkybot"),
        ("[rules.lost_wak]\nenabled = false", "lost_wake"),
        ("[rules.lost_wake]\nenable = false", "enabled"),
    ],
)
def test_a_typo_in_the_config_exits_2_with_the_file_and_the_word_meant(tmp_path, text, meant):
    config = tmp_path / "sweeper.toml"
    config.write_text(f'state = "state"\n[[source]]\npath = "x"\n{text}')
    run = sweeper("sweep", "--config", config)
    assert run.status == 2
    assert run.err.startswith(f"error: {config}: ")
    assert run.err.endswith(f"did you mean {meant!r}?\n")


def test_a_damaged_state_exits_3_with_one_line(tmp_path):
    (tmp_path / "ledger.db").write_text("garbage" * 99)
    run = sweeper("sweep", *FLEET, "--state", tmp_path)
    assert (run.status, run.err.count("\n")) == (3, 1)
    assert "ledger.db: is damaged" in run.err


def test_a_disk_that_fills_exits_3_with_one_line_and_the_next_sweep_misses_nothing(tmp_path):
    arguments = ("sweep", *FLEET, "--state", tmp_path, "--now", SAMPLE_NOW)
    full = subprocess.run(
        [sys.executable, "-m", "sweeper", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000)),
        capture_output=True,
        text=True,
    )
    assert (full.returncode, full.stderr.count("\n")) == (3, 1)
    assert str(tmp_path) in full.stderr
    assert "CRITICAL stalled_assignment on quill" in sweeper(*arguments).out


def test_folders_swept_by_hand_leave_a_configured_fleets_state_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    default_config_path().parent.mkdir(parents=True)
    default_config_path().write_text('[[source]]\npath = "~/PinkyBot"\n')
    state = json.loads(sweeper("sweep", SAMPLE / "claude", "--json").out)["state"]
    assert state.startswith(str(default_state_path() / "copies"))
    assert not (default_state_path() / "ledger.db").exists()


def test_folders_swept_with_act_use_the_state_and_the_names_of_the_default_config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    default_config_path().parent.mkdir(parents=True)
    default_config_path().write_text(f'state = "~/kept"\n[[source]]\nname = "mine"\npath = "{SAMPLE / "claude"}"\n')
    result = json.loads(sweeper("sweep", SAMPLE / "claude", "--act", "--json").out)
    assert (result["state"], result["sources"][0]["name"]) == (str(tmp_path / "kept"), "mine")


def test_a_state_with_a_backslash_beside_glob_characters_is_refused(tmp_path):
    run = sweeper("sweep", *FLEET, "--state", tmp_path / "a\\b [1]", "--now", SAMPLE_NOW)
    assert (run.status, run.err.count("\n")) == (3, 1)
    assert "has both a backslash and" in run.err


@pytest.mark.parametrize("odd", ["source", "state"])
def test_a_folder_whose_name_is_not_utf_8_is_named(tmp_path, odd):
    source, state = (tmp_path / (name + "\udcff" * (name == odd)) for name in ("source", "state"))
    run = sweeper("sweep", shutil.copytree(SAMPLE / "claude", source), "--state", state, "--now", SAMPLE_NOW, "--json")
    assert (run.status, run.err.count("\n")) == (3, 1)
    assert run.err.startswith(f"error: {tmp_path / odd}\\xff: its name is not UTF-8")


def test_it_will_not_act_on_only_some_folders_of_the_default_config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    default_config_path().parent.mkdir(parents=True)
    default_config_path().write_text("".join(f'[[source]]\npath = "{path}"\n' for path in FLEET))
    run = sweeper("sweep", SAMPLE / "claude", "--act")
    assert (run.status, run.err.count("\n")) == (2, 1) and str(SAMPLE / "PinkyBot") in run.err
    assert not default_state_path().exists()


def test_with_no_config_owed_looks_at_the_folders_that_were_swept(tmp_path):
    claude_rows.write(tmp_path / "claude", "wren", "one", [claude_rows.prompt(0, "Go"), claude_rows.says(1)])
    state = ("--state", tmp_path / "state")
    assert sweeper("owed", "wren", *state).status == 2
    assert sweeper("sweep", tmp_path / "claude", *state).status == 0
    assert sweeper("owed", "wren", *state).out == "wren owes nothing.\n"
