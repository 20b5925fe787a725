import httpx
import pytest

from sweeper.demo.simulation import Behaviour, Era, Fleet, Server
from sweeper.demo.simulation.pinkybot.server import signature


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        fleet.agent("wren")
        yield fleet


def post(server, agent="wren", key=None, caller="sweeper", age=0):
    path, stamp = f"/agents/{agent}/message", str(int(server.fleet.now.timestamp()) - age)
    headers = {
        "x-pinky-agent": caller,
        "x-pinky-timestamp": stamp,
        "x-pinky-signature": signature(key or server.key, caller, "POST", path, stamp),
    }
    body = {"from_agent": caller, "message": "Rebuild the index."}
    return httpx.post(server.url + path, json=body, headers=headers, trust_env=False)


def stored(fleet):
    return fleet.store.comms.execute("SELECT count(*) FROM messages WHERE to_session = 'wren'")[0][0]


def test_signs_as_the_real_daemon_does():
    signed = signature("example-secret-not-real", "sweeper", "POST", "/agents/birch/message", "1783687080")
    assert signed == "ws_oTlL765ZSCa6HA8-CemSWAsAtdYQCnjLmUy4amAo"


@pytest.mark.parametrize(
    ("behaviour", "delivered", "queued", "shown", "busy"),
    [
        (Behaviour.COMPLETE, True, False, True, False),
        (Behaviour.LEAVE_OPEN, True, False, True, True),
        (Behaviour.KILL, True, False, True, False),
        (Behaviour.NEVER_SHOW, True, False, False, False),
        (Behaviour.QUEUE, False, True, False, False),
        (Behaviour.DROP, False, False, False, False),
    ],
)
def test_stores_the_message_and_does_as_it_is_told(fleet, behaviour, delivered, queued, shown, busy):
    with Server(fleet, behaviour=behaviour) as server:
        answer = post(server).json()
    wren = fleet.agents["wren"]
    transcript = wren.transcript.path.read_text()
    assert (answer["delivered"], answer["queued"], stored(fleet)) == (delivered, queued, 1)
    assert ("Rebuild the index." in transcript, wren.busy) == (shown, busy)
    assert ("No response requested." in transcript) == (behaviour is Behaviour.KILL)
    assert [(request.agent, request.text) for request in server.requests] == [("wren", "Rebuild the index.")]


@pytest.mark.parametrize(
    ("fault", "status"),
    [({"key": "wrong"}, 401), ({"age": 301}, 401), ({"caller": "stranger"}, 401), ({"agent": "nobody"}, 404)],
)
def test_turns_away_a_bad_request(fleet, fault, status):
    with Server(fleet) as server:
        assert post(server, **fault).status_code == status
    assert stored(fleet) == 0


def test_april_lets_a_wrong_signature_through(tmp_path):
    with Fleet(tmp_path, Era.APR) as fleet, Server(fleet) as server:
        fleet.agent("wren")
        assert post(server, key="wrong").json()["delivered"]
        assert not server.requests[0].signed


def test_refuses_with_the_chosen_status(fleet):
    with Server(fleet, behaviour=Behaviour.REFUSE) as server:
        server.status = 429
        assert (post(server).status_code, stored(fleet)) == (429, 0)


@pytest.mark.parametrize(("behaviour", "rows"), [(Behaviour.HANG_UP, 1), (Behaviour.HANG_UP_UNSEEN, 0)])
def test_hangs_up_without_an_answer(fleet, behaviour, rows):
    with Server(fleet, behaviour=behaviour) as server, pytest.raises(httpx.RemoteProtocolError):
        post(server)
    assert stored(fleet) == rows
