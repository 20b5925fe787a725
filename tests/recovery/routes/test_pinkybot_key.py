import shlex
from datetime import UTC, datetime

import pytest

from sweeper.config import SourceConfig
from sweeper.core.checks import Outcome
from sweeper.demo.simulation import Era, Fleet, Server
from sweeper.recovery.routes.pinkybot_key import PinkyBotRegistrar
from sweeper.sources.finding import Source
from tests.command import sweeper

KEY = "hunter2222"


@pytest.fixture
def era():
    return Era.JUL


@pytest.fixture
def server(tmp_path, era):
    """A daemon that does not know sweeper, and a config for it."""
    with Fleet(tmp_path, era, datetime.now(UTC)) as fleet:
        fleet.agent("wren", start=False)
        with Server(fleet, KEY, caller=None) as server:
            (tmp_path / ".env").write_text(f'PORT=1\nPINKY_SESSION_SECRET="{KEY}"\n')
            flags = ("--url", server.url, "--key-file", tmp_path / ".env", "--config", tmp_path / "config.toml")
            printed = sweeper("init", fleet.root, *flags).out.splitlines()
            (server.step,) = [shlex.split(line)[1:] for line in printed if "sweeper register" in line]
            yield server


def proof(server, key=KEY):
    root = server.fleet.root
    source = Source("fleet", root, None, SourceConfig(path=str(root), url=server.url, key_env="KEY"))
    return PinkyBotRegistrar().prove_key(source, "sweeper", {"KEY": key}, registered="sweeper" in server.fleet.agents)


def test_the_step_that_init_prints_makes_the_daemon_take_the_key(server):
    assert proof(server).outcome is Outcome.FAIL and "`sweeper register --as wren`" in proof(server).text
    assert "now registered" in sweeper(*server.step).out
    assert "already registered" in sweeper(*server.step).out
    assert not server.fleet.agents["sweeper"].enabled and server.main_agent == "wren" and not server.requests
    assert proof(server).outcome is Outcome.OK
    assert proof(server, "another").outcome is Outcome.FAIL and "refuses the key" in proof(server, "another").text


@pytest.mark.parametrize("era", [Era.APR])
def test_a_daemon_that_checks_no_key_proves_none(server):
    server.main_agent = ""
    assert proof(server, "another").outcome is Outcome.NOTE
    assert sweeper(*server.step).status == 0 and not server.fleet.agents["sweeper"].enabled
    assert proof(server, "another").outcome is Outcome.NOTE


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [("key", "another", "check the key"), ("isolated", {"wren"}, "not isolated"), ("main_agent", "", "no main agent")],
)
def test_a_refusal_names_its_cause_and_registers_nothing(server, setting, value, cause):
    setattr(server, setting, value)
    run = sweeper(*server.step)
    assert run.status == 2 and cause in " ".join(run.err.split()) and KEY not in run.err
    assert list(server.fleet.agents) == ["wren"]


def test_a_name_that_no_header_can_carry_is_not_blamed_on_the_daemon(server):
    run = sweeper(*["wrén" if word == "wren" else word for word in server.step])
    assert run.status == 2 and "'wrén' cannot sign a call" in " ".join(run.err.split())


def test_a_working_agent_of_the_same_name_is_not_disabled(server):
    agent = server.fleet.agent("sweeper", start=False)
    assert sweeper(*server.step).status == 2 and agent.enabled
    assert proof(server).outcome is Outcome.WARN
