"""A turn whose daemon or CLI was killed is not over while its CLI or one of its tools lives."""

import os
import subprocess

import pytest

from sweeper.core.times import system_clock
from sweeper.live.processes import SystemProcesses
from sweeper.live.survivors import Tools, Unended
from tests.live.machine import REPO, Machine
from tests.parsers.claude_rows import calls, prompt, resumed, returns, says, system
from tests.parsers.model import from_finch, moment
from tests.parsers.pinkybot_install import Install


def on(parent, row):
    return row | {"parentUuid": f"repo-{parent['uuid']}"}


ASKED = prompt(100, from_finch("Review the parser", 100))
CALL = on(ASKED, calls(101))
JOB = [prompt(10, "Start the dev server"), says(12), ASKED, CALL]
RESUME = [on(ASKED, resumed(200)), prompt(201, "Session resumed"), says(202), system(203)]
SDK = {"status": None, "pidDomain": None, "statusUpdatedAt": None}  # as Claude Code 2.1.119 writes its status file
WORKING, DIED = ("open", "working"), ("died", None)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def job(machine):
    with machine.model(900) as engine:
        (turn,) = engine.rows("SELECT outcome, seen_as FROM turns WHERE started_at = ?", moment(100))
        return tuple(turn.values())


def test_a_cli_that_lives_on_beside_its_resumed_session_is_waited_for_until_it_finishes(machine):
    machine.start_claude(1, 5, "s1", **SDK)
    machine.start_claude(2, 198, "s1", **SDK)
    machine.write("s1", *JOB, *RESUME)
    assert job(machine) == WORKING
    result = on(CALL, returns(500))
    machine.write("s1", *JOB, *RESUME, result)
    assert job(machine) == WORKING
    machine.write("s1", *JOB, *RESUME, result, on(result, says(501)))
    machine.exit(1)
    assert job(machine) == ("completed", None)


@pytest.mark.parametrize(("status", "alive"), [(None, False), ("idle", True)])
def test_a_cli_that_is_gone_or_idle_is_not_waited_for(machine, status, alive):
    machine.start_claude(1, 5, "s1", **SDK | {"status": status})
    machine.start_claude(2, 198, "s1", **SDK)
    machine.write("s1", *JOB, *RESUME)
    if not alive:
        machine.kill(1)
    assert job(machine) == DIED


@pytest.mark.parametrize(("alive", "expected"), [(True, WORKING), (False, DIED)])
def test_a_live_cli_outweighs_the_fleets_restart_and_a_newer_session(machine, alive, expected):
    install = Install()
    install.agent("wren", working_dir=REPO)
    install.add("streaming_session_labels", agent_name="wren", label="main", session_id="s2")
    install.log("[pinky] Starting API server")
    install.message(100, "wren")
    install.log("[pinky] Starting API server")
    install.message(210, "wren", "Hello")
    install.write(machine.root / "pinkybot")
    machine.write("s1", ASKED, CALL)
    machine.write("s2", *RESUME[1:])
    if alive:
        machine.start_claude(1, 5, "s1", **SDK)
    assert job(machine) == expected


def test_a_cli_that_is_only_alive_does_not_vouch_for_a_silent_turn(machine):
    machine.start_claude(1, 5, "s1", **SDK)
    machine.write("s1", *JOB)
    assert job(machine) == ("open", None)


NAMED = {"CLAUDE_CODE_SESSION_ID": "s1"}


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ([(7, 101, NAMED)], WORKING),
        ([(7, 101, {"CLAUDECODE": "1", "files": ["/tmp/claude-0/-work-repo/s1/tasks/b1.output"]})], WORKING),
        ([(7, 101, {"CLAUDE_CODE_SESSION_ID": "a-neighbour"}), (8, 101, {})], DIED),
        ([(6, 11, NAMED), (7, 101, NAMED | {"parent": 6})], DIED),  # the dev server, and a worker of it
        ([(7, 202, NAMED)], DIED),  # the next turn's
    ],
)
def test_only_a_tool_that_the_turn_started_keeps_it_open(machine, tools, expected):
    machine.write("s1", *JOB, *RESUME)
    for pid, began, more in tools:
        machine.start(pid, began, "bash", **more)
    assert job(machine) == expected


def test_a_real_process_is_known_by_its_environment_and_its_start():
    processes, before = SystemProcesses(), system_clock()
    turn = Unended("a-thread", "t1", "open", before, before, ran_tools=True)
    with subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, env={"PATH": os.defpath, "CODEX_THREAD_ID": "a-thread"}
    ) as tool:
        own = [processes.find(tool.pid)]
        assert Tools(processes, lambda: own).surviving(turn).locator == f"pid {tool.pid}"
    assert Tools(processes, lambda: own).surviving(turn) is None
