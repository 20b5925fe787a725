import os

import pytest

from sweeper.config.recovery import AgentRecovery
from sweeper.core.facts import AgentFacts, OwnCli
from sweeper.core.incidents import SendStatus
from sweeper.core.times import system_clock
from sweeper.live.processes import Process
from sweeper.recovery.message import Enclosure, Message
from sweeper.recovery.routes.base import Condition, Setup
from sweeper.recovery.routes.codex_queue import CodexQueueRoute
from tests.live.tables import Table
from tests.recovery.cases import planned_send

LETTER = Message("teal", "--resume $(date)\n\0second line", ("sweeper-1",))


@pytest.fixture
def route(tmp_path):
    def make(ending="", held="t1", cli="codex", program=None, own="t1"):
        stand_in = tmp_path / "codex"
        stand_in.write_text(f'#!/bin/sh\nprintf "%s|" "$CODEX_HOME" "$@" > {tmp_path}/called\n{ending}\n')
        stand_in.chmod(0o755)
        server = Process(7, system_clock(), ("/opt/codex", "app-server"))
        table = Table([server], {7: [str(tmp_path / "thread-writer-locks" / f"{held}.lock")]})
        agent = AgentFacts("teal", "teal", session_id="t1", cli=cli, cli_home=str(tmp_path), clis=(OwnCli(own),))
        environment = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}", "CODEX_HOME": "/another"}
        return CodexQueueRoute(
            Setup(agent, settings=AgentRecovery(codex_program=program), environment=environment), table
        )

    return make


def test_the_letter_is_one_argument_for_the_agents_thread_in_its_own_home(route, tmp_path):
    assert route().check().condition is Condition.READY
    assert not (tmp_path / "called").exists()
    assert route().send(LETTER).status is SendStatus.SENT
    assert (tmp_path / "called").read_text() == f"{tmp_path}|queue|--thread=t1|--message=--resume $(date)\nsecond line|"


@pytest.mark.parametrize(
    ("change", "condition"),
    [
        ({"held": "another-thread"}, Condition.DOWN),
        ({"own": "another-thread"}, Condition.DOWN),
        ({"cli": "claude-code"}, Condition.UNFIT),
        ({"program": ("no-such-codex",)}, Condition.UNSET),
    ],
)
def test_nothing_is_queued_where_nothing_would_run_it(route, tmp_path, change, condition):
    assert route(**change).check().condition is condition
    assert route(**change).send(LETTER).status is SendStatus.FAILED
    assert not (tmp_path / "called").exists()


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("echo 'Error: no rollout found for thread id t1' >&2; exit 1", SendStatus.FAILED),
        ("echo 'error: unexpected argument' >&2; exit 2", SendStatus.FAILED),
        ("echo 'Error: connection closed' >&2; exit 1", SendStatus.UNKNOWN),
    ],
)
def test_only_a_refusal_that_is_known_counts_as_not_arrived(route, ending, status):
    assert route(ending).send(LETTER).status is status


def test_a_letter_too_long_for_an_argument_did_not_arrive(route):
    assert route().send(Message("teal", "x" * 8_000_000, ())).status is SendStatus.FAILED


@pytest.mark.parametrize(("word", "status"), [("ghp_" + "a1B2" * 9, "failed"), ("the usual key", "sent")])
def test_a_secret_is_never_put_among_the_arguments(route, tmp_path, word, status):
    text = f"Push it with {word}."
    assert route().send(Message("teal", text, (), enclosures=(Enclosure(planned_send(), text),))).status == status
    assert (tmp_path / "called").exists() == (status == "sent")
