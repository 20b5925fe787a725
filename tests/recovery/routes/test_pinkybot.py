from dataclasses import replace

import pytest

from sweeper.config import SourceConfig
from sweeper.config.recovery import RecoveryConfig
from sweeper.core.incidents import SendStatus
from sweeper.demo.simulation import Behaviour, Era, Fleet, Server
from sweeper.recovery.message import Enclosure, write_message
from sweeper.recovery.routes.base import Condition, Setup
from sweeper.recovery.routes.pinkybot import PinkyBotRoute
from sweeper.recovery.routes.pinkybot_key import sign
from sweeper.recovery.routing import readiness
from sweeper.sources.finding import Source
from tests.recovery.cases import AGENT, planned_send

LETTER = write_message([Enclosure(planned_send(), "Prüfe den Zweig. 🌿")])


@pytest.fixture
def server(tmp_path):
    with Fleet(tmp_path, Era.AUG1) as fleet, Server(fleet) as server:
        fleet.agent("birch")
        yield server


def route(server, name="birch", key=None, **config):
    source = SourceConfig(**{"path": "fleet", "url": f"{server.url}/", "key_env": "KEY", **config})
    fleet = Source("fleet", server.fleet.root, None, source)
    return PinkyBotRoute(Setup(replace(AGENT, agent=name), fleet, environment={"KEY": key or server.key}))


def test_signs_as_the_daemon_does():
    signature = sign("example-secret-not-real", "sweeper", "POST", "/agents/birch/message", 1783687080)
    assert signature == "ws_oTlL765ZSCa6HA8-CemSWAsAtdYQCnjLmUy4amAo"


def test_sends_a_signed_reply_to_the_original_and_ignores_any_proxy(server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "unusable://")
    assert route(server).send(LETTER).status is SendStatus.SENT
    (request,) = server.requests
    assert request.signed and "origin" not in request.headers
    assert (request.text, request.body["from_agent"], request.body["parent_message_id"]) == (LETTER.text, "sweeper", 7)


def test_a_name_that_needs_quoting_is_signed_as_the_daemon_sees_it(server):
    server.fleet.agent("žofie 2")
    assert route(server, "žofie 2").send(LETTER).status is SendStatus.SENT


@pytest.mark.parametrize(
    ("behaviour", "status"),
    [
        (Behaviour.DROP, SendStatus.FAILED),
        (Behaviour.QUEUE, SendStatus.STRANDED),
        (Behaviour.REFUSE, SendStatus.UNKNOWN),
        (Behaviour.HANG_UP, SendStatus.UNKNOWN),
        (Behaviour.HANG_UP_UNSEEN, SendStatus.UNKNOWN),
    ],
)
def test_says_failed_only_when_it_cannot_have_arrived(server, behaviour, status):
    server.behaviour = behaviour
    assert route(server).send(LETTER).status is status


def test_a_refusal_names_the_fix_and_not_the_key(server):
    receipt = route(server, key="not-the-right-key").send(LETTER)
    assert receipt.status is SendStatus.FAILED
    assert "check the key" in receipt.detail and "not-the-right-key" not in receipt.detail


def test_the_check_sends_nothing_and_sees_a_daemon_that_is_gone(tmp_path):
    with Fleet(tmp_path) as fleet:
        with Server(fleet) as server:
            assert route(server).check().condition is Condition.READY
        assert not server.requests
        assert route(server).check().condition is Condition.DOWN
        assert route(server).send(LETTER).status is SendStatus.FAILED


@pytest.mark.parametrize(("config", "words"), [({"url": None}, "has no url"), ({"key_env": None}, "no signing key")])
def test_the_check_names_what_the_config_lacks(server, config, words):
    found = readiness(route(server, **config))
    assert found.condition is Condition.UNSET and words in found.detail


def test_containing_disables_and_then_stops(server):
    assert route(server).contain().status is SendStatus.SENT
    assert [call.path for call in server.controls] == ["/agents/birch", "/agents/birch/stop"]
    assert not server.fleet.agents["birch"].enabled and not server.fleet.agents["birch"].connected


def test_an_agent_that_could_not_be_disabled_is_not_stopped(server):
    assert route(server, key="not-the-right-key").contain().status is SendStatus.FAILED
    assert len(server.controls) == 1


def test_a_sender_that_cannot_sign_is_found_by_the_check(server):
    found = readiness(PinkyBotRoute(replace(route(server).setup, recovery=RecoveryConfig(sender="swéeper"))))
    assert found.condition is Condition.UNSET and "'swéeper' cannot sign a call" in found.detail
