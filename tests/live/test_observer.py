"""From a process table and a CLI's own files to what becomes of an open turn."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from sweeper.config.recovery import AgentRecovery
from sweeper.core.clis import Cli
from sweeper.core.facts import OwnCli
from sweeper.live.clis import cli_of
from sweeper.live.observer import Observer
from sweeper.live.processes import Process
from sweeper.live.turn_state import is_ready, open_turn_of
from sweeper.live.watched import Agent, Session
from tests.live.machine import Machine
from tests.live.tables import Table, write_status
from tests.parsers import claude_rows


def at(minutes):
    return datetime(2026, 3, 2, 9, tzinfo=UTC) + timedelta(minutes=minutes)


NOW = at(60)
CLAUDE = Process(41, at(0), ("claude",), start_ticks=500, working_dir="/crew/teal")
SUCCESSOR = replace(CLAUDE, pid=42, started=at(20), start_ticks=900)
CODEX = Process(51, at(0), ("/opt/codex", "app-server"))


@pytest.fixture
def look(tmp_path):
    """The turn began at minute 10 and was last heard of at 11. Gives its verdict, and whether the agent is ready."""

    def look(table, cli=Cli.CLAUDE_CODE, grown=False, clis=(), **changes):
        file = tmp_path / "transcript"
        file.touch()
        read = at(0) if grown else datetime.fromtimestamp(file.stat().st_mtime, UTC)
        session = Session("src", cli, "s1", "open", at(10), at(11), version="0.177.3", file=str(file), modified_at=read)
        session = replace(session, **changes)
        agent = Agent("teal", "teal", "/crew/teal", (session,), clis)
        seen = Observer({"src": (cli, tmp_path)}, table, {}, NOW).observe(agent, AgentRecovery())
        turn = next((open_turn_of(session, presence, NOW) for presence in seen if presence.session_id), None)
        return turn, is_ready(seen, NOW)

    return look


@pytest.mark.parametrize(
    ("status", "since", "expected"),
    [
        ("busy", 10, ("working", False)),
        ("waiting", 11, ("waiting", False)),
        ("idle", 12, ("stopped", True)),
        ("idle", 60, (None, True)),  # it ended a moment ago, after the transcript was read
        ("idle", 5, (None, True)),
        ("a new word", 10, (None, False)),
    ],
)
def test_a_live_claude_code_says_what_it_is_doing(look, tmp_path, status, since, expected):
    write_status(tmp_path, CLAUDE, status=status, at=at(since))
    assert look(Table([CLAUDE])) == expected


@pytest.mark.parametrize(
    ("table", "turn"),
    [
        (Table(), "died"),
        (Table([replace(CLAUDE, start_ticks=501)]), "died"),  # the pid was used again, even by Claude Code
        (Table([replace(CLAUDE, started=at(30))]), None),  # the clock was set, or the machine started again
        (Table([replace(CLAUDE, stopped=True)]), None),
        (Table(hidden=(41,)), None),
        (Table(place="linux:1111:pid:[2]"), None),
        (Table(place="linux:2222:pid:[1]"), None),
        (Table([CLAUDE], place="linux:2222:pid:[1]"), None),
        (Table(place=None), None),
    ],
)
def test_only_a_process_that_would_be_seen_can_be_dead(look, tmp_path, table, turn):
    write_status(tmp_path, CLAUDE, at=at(10))
    assert look(table) == (turn, False)


def test_a_file_that_does_not_say_where_it_was_written_shows_life_but_never_death(look, tmp_path):
    write_status(tmp_path, CLAUDE, at=at(10), pidDomain=None, procStart="Mon Mar  2 09:00:00 2026")
    assert look(Table([CLAUDE]))[0] == "working"
    assert look(Table())[0] is None
    assert look(Table([replace(CLAUDE, started=at(30))]))[0] is None
    assert look(Table([replace(CLAUDE, command=("vim", "claude"))]))[0] is None


def test_a_process_that_died_before_the_turn_began_says_nothing_of_it(look, tmp_path):
    write_status(tmp_path, CLAUDE, at=at(5))
    assert look(Table())[0] is None


def test_a_transcript_that_has_grown_since_it_was_read_is_not_judged(look, tmp_path):
    write_status(tmp_path, CLAUDE, at=at(10))
    assert look(Table(), grown=True)[0] is None


def test_a_resume_with_no_prompt_proves_the_death_unless_the_first_process_runs_on(look, tmp_path):
    write_status(tmp_path, CLAUDE, at=at(10))
    write_status(tmp_path, SUCCESSOR, status="idle")
    assert look(Table([SUCCESSOR])) == ("died", True)
    assert look(Table([CLAUDE, SUCCESSOR])) == ("working", False)
    assert look(Table([SUCCESSOR], hidden=(41,)))[0] is None


def test_the_death_stays_proven_while_the_resumed_session_starts_its_next_turn(look, tmp_path):
    write_status(tmp_path, SUCCESSOR, status="busy")
    assert look(Table([SUCCESSOR]), grown=True) == ("died", False)
    write_status(tmp_path, just_now := replace(SUCCESSOR, started=NOW), status="busy")
    assert look(Table([just_now]), grown=True) == (None, False)


def test_a_resume_elsewhere_outweighs_a_death_here(look, tmp_path):
    write_status(tmp_path, CLAUDE, at=at(10))
    write_status(tmp_path, SUCCESSOR, pidDomain="linux:2222:pid:[1]")
    assert look(Table())[0] is None


@pytest.mark.parametrize(("started", "own", "ready"), [(20, "s2", True), (59, "s2", False), (20, "s3", False)])
def test_a_fresh_cli_in_the_agents_place_is_ready_once_the_fleet_has_had_its_chance(
    look, tmp_path, started, own, ready
):
    fresh = replace(SUCCESSOR, started=at(started))
    write_status(tmp_path, CLAUDE, at=at(10))
    write_status(tmp_path, fresh, sessionId="s2", status="idle")
    assert look(Table([fresh]), clis=(OwnCli(own),)) == ("died", ready)


@pytest.mark.parametrize("content", [b"", b'{"pid": 42, "sess', b"[]", b"\xff", b'{"pid": "42"}'])
def test_an_unreadable_file_of_a_live_process_may_be_the_sessions(look, tmp_path, content):
    write_status(tmp_path, CLAUDE, at=at(10))
    (tmp_path / "sessions" / "42.json").write_bytes(content)
    assert look(Table([SUCCESSOR]))[0] is None
    assert look(Table())[0] == "died"


def test_a_byte_order_mark_changes_nothing(look, tmp_path):
    path = write_status(tmp_path, CLAUDE, at=at(10))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + b"\r\n")
    assert look(Table([CLAUDE]))[0] == "working"


@pytest.fixture
def home(tmp_path):
    """A Codex folder after thread s1 was killed, and another Codex has started."""
    for name in ("thread-writer-locks/s2.lock", "shell_snapshots/s1.123.sh"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    return tmp_path


def holding(home, thread, process=CODEX):
    return Table([process], {process.pid: [str(home / "thread-writer-locks" / f"{thread}.lock")]})


def test_a_thread_that_the_server_has_open_is_not_dead_though_no_pane_shows_it(look, home):
    assert look(holding(home, "s1"), Cli.CODEX) == (None, False)
    assert look(holding(home, "s1"), Cli.CODEX, outcome="completed") == (None, True)


def test_a_thread_that_a_newer_process_has_open_lost_its_turn(look, home):
    assert look(holding(home, "s1", replace(CODEX, started=at(20))), Cli.CODEX) == ("died", True)


def test_a_thread_that_was_killed_here_and_that_nothing_has_open_is_dead(look, home):
    assert look(holding(home, "s2"), Cli.CODEX) == ("died", False)


@pytest.mark.parametrize("doubt", ["a copy", "synced in", "lock left", "old version", "another user's codex"])
def test_a_thread_that_may_be_running_unseen_is_not_dead(look, home, doubt):
    table = holding(home.parent / "original" if doubt == "a copy" else home, "s2")
    if doubt == "synced in":
        (home / "shell_snapshots/s1.123.sh").unlink()
    if doubt == "lock left":
        (home / "thread-writer-locks/s1.lock").touch()
    if doubt == "another user's codex":
        table.processes.append(replace(CODEX, pid=52))
        table.files[52] = None
    assert look(table, Cli.CODEX, version="0.142.0" if doubt == "old version" else "0.180.0")[0] is None


@pytest.mark.parametrize(
    ("command", "cli"),
    [
        ("claude --continue", Cli.CLAUDE_CODE),
        ("/u/.local/share/claude/versions/2.1.9", Cli.CLAUDE_CODE),
        ("node --no-warnings /lib/@anthropic-ai/claude-code/cli.js", Cli.CLAUDE_CODE),
        ("node /usr/bin/codex resume", Cli.CODEX),
        ("/opt/codex-aarch64-apple-darwin", Cli.CODEX),
        ("/tmp/codex-linux-sandbox", None),
        ("bash -c claude", None),
        ("less /notes/claude", None),
        ("node server.js codex", None),
        ("python3", None),
    ],
)
def test_a_cli_is_known_by_its_program_and_not_by_its_arguments(command, cli):
    assert cli_of(Process(1, NOW, tuple(command.split()))) is cli


def test_on_a_mac_only_a_process_that_was_seen_here_is_known_to_have_died(tmp_path):
    machine = Machine(tmp_path)
    machine.table.place = "darwin"
    for pid, session in ((41, "here"), (42, "other-mac")):
        machine.write(session, claude_rows.prompt(10, f"Check the tables, {session}."))
        machine.start_claude(pid, 0, session, status="busy", since=10, pidDomain="darwin")
    machine.kill(42)

    def states(t):
        with machine.model(t) as engine:
            return {row["session_id"]: row["state"] for row in engine.rows("FROM facts.presence")}

    assert states(60) == {"here": "working"}
    machine.kill(41)
    assert states(600) == {"here": "dead"}
