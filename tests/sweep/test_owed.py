"""`sweeper owed`, its hook and `sweeper done`."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from sweeper.core.errors import UsageError
from sweeper.core.incidents import Action, SendStatus
from sweeper.live.processes import SystemProcesses
from sweeper.store.pause import set_paused
from sweeper.sweep.by_hand import close
from sweeper.sweep.hook import read_start
from sweeper.sweep.owed import find_owed, hand_over
from tests.command import sweeper
from tests.live.tables import write_status
from tests.recovery.scene import WORK, only, staged


def folder_of(agent):
    return Path(agent.transcript.cwd)


def start_up(scene, session_id=""):
    printed = []
    with scene.pipeline() as judge:
        hand_over(judge, find_owed(judge, "reviewer", Path(), starting=session_id), session_id, printed.append)
    return "".join(printed)


def test_the_hook_gives_a_fresh_session_its_work_before_any_sweep_has_run(tmp_path):
    with staged(tmp_path, start=datetime.now(UTC) - timedelta(minutes=3)) as scene:
        scene.begin()
        scene.reviewer.crash()
        scene.reviewer.respawn()
        start = {"session_id": "new", "cwd": str(folder_of(scene.reviewer)), "source": "startup"}
        command = [sys.executable, "-m", "sweeper", "owed", "--hook", "--config", scene.config_path]
        run = subprocess.run(command, input=json.dumps(start), capture_output=True, text=True, check=True)
        output = json.loads(run.stdout)["hookSpecificOutput"]
        assert output["hookEventName"] == "SessionStart" and output["additionalContext"].endswith(WORK)
        assert [(entry.route, entry.status) for entry in scene.history()] == [("hook", SendStatus.SENT)]


def test_what_the_hook_handed_over_is_not_sent_again_and_a_route_starts_its_turn(scene):
    scene.lose()
    assert WORK in start_up(scene, scene.reviewer.transcript.session_id)
    scene.fleet.wait(minutes=20)
    assert "Give reviewer any prompt" in only(scene.sweep(act=False)).remedy.reason
    result = scene.sweep()
    assert not result.incidents and [a.status for a in result.closed[0].actions] == [SendStatus.COMPLETED]
    (nudge,) = scene.texts_to("reviewer")
    assert WORK not in nudge and "do that work now" in nudge


def test_a_session_that_ended_with_no_turn_does_not_use_the_work_up(scene):
    scene.lose()
    assert "-1]" in start_up(scene, "first")
    scene.fleet.agent("other").send(scene.reviewer, "Hello.", answer="Hello.")  # in a session that never saw it
    assert "-2]" in start_up(scene, "second")


def test_work_that_a_live_session_has_in_hand_is_not_given_to_another(tmp_path):
    with staged(tmp_path, start=SystemProcesses().find(os.getpid()).started) as scene:
        scene.begin()
        session = scene.reviewer.transcript.session_id
        write_status(scene.fleet.claude_home, os.getpid(), at=scene.fleet.now, sessionId=session)
        assert start_up(scene, "another") == ""


def test_a_second_session_is_told_nothing_while_the_agents_own_is_at_work(tmp_path):
    with staged(tmp_path, start=SystemProcesses().find(os.getpid()).started) as scene:
        scene.lose()
        scene.reviewer.begin()
        session = scene.reviewer.transcript.session_id
        write_status(scene.fleet.claude_home, os.getpid(), at=scene.fleet.now, sessionId=session)
        assert start_up(scene, "another") == "" and not scene.history()


def test_a_paused_hook_says_nothing(scene):
    scene.lose()
    set_paused(scene.config.state_path, scene.fleet.now, paused=True)
    assert start_up(scene) == ""


def test_the_hook_says_nothing_of_what_is_too_old_or_too_long_and_leaves_it_to_the_routes(scene):
    scene.lose("Old work.")
    scene.fleet.wait(hours=7)
    scene.lose("Long work. " * 1000)
    assert start_up(scene) == "" and not scene.history()


def test_the_hook_does_not_hand_over_an_open_turn_that_nothing_proves_dead(scene):
    scene.begin()
    assert start_up(scene) == ""


def test_the_hook_is_silent_for_an_agent_that_owes_nothing(scene):
    scene.begin()
    scene.reviewer.finish()
    assert start_up(scene) == ""


def test_an_agent_is_found_from_below_its_folder_but_not_by_the_hook(scene):
    scene.begin()
    below = folder_of(scene.reviewer) / "src"
    with scene.pipeline() as judge:
        account = find_owed(judge, None, below)
        assert [(open_item.sender, open_item.text) for open_item in account.open_items] == [("lead", WORK)]
        assert find_owed(judge, None, below, starting="") is None
        with pytest.raises(UsageError, match="did you mean 'reviewer'"):
            find_owed(judge, "reveiwer", below)


def test_owed_lists_it_and_done_closes_it(tmp_path):
    with staged(tmp_path, start=datetime.now(UTC) - timedelta(minutes=10)) as scene:
        scene.lose("Review \x1b[2J[bold]this[/bold].")
        assert only(scene.sweep(act=False)).remedy.action is Action.RESEND
        listed = sweeper("owed", "reviewer", "--config", scene.config_path)
        assert (
            "reviewer owes 1 item. Waiting: lead." in listed.out and r"| Review \x1b[2J[bold]this[/bold]." in listed.out
        )
        item = listed.out.split("\n")[2].split()[0]
        assert (
            sweeper("done", item, "--config", scene.config_path).out
            == f"For reviewer: closed item {item}, from lead.\n"
        )
        result = scene.sweep()
        assert not result.incidents and "sweeper done" in result.closed[0].resolution and not scene.server.requests


@pytest.mark.parametrize(("wanted", "words"), [("ab", "too short"), ("x'; --", "no incident or item")])
def test_done_refuses_an_id_that_names_nothing(scene, wanted, words):
    with scene.pipeline() as judge, pytest.raises(UsageError, match=words):
        close(judge, wanted)


def test_a_broken_config_does_not_keep_a_session_from_starting(tmp_path):
    run = sweeper("owed", "--hook", "--config", tmp_path / "missing.toml")
    assert (run.status, run.out) == (0, "") and "missing.toml" in run.err


@pytest.mark.parametrize("given", ["", "not JSON", "[1]", "null", '{"cwd": 7, "session_id": null}'])
def test_the_hook_does_without_what_it_is_not_told(given):
    start = read_start(given)
    assert (start.session_id, start.folder, start.mid_turn) == ("", None, False)


def test_a_compaction_is_no_fresh_start():
    assert read_start('{"source": "compact"}').mid_turn and not read_start('{"source": "resume"}').mid_turn
