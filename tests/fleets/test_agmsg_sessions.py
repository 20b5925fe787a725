"""Sessions come and go in a fleet that people use. One's end is not another's, and a tidy end is no fault."""

import pytest

from sweeper.demo.simulation.agmsg import Agmsg, Generation

from .harness import WORK, alarms, look


@pytest.fixture
def agmsg(tmp_path):
    with Agmsg(tmp_path, Generation.EVENTS, live=True) as agmsg:
        yield agmsg


def test_a_death_in_a_shared_project_is_no_other_roles(agmsg):
    team = agmsg.team("docks")
    lead, worker, closed = team.join("lead"), team.join("worker"), team.join("closed", start=False)
    closed.project = worker.project
    team.join("last", start=False)  # writes the roster again
    closed.start()
    agmsg.run.write(f"watch.{closed.token}.filter", "unfiltered", closed.project, closed.watcher)
    assert alarms(look(agmsg)) == []
    lead.send(worker, WORK)
    worker.read()
    agmsg.wait(minutes=1)
    closed.crash()
    line = f"{agmsg.now:%Y-%m-%dT%H:%M:%SZ} [7] session roleless.1 is no longer alive; stopping."
    agmsg.run.write("watch.roleless.1.filter", "unfiltered", worker.project, 7)
    agmsg.run.write("watch.roleless.1.log", line)
    agmsg.wait(minutes=3)
    assert alarms(look(agmsg)) == []
    worker.crash()
    agmsg.wait(minutes=3)
    assert [(incident.rule, incident.agent) for incident in alarms(look(agmsg))] == [
        ("stalled_assignment", worker.address)
    ]


def test_a_dead_lock_on_a_codex_role_and_a_codex_that_was_closed_raise_nothing(agmsg):
    team = agmsg.team("docks")
    lead, codex, closed = team.join("lead"), team.join("worker", "codex"), team.join("closed", "codex")
    codex.take_lock()
    codex.bridge.lose_app_server()
    codex.start()
    agmsg.wait(minutes=10)
    lead.send(codex, WORK)
    codex.bridge.deliver(None)
    closed.bridge.lose_app_server()
    agmsg.wait(minutes=3)
    assert alarms(look(agmsg)) == []


def test_an_inbox_read_by_hand_does_not_move_a_refusal_to_another_message(agmsg):
    team = agmsg.team("docks")
    lead, codex = team.join("lead"), team.join("worker", "codex")
    look(agmsg)
    agmsg.wait(30)
    lead.send(codex, WORK)
    codex.bridge.refuse_turn()
    codex.bridge.start()
    agmsg.wait(30)
    look(agmsg)
    agmsg.wait(minutes=2)
    team.join("other").send(codex, "Something that it fetches itself.")
    codex.read()
    agmsg.wait(minutes=3)
    [lost] = alarms(look(agmsg))
    assert (lost.certainty, [item.text for item in lost.items]) == ("proven", [WORK])
