import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from sweeper.config import default_config_path, load_config
from sweeper.config.keys import secrets_from_environment
from sweeper.config.load import parse_config
from tests.command import SAMPLE, sweeper

SLACK = "https://hooks.slack.com/services/T0/B0/hunter2222"


def written():
    return load_config(default_config_path())


def sources():
    return [(source.kind, Path(source.path)) for source in written().source]


def test_it_finds_the_fleet_and_writes_a_config_that_only_reports(home):
    (home / "pinky-notes").mkdir()
    run = sweeper("init")
    assert run.status == 0
    assert sources() == [("pinkybot", home / "PinkyBot"), ("claude-code", home / ".claude")]
    assert str(home / "PinkyBot") in run.out and "PINKY_SESSION_SECRET" in run.out
    assert not written().recovery.enabled
    assert not secrets_from_environment(written())


def test_it_follows_a_service_unit_and_the_clis_variable(home, tmp_path, monkeypatch):
    (home / "PinkyBot").rename(home / "fleet")
    (home / ".config/systemd/user").mkdir(parents=True)
    (home / ".config/systemd/user/pinkybot.service").write_text("[Service]\nWorkingDirectory=%h/fleet\n")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str((home / ".claude").rename(tmp_path / "claude")))
    sweeper("init")
    assert sources() == [("pinkybot", home / "fleet"), ("claude-code", tmp_path / "claude")]


def test_the_port_is_the_logs_last_and_the_host_stays_this_one(home):
    with (home / "PinkyBot/logs/api.log").open("a") as log:
        log.write("  Host: elsewhere.example:9001\n")
    sweeper("init")
    assert written().source[0].url == "http://127.0.0.1:9001"


def test_flags_answer_for_a_script_and_secrets_stay_in_private_files(home):
    run = sweeper(
        *("init", home / "PinkyBot", "--yes", "--act", "--url", "http://127.0.0.1:1", "--key-file", "~/key"),
        *("--alert", SLACK, "--alert", "ntfy=https://n.example/t?a=b", "--alert", "https://w.example/?a=hunter2222"),
        *("--ping-url", "https://p.example/hunter2222", "--state", home / "s"),
        typed=[],
    )
    config = written()
    assert [(s.url, s.key_file) for s in config.source] == [("http://127.0.0.1:1", str(home / "key"))]
    assert config.recovery.enabled and config.state_path == home / "s"
    assert [alert.kind for alert in config.alert] == ["slack", "ntfy", "webhook"]
    assert config.alert[0].url_file.read_text().strip() == SLACK
    assert config.monitoring.ping_url_file.stat().st_mode & 0o077 == 0
    assert "hunter2222" not in run.out + run.err + default_config_path().read_text()
    assert "No transcripts" in run.out


def test_a_person_is_asked_and_may_correct_a_slip(home):
    (home / ".claude").rename(home / "transcripts")
    run = sweeper("init", typed=["~/nowhere", "~/transcripts", "", "y", "slak=https://x.example", SLACK, ""])
    assert "no such folder" in run.out and "did you mean 'slack'?" in run.out
    assert sources()[1] == ("claude-code", home / "transcripts")
    assert written().recovery.enabled and written().alert[0].kind == "slack"


def test_just_pressing_enter_does_not_turn_acting_on(home):
    sweeper("init", typed=["", "", ""])
    assert not written().recovery.enabled


def test_every_example_in_its_comments_is_valid(home):
    sweeper("init")
    text = re.sub(r"(?m)^# (?=\[|\w+ = )", "", default_config_path().read_text())
    config = parse_config(text, default_config_path())
    assert config.alert and config.peer and config.rules and config.monitoring.textfile


def test_a_config_is_replaced_only_by_force_and_its_key_is_kept(home):
    sweeper("init", "--act")
    Path(written().source[0].key_file).write_text("s3cret")
    assert "give --force" in sweeper("init").err
    assert written().recovery.enabled
    sweeper("init", "--force")
    assert not written().recovery.enabled
    assert Path(written().source[0].key_file).read_text() == "s3cret"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["/no/such/folder"], "no such folder"),
        (["--alert", "hunter2222"], "begin it with https://"),
        (["--alert", "telegram=hunter2222"], "needs more than an address"),
        (["--ping-url", "hunter2222"], "--ping-url: that is not an address"),
    ],
)
def test_bad_input_writes_nothing(home, arguments, message):
    run = sweeper("init", *arguments)
    assert run.status == 2 and message in run.err and "hunter2222" not in run.err
    assert not (home / ".config").exists()


def test_a_machine_with_nothing_is_told_what_to_give(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    run = sweeper("init")
    assert run.status == 2 and "name the folders" in run.err


def test_a_bb_that_was_moved_and_linked_back_gets_its_usual_address(home):
    shutil.copytree(SAMPLE.parent / "orphaned-claim/bb", home / "big-disk/bb")
    (home / ".bb").symlink_to(home / "big-disk/bb")
    sweeper("init")
    assert [source.url for source in written().source if source.kind == "bb"] == ["http://127.0.0.1:38886"]


def test_a_bb_that_is_found_under_two_names_is_one_source(home, monkeypatch):
    shutil.copytree(SAMPLE.parent / "orphaned-claim/bb", home / "big-disk/bb")
    (home / ".bb").symlink_to(home / "big-disk/bb")
    monkeypatch.setenv("BB_DATA_DIR", str(home / "big-disk/bb"))
    sweeper("init")
    assert [source.url for source in written().source if source.kind == "bb"] == ["http://127.0.0.1:38886"]


@pytest.mark.parametrize(("answer", "pastes"), [("y", True), ("", False)])
def test_with_no_fleet_it_offers_tmux(home, answer, pastes):
    shutil.rmtree(home / "PinkyBot")
    run = sweeper("init", typed=["", "", answer, ""])
    assert ("tmux" in written().recovery.route_names) == pastes
    assert ("No route reaches a Claude Code" in run.prose) != pastes


def test_it_shows_a_hook_that_runs_and_writes_nothing_in_the_clis_home(home):
    settings = home / ".claude/settings.json"
    (line,) = (line for line in sweeper("init").out.splitlines() if "SessionStart" in line)
    assert not settings.exists()
    command = shlex.split(json.loads(line)["hooks"]["SessionStart"][0]["hooks"][0]["command"])
    run = sweeper(*command[command.index("owed") :], typed=[])
    assert (run.status, run.err) == (0, "")
    settings.write_text(line)
    again = sweeper("init", "--force").prose
    assert "hook On." in again and "SessionStart" not in again and "No route reaches" not in again


def test_it_names_what_the_folders_given_leave_out(home):
    assert ".claude is on this machine, but is not a source" in sweeper("init", home / "PinkyBot").prose
    assert "is not a source" not in sweeper("init", "--force").prose
