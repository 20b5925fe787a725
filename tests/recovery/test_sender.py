"""Going down an agent's routes: the fleet's own, and then a real command."""

import sys
from dataclasses import replace

import pytest

from sweeper.config import load_config
from sweeper.config.settings import settings_for
from sweeper.core.errors import UsageError
from sweeper.core.facts import Origin
from sweeper.core.incidents import Action, SendStatus
from sweeper.demo.simulation import Behaviour, Server
from sweeper.recovery.routes.base import Condition, Readiness
from sweeper.recovery.routes.pinkybot import PinkyBotRoute
from sweeper.store.actions import load_attempts
from sweeper.store.pause import set_paused
from tests.recovery.cases import AGENT, planned_send


@pytest.fixture
def carry(scene):
    """Re-sends one item, and returns the trip and whether the command ran."""
    ran = scene.folder / "ran"

    def carry(settings="", url=None, **work):
        script = f"import sys; open({str(ran)!r}, 'a').write(sys.stdin.read())"
        scene.configure(f'command = [{sys.executable!r}, "-c", "{script}"]\n{settings}', url)
        with scene.pipeline() as judge:
            agent = replace(AGENT, agent="reviewer", fleet=judge.sources[0].name)
            send_result = judge.resender.resend([replace(planned_send(**work), agent=agent)], [])
            assert load_attempts(judge.state) == send_result.attempts
        return send_result, ran.exists()

    return carry


def steps(send_result):
    return [(attempt.route, attempt.status) for attempt in send_result.attempts]


def test_a_send_that_provably_failed_gives_way_within_the_same_try(scene, carry):
    scene.server.behaviour = Behaviour.DROP
    send_result, ran = carry()
    assert ran and steps(send_result) == [("pinkybot", SendStatus.FAILED), ("command", SendStatus.SENT)]
    assert len({(attempt.number, attempt.marker, attempt.created_at) for attempt in send_result.attempts}) == 1


@pytest.mark.parametrize("behaviour", [Behaviour.COMPLETE, Behaviour.QUEUE, Behaviour.HANG_UP_UNSEEN, Behaviour.REFUSE])
def test_a_send_that_may_arrive_does_not(scene, carry, behaviour):
    scene.server.behaviour = behaviour
    send_result, ran = carry()
    assert not ran and len(send_result.attempts) == 1


def test_a_route_that_is_down_is_passed_over(scene, carry):
    with Server(scene.fleet) as gone:
        pass
    assert steps(carry(url=gone.url)[0]) == [("command", SendStatus.SENT)]


def test_a_route_that_will_work_later_gives_way_or_else_makes_the_send_wait(carry, monkeypatch):
    monkeypatch.setattr(PinkyBotRoute, "check", lambda _: Readiness(Condition.LATER, "not yet"))
    send_result, _ = carry('routes = ["fleet"]')
    assert (send_result.withheld.action, send_result.attempts) == (Action.WAIT, [])
    send_result, _ = carry()
    assert (send_result.withheld, steps(send_result)) == (None, [("command", SendStatus.SENT)])


@pytest.mark.parametrize(("size", "carried"), [(30_000, 3), (40_000, 2), (110_000, 1)])
def test_a_letter_takes_only_the_items_that_its_route_can_carry(scene, size, carried):
    scene.configure('routes = ["command"]\ncommand = ["true"]')
    with scene.pipeline() as judge:
        send_result = judge.resender.resend([planned_send(id=str(n), body="x" * size) for n in range(3)], [])
    assert [attempt.item_id for attempt in send_result.attempts] == ["0", "1", "2"][:carried]


def test_an_agents_own_order_stands(scene, carry):
    assert steps(carry('[agents.reviewer]\nroutes = ["command", "fleet"]')[0]) == [("command", SendStatus.SENT)]
    assert not scene.server.requests


def test_with_no_route_the_last_step_is_a_person(carry):
    send_result, ran = carry("routes = []")
    assert (
        not ran and send_result.withheld.action is Action.NOTIFY and not send_result.attempts and not send_result.errors
    )


def test_a_missing_key_is_a_fault_only_when_nothing_else_carries_it(scene, carry):
    (scene.folder / "key").write_text("")
    assert "key file is empty" in carry('routes = ["fleet"]')[0].errors[0]
    assert not carry()[0].errors


def test_a_route_that_sees_a_turn_stops_them_all(carry, monkeypatch):
    monkeypatch.setattr(PinkyBotRoute, "check", lambda _: Readiness(Condition.BUSY, "a dialog is open"))
    send_result, ran = carry()
    assert not ran and send_result.withheld.action is Action.WAIT and "a dialog is open" in send_result.withheld.reason


def test_a_route_that_breaks_while_sending_may_have_sent(carry, monkeypatch):
    monkeypatch.setattr(PinkyBotRoute, "send", lambda *_: 1 / 0)
    assert steps(carry()[0]) == [("pinkybot", SendStatus.UNKNOWN)]


def test_a_pause_stops_a_sweep_between_two_routes(scene, carry):
    scene.server.behaviour, post = Behaviour.DROP, scene.server.post
    scene.server.post = lambda *call: set_paused(scene.config.state_path, scene.fleet.now, paused=True) and post(*call)
    send_result, ran = carry()
    assert not ran and steps(send_result) == [("pinkybot", SendStatus.FAILED)]


def test_text_that_masking_changed_is_never_sent(scene, carry):
    send_result, ran = carry(body="Use token=[masked].")
    assert not ran and not scene.server.requests and "whole text" in send_result.withheld.reason


def test_a_row_of_a_queue_goes_by_no_other_route(scene, carry):
    send_result, ran = carry(held="queued", held_ref="row", origin=Origin("messages", "gone.db", "1"))
    assert not ran and not scene.server.requests and send_result.withheld.action is Action.NOTIFY


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("", ("fleet", "codex-queue")),
        ('[agents.birch]\ntmux_target = "x"', ("fleet", "codex-queue", "tmux")),
        ('[agents.alder]\ntmux_target = "x"', ("fleet", "codex-queue")),
        ('[recovery]\nroutes = ["tmux"]\n[agents."fleet/birch"]\nroutes = ["fleet"]', ("fleet",)),
    ],
)
def test_tmux_is_used_only_where_it_is_asked_for(tmp_path, text, names):
    (tmp_path / "config.toml").write_text(text)
    assert settings_for(load_config(tmp_path / "config.toml"), AGENT).route_names == names


@pytest.mark.parametrize(
    "text", ['routes = ["pigeon"]', 'routes = ["tmux", "tmux"]', "command = []", 'command = "a b"']
)
def test_a_bad_route_setting_names_the_file(tmp_path, text):
    (tmp_path / "config.toml").write_text(f"[recovery]\n{text}")
    with pytest.raises(UsageError, match=r"config\.toml"):
        load_config(tmp_path / "config.toml")
