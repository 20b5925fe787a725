"""Work that a limit cost goes on by itself, though nothing shows the agent's CLI."""

from datetime import timedelta

from sweeper.demo.simulation.pinkybot.server import Behaviour
from tests.recovery.scene import WORK, only


def test_it_is_re_sent_with_backoff_and_keeps_its_tries_while_the_limit_holds(scene):
    scene.configure("tell_assigner = false\nmax_tries = 1")
    scene.server.behaviour = Behaviour.LEAVE_OPEN
    scene.lead.send(scene.reviewer, WORK)
    for wait in (10, 20):
        scene.reviewer.api_error(rate_limit=True)
        failed_at = scene.fleet.now
        scene.fleet.wait(minutes=wait - 1)
        held = scene.sweep()
        incident = only(held)
        assert (held.sent, incident.remedy.action) == ((), "wait")
        assert abs(incident.next_try_at - failed_at - timedelta(minutes=wait)) < timedelta(seconds=1)
        assert f"until {incident.next_try_at:%Y-%m-%d %H:%M}" in incident.remedy.reason
        scene.fleet.wait(minutes=2)
        assert len(scene.sweep().sent) == 1
    scene.reviewer.finish()
    result = scene.sweep()
    assert (result.incidents, [incident.status for incident in result.closed]) == ((), ["resolved"])


def test_a_re_send_that_got_to_work_before_the_limit_is_a_try(scene):
    scene.configure("tell_assigner = false\nmax_tries = 1")
    scene.server.behaviour = Behaviour.LEAVE_OPEN
    scene.lead.send(scene.reviewer, WORK)
    scene.reviewer.api_error()
    scene.fleet.wait(minutes=6)
    assert scene.sweep().sent
    scene.reviewer.run("make deploy")
    scene.reviewer.api_error()
    scene.fleet.wait(minutes=30)
    result = scene.sweep()
    assert not result.sent
    assert "given up" in only(result).remedy.reason
