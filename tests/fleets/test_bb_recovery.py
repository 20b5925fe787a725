import signal
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from sweeper.demo.simulation.bb import Bb, Era, Execution, Fate, Fault, Server
from sweeper.demo.simulation.timeline import minutes
from tests.sources.readers.harness import some

from .harness import WORK, alarms, look

CAREFUL = Execution("small-model", "readonly", "low", "fast")
PICTURE = {"type": "localImage", "path": "/srv/shots/before.png"}
SECRET = "ghp_" + "a1B2" * 9
PARTS = [{"type": "text", "text": f"{WORK}\nUse the token {SECRET}."}, PICTURE]


@pytest.fixture
def server(request, tmp_path):
    era, start = getattr(request, "param", Era.AUG), datetime.now(UTC) - minutes(10)
    with Bb(tmp_path, era, start) as bb, Server(bb) as server:
        yield server


def orphan(bb, age=7):
    thread = bb.thread("orphan")
    thread.queue.add(PARTS, bb.thread("asker").id, execution=CAREFUL).claim()
    bb.restart_server()
    bb.wait(minutes=age)
    return thread


def act(server, **options):
    return look(server.bb, server.url, act=True, **options)


def kinds(server):
    return [call.kind for call in server.calls]


def assert_arrived_once(thread):
    """Whole, unmasked, with its own options and its picture, and with nothing left for bb to deliver later."""
    [request] = [request for request in thread.requests if "[sweeper-" in request.text]
    assert PARTS[0]["text"] in request.text and request.text.count("[bb message from") <= 1
    assert (request.execution, request.parts[1:], thread.queue.rows) == (CAREFUL, [PICTURE], [])


@pytest.mark.parametrize("server", some([Era.NEW, Era.MAY], 1), indirect=True, ids=lambda era: era.name)
def test_each_kind_of_loss_is_recovered_in_its_own_way_and_once(server):
    bb = server.bb
    interrupted, stranded = bb.thread("interrupted"), bb.thread("stranded")
    interrupted.send(PARTS, stranded.id, execution=CAREFUL)
    bb.restart_host()
    stranded.queue.add(WORK, execution=CAREFUL)
    claimed = orphan(bb)
    assert len(act(server).sent) == 3
    bb.wait(minutes=6)
    assert alarms(act(server)) == []
    assert sorted(kinds(server)) == ["delete", "force-send", "send", "send"]
    assert_arrived_once(interrupted)
    assert_arrived_once(claimed)
    assert [(request.text, request.execution) for request in stranded.requests[1:]] == [(WORK, CAREFUL)]


@pytest.mark.parametrize("server", [Era.NEW], indirect=True)
def test_a_follow_up_goes_after_every_job_that_it_was_queued_behind(server):
    bb = server.bb
    thread = bb.thread("interrupted")
    thread.send("Build it.")
    thread.send("Check it too.")
    thread.queue.add("Then ship it.")
    bb.restart_host()
    for _ in range(2):
        bb.wait(minutes=6)
        result = act(server)
    resend, follow_up = (request.text for request in thread.requests[3:])
    assert resend.index("Build it.") < resend.index("Check it too.")
    assert (follow_up, alarms(result)) == ("Then ship it.", [])


def test_a_young_orphan_is_taken_over_only_by_choice(server):
    thread = orphan(server.bb, age=1)
    assert ([incident.remedy.action for incident in alarms(act(server))], server.calls) == (["wait"], [])
    act(server, rules={"orphaned_claim": {"take_over_after": "0s"}})
    assert kinds(server) == ["delete", "send"]
    assert_arrived_once(thread)


def test_a_take_over_that_goes_wrong_neither_loses_nor_doubles(server):
    bb = server.bb
    threads = raced, refused, unanswered = [orphan(bb, age=2.5 * number) for number in range(1, 4)]

    def interfere(call):
        faults = {refused.id: Fault.REFUSE, unanswered.id: Fault.HANG_UP}
        server.faults = {"send": faults.get(call.path.split("/")[4])}
        if call.kind == "delete" and raced.id in call.path and raced.queue.drain():
            raced.finish()

    server.before = interfere
    assert [incident.agent for incident in alarms(act(server))] == [refused.id]
    assert (refused.queue.rows, len(refused.requests)) == ([], 1)  # sweeper has the only copy
    server.before, server.faults = lambda call: None, {}
    bb.wait(minutes=20)
    assert alarms(act(server)) == []
    calls = [[call.kind for call in server.calls if thread.id in call.path] for thread in threads]
    assert calls == [["delete"], ["delete", "send", "send"], ["delete", "send"]]
    assert len(raced.requests) == 2
    assert_arrived_once(refused)
    assert_arrived_once(unanswered)


def test_a_kill_between_the_delete_and_the_send_loses_nothing(server):
    bb = server.bb
    thread = orphan(bb)
    bb.at(datetime.now(UTC))
    config = bb.folder / "sweeper.toml"
    config.write_text(f'state = "state"\n[[source]]\npath = "bb"\nurl = "{server.url}"\n')

    def kill(call):
        if call.kind == "delete":  # bb goes on to delete the row, and nobody hears its answer
            sweeping.kill()
            sweeping.wait()

    server.before = kill
    sweeping = subprocess.Popen([sys.executable, "-m", "sweeper", "sweep", "--act", "--config", config])
    assert sweeping.wait() == -signal.SIGKILL
    server.before = lambda call: None
    bb.wait(minutes=6)
    act(server)
    assert_arrived_once(thread)


@pytest.mark.parametrize("server", [Era.MAY], indirect=True)
def test_a_resend_whose_receipt_names_the_dropped_request_is_not_repeated(server):
    bb = server.bb
    thread = bb.thread("dropped")
    thread.send(PARTS, execution=CAREFUL, fate=Fate.SILENT)
    bb.restart_host()
    for _ in range(2):
        bb.wait(minutes=20)
        result = act(server)
    assert (alarms(result), kinds(server)) == ([], ["send"])
    assert_arrived_once(thread)
