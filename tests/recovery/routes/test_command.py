import json
import os
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from sweeper.config.recovery import AgentRecovery, RecoveryConfig
from sweeper.core.facts import AgentFacts
from sweeper.core.incidents import Action, Certainty, Incident, Item, Remedy, SendStatus, Severity
from sweeper.live.processes import Missing, SystemProcesses
from sweeper.recovery.message import Enclosure, Message
from sweeper.recovery.routes.base import Condition, Setup
from sweeper.recovery.routes.command import CommandRoute
from tests.live.private_tmux import until

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
BODY = "Check $(touch pwned) 'ebb' 🌊\n" * 9000  # more than a pipe holds
ITEM = Item("m1", "Check", sender="wren")
INCIDENT = Incident(
    "i1", "stalled_assignment", Severity.CRITICAL, Certainty.PROVEN, "codex", "teal", "teal lost a message",
    (ITEM,), (), Remedy(Action.RESEND, "lost"), NOON, NOON, NOON,
)  # fmt: skip
ENCLOSURE = Enclosure(SimpleNamespace(item=ITEM, marker="sweeper-1"), BODY)
LETTER = Message("teal", f"[sweeper-1] {BODY}", ("sweeper-1",), enclosures=(ENCLOSURE,), incidents=(INCIDENT,))


def route(*command, timeout=timedelta(minutes=1)):
    environment = {"PATH": os.environ["PATH"], "FLEET_SECRET": "swordfish-1234"}
    agent = AgentFacts("teal", "teal", working_dir="/crew/teal", cli="codex", session_id="s1")
    settings = AgentRecovery(command=command or None)
    return CommandRoute(Setup(agent, None, settings, RecoveryConfig(timeout=timeout), environment))


def test_the_command_gets_the_letter_and_the_incident_as_json(tmp_path):
    kept = tmp_path / "a file; $HOME"
    assert route("tee", str(kept)).send(LETTER).status is SendStatus.SENT
    given = json.loads(kept.read_bytes())
    (incident,) = given.pop("incidents")
    assert (incident["id"], incident["rule"], incident["since"]) == ("i1", "stalled_assignment", "2026-03-02T12:00:00Z")
    assert given == {
        "kind": "resend",
        "agent": "teal",
        "working_dir": "/crew/teal",
        "cli": "codex",
        "session_id": "s1",
        "text": LETTER.text,
        "markers": ["sweeper-1"],
        "items": [{"id": "m1", "marker": "sweeper-1", "sender": "wren", "body": BODY}],
    }


@pytest.mark.parametrize(
    ("script", "status", "detail"),
    [
        ("echo chatter >&2", SendStatus.SENT, "sh exited with status 0"),
        ("echo one >&2; echo no line >&2; exit 75", SendStatus.FAILED, "sh exited with status 75: no line"),
        ("exit 1", SendStatus.UNKNOWN, "sh exited with status 1"),
        ("kill -9 $$", SendStatus.UNKNOWN, "sh was killed by signal 9"),
    ],
)
def test_only_status_75_says_that_it_did_not_arrive(script, status, detail):
    receipt = route("sh", "-c", script).send(LETTER)
    assert (receipt.status, receipt.detail) == (status, detail)


def test_what_the_command_says_shows_no_secret_and_no_control_character():
    detail = route("sh", "-c", r'printf "bad \033[2J\377 $FLEET_SECRET" >&2; exit 3').send(LETTER).detail
    assert "bad" in detail
    assert "swordfish" not in detail
    assert detail.isprintable()


def test_a_command_that_hangs_is_killed_with_its_children_and_may_have_sent(tmp_path):
    noted = tmp_path / "pid"
    hung = route("sh", "-c", f"sleep 600 & echo $! > {noted}; wait", timeout=timedelta(seconds=1))
    assert hung.send(LETTER).status is SendStatus.UNKNOWN
    until(lambda: SystemProcesses().find(int(noted.read_text())) is Missing.GONE)


def test_a_command_that_cannot_start_is_down_and_sent_nothing(tmp_path):
    (tmp_path / "not-executable").write_text("true")
    for name in ("missing", "not-executable"):
        assert route(str(tmp_path / name)).check().condition is Condition.DOWN
        assert route(str(tmp_path / name)).send(LETTER).status is SendStatus.FAILED


def test_the_check_runs_nothing(tmp_path):
    assert route("touch", str(tmp_path / "ran")).check().condition is Condition.READY
    assert not (tmp_path / "ran").exists()
    assert route().check().condition is Condition.UNSET
