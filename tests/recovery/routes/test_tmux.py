"""The route against real tmux. The stand-in CLI logs every paste and key that reaches it."""

import os
import signal
import time
from datetime import timedelta

import psutil
import pytest

from sweeper.config.recovery import AgentRecovery
from sweeper.core.facts import AgentFacts, OwnCli
from sweeper.core.incidents import SendStatus
from sweeper.core.times import system_clock
from sweeper.live.tmux import Tmux
from sweeper.recovery.message import Message
from sweeper.recovery.routes.base import Condition, Setup
from sweeper.recovery.routes.tmux import TmuxRoute
from tests.live.private_tmux import private_tmux, until
from tests.live.tables import write_status

TEXT = "[sweeper-0123456789ab-1] Please prüf the tide tables.\ntouch ran-by-a-shell"
PASTE, ENTER = ("paste", f"{TEXT}\n(End of message.)"), ("key", "\r")


@pytest.fixture
def tmux():
    with private_tmux() as server:
        yield server


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "teal"


@pytest.fixture
def route(tmux, folder):
    def make(target="{agent}", cli="claude-code", age=timedelta(hours=1), meanwhile=None, own=True, sure=True):
        def pause(_):
            until(lambda: tmux.received("teal"))
            if meanwhile:
                meanwhile()
            time.sleep(0.05)

        home, clis = str(folder.parent / "home"), tuple(OwnCli(pid=pid, sure=sure) for pid in psutil.pids() if own)
        agent = AgentFacts("teal", "teal", working_dir=str(folder), cli=cli, cli_home=home, clis=clis)
        settings = AgentRecovery(tmux_target=target, tmux_socket=tmux.socket)
        setup = Setup(agent, settings=settings, environment=tmux.environment)
        return TmuxRoute(setup, clock=lambda: system_clock() + age, pause=pause)

    return make


def message(text=TEXT):
    return Message("teal", text, ("sweeper-0123456789ab-1",))


def cli_in(tmux, pane):
    return psutil.Process(int(tmux.ask(pane, "pane_pid"))).children(recursive=True)[-1]


def assert_refuses(route, tmux, condition, words):
    readiness, receipt = route.check(), route.send(message())
    assert (readiness.condition, receipt.status) == (condition, SendStatus.FAILED)
    assert words in readiness.detail
    assert tmux.received("teal") == []
    assert tmux.run("list-buffers", check=False) == ""


@pytest.mark.parametrize(("program", "cli"), [("claude", "claude-code"), ("codex", "codex")])
def test_an_idle_cli_gets_one_paste_and_one_enter(tmux, route, folder, program, cli):
    tmux.start("teal", folder, program)
    assert route(cli=cli).check().condition is Condition.READY
    assert tmux.received("teal") == []
    assert route(cli=cli).send(message()).status is SendStatus.SENT
    assert tmux.received("teal") == [PASTE, ENTER]
    assert tmux.run("list-buffers") == ""


def test_a_cli_under_a_wrapper_script_is_found(tmux, route, folder):
    pane = tmux.start("teal", folder, wrapper="bash -c '{}; true'")
    assert tmux.ask(pane, "pane_current_command") == "bash"
    assert route().send(message()).status is SendStatus.SENT


def test_text_cannot_leave_the_paste(tmux, route, folder):
    tmux.start("teal", folder)
    assert route().send(message("!rm x\x1b[201~\r/clear\x03\n#{pane_id} ; a\\")).status is SendStatus.SENT
    assert tmux.received("teal") == [
        ("paste", "[sweeper] !rm x[201~\n/clear\n#{pane_id} ; a\\\n(End of message.)"),
        ENTER,
    ]


@pytest.mark.parametrize(
    ("state", "condition", "words"),
    [
        ("busy", Condition.BUSY, "a running turn"),
        ("dialog", Condition.BUSY, "a dialog"),
        ("draft", Condition.BUSY, "a draft"),
        ("strange", Condition.DOWN, "does not recognise"),
    ],
)
def test_nothing_goes_to_a_cli_that_is_not_idle_and_empty(tmux, route, folder, state, condition, words):
    tmux.start("teal", folder, state=state)
    assert_refuses(route(), tmux, condition, words)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["copy-mode"], "copy mode"),
        (["select-pane", "-d"], "input switched off"),
        (["set-option", "-w", "synchronize-panes", "on"], "synchronize-panes"),
    ],
)
def test_nothing_goes_to_a_pane_whose_keys_go_elsewhere(tmux, route, folder, command, words):
    tmux.run(command[0], "-t", tmux.start("teal", folder), *command[1:])
    assert_refuses(route(), tmux, Condition.DOWN, words)


@pytest.mark.parametrize(
    ("sent", "words"), [(signal.SIGKILL, "no Claude Code is running"), (signal.SIGSTOP, "suspended")]
)
def test_nothing_goes_to_the_shell_that_a_cli_leaves(tmux, route, folder, sent, words):
    pane = tmux.start("teal", folder)
    cli = cli_in(tmux, pane)
    cli.send_signal(sent)
    until(lambda: tmux.ask(pane, "pane_current_command") == "bash")
    assert_refuses(route(), tmux, Condition.DOWN, words)
    assert "tide tables" not in tmux.shows(pane)


def test_nothing_goes_to_a_dead_pane_that_still_shows_an_empty_composer(tmux, route, folder):
    pane = tmux.start("teal", folder, wrapper="exec {}")
    tmux.run("set-option", "-w", "-t", pane, "remain-on-exit", "on")
    os.kill(int(tmux.ask(pane, "pane_pid")), signal.SIGKILL)
    until(lambda: tmux.ask(pane, "pane_dead") == "1")
    assert_refuses(route(), tmux, Condition.DOWN, "no Claude Code is running")


def test_nothing_goes_to_a_cli_that_has_just_started(tmux, route, folder):
    tmux.start("teal", folder)
    assert_refuses(route(age=timedelta(hours=-1)), tmux, Condition.BUSY, "only just started")


@pytest.mark.parametrize(("status", "condition"), [("busy", "busy"), ("waiting", "busy"), ("idle", "ready")])
def test_claude_codes_status_file_can_overrule_an_idle_screen(tmux, route, folder, status, condition):
    write_status(folder.parent / "home", cli_in(tmux, tmux.start("teal", folder)).pid, status=status)
    assert route().check().condition == condition


def test_a_session_whose_name_only_begins_the_same_is_not_the_target(tmux, route, folder):
    tmux.start("teal-2", folder)
    assert_refuses(route(), tmux, Condition.DOWN, "no session or pane 'teal'")


@pytest.mark.parametrize(("program", "place"), [("claude", "elsewhere"), ("codex", "teal")])
def test_another_cli_in_the_target_is_not_the_agent(tmux, route, folder, program, place):
    tmux.start("teal", folder.parent / place, program)
    assert_refuses(route(), tmux, Condition.DOWN, "which is not teal")


@pytest.mark.parametrize("target", ["{agent}", None])
def test_another_session_in_the_agents_folder_gets_nothing(tmux, route, folder, target):
    tmux.start("teal", folder)
    assert_refuses(route(target, own=False), tmux, Condition.DOWN, "is not teal's and did not replace it")


def test_a_cli_that_may_be_a_neighbours_is_used_only_if_the_target_names_it(tmux, route, folder):
    tmux.start("teal", folder)
    assert_refuses(route(None, sure=False), tmux, Condition.DOWN, "may be another session's")
    assert route(sure=False).check().condition is Condition.READY


def test_a_target_is_a_session_a_window_or_a_pane(tmux, route, folder):
    pane = tmux.start("crew.teal", folder)
    for target in ("crew.{agent}", "=crew_teal:", "crew_teal:0", "crew_teal:0.0", pane):
        assert route(target).check().condition is Condition.READY, target
    assert route("crew_teal:1").check().condition is Condition.DOWN


def test_with_no_target_the_one_pane_in_the_agents_folder_is_found(tmux, route, folder):
    tmux.start("other", folder.parent / "other")
    tmux.start("teal", folder)
    assert route(None).check().detail == "Claude Code is idle in pane teal:0.0"
    tmux.start("twin", folder)
    assert_refuses(route(None), tmux, Condition.DOWN, "any of the panes teal:0.0, twin:0.0")


@pytest.mark.parametrize(
    ("on_paste", "words"),
    [
        ("dialog", "a dialog"),
        ("busy", "a running turn"),
        ("strange", "does not recognise"),
        ("typing", "a draft"),
        ("die", "no Claude Code is running"),
    ],
)
def test_enter_is_not_pressed_if_the_second_look_differs(tmux, route, folder, on_paste, words):
    pane = tmux.start("teal", folder, on_paste=on_paste)
    dies = on_paste == "die" and (lambda: until(lambda: tmux.ask(pane, "pane_current_command") == "bash"))
    receipt = route(meanwhile=dies).send(message())
    assert receipt.status is SendStatus.STRANDED
    assert words in receipt.detail
    assert tmux.received("teal") == [PASTE]


def test_enter_is_never_pressed_again(tmux, route, folder):
    tmux.start("teal", folder, on_paste="deaf")
    assert route().send(message()).status is SendStatus.STRANDED
    until(lambda: ENTER in tmux.received("teal"))
    assert tmux.received("teal") == [PASTE, ENTER]


def test_a_cli_that_dies_after_the_last_look_gets_neither_paste_nor_enter(tmux, folder):
    pane_id = tmux.start("teal", folder)
    client = Tmux(tmux.socket, tmux.environment)
    (pane,) = client.panes()
    cli_in(tmux, pane_id).kill()
    until(lambda: tmux.ask(pane_id, "pane_current_command") == "bash")
    assert not client.paste(pane, client.load(TEXT))
    assert not client.press_enter(pane)
    assert "tide tables" not in tmux.shows(pane_id)


def test_a_letter_too_long_to_be_submitted_is_not_pasted(tmux, route, folder):
    tmux.start("teal", folder)
    assert route().send(message("x" * 300_000)).status is SendStatus.FAILED
    assert tmux.received("teal") == []


def test_no_server_is_ever_started(tmux, route):
    assert_refuses(route(), tmux, Condition.DOWN, "check tmux_socket")
    assert not (tmux.folder / "socket").exists()


def test_a_missing_tmux_is_named(tmp_path):
    setup = Setup(AgentFacts("teal", "teal", working_dir="/teal"), environment={"PATH": str(tmp_path)})
    assert "tmux cannot be run" in TmuxRoute(setup).check().detail
