"""What the views make of an agent that died, and of a wake that died with it."""

import pytest

from sweeper.cli.screens.status import print_status
from sweeper.config import Config
from sweeper.demo.simulation import Era, Fleet, Transport
from sweeper.forensics.named import named_queries
from sweeper.forensics.period import Period
from sweeper.forensics.status import fleet_status
from sweeper.reporting.pages.health import find_health
from tests.forensics.looking import copy_of, printed
from tests.live.machine import Machine
from tests.parsers import claude_rows as claude
from tests.parsers.model import epoch

ENDINGS = {
    "finished": lambda agent: agent.finish(),
    "limited": lambda agent: agent.api_error(rate_limit=True),
    "killed": lambda agent: agent.crash(),
    "resumed": lambda agent: (agent.crash(), agent.resume()),
    "respawned": lambda agent: (agent.crash(), agent.respawn()),
    "asleep": lambda agent: (agent.finish(), agent.sleep()),
    "stopped": lambda agent: agent.stop(),
    "switched_off": lambda agent: agent.api_error(),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("deaths"), Era.AUG1, auto_reply=False) as fleet:
        clock = fleet.scheduler.add(fleet.agent("clock"), "clock", "0 0 1 1 *", "Tell the time.")
        for name, end in ENDINGS.items():
            agent = fleet.agent(name, transport=Transport.SDK)  # the daemon logs the death of such a session
            schedule = fleet.scheduler.add(agent, name, "0 0 1 1 *", "Write the daily digest.")
            fleet.wait(minutes=1)
            fleet.scheduler.fire(schedule, answer=None)
            agent.run()
            fleet.wait(minutes=1)
            fleet.scheduler.fire(clock)  # gives the log a time within the turn
            fleet.wait(minutes=1)
            end(agent)
        fleet.scheduler.disable(schedule)
        fleet.wait(minutes=10)
        fleet.scheduler.fire(clock)
    with copy_of(fleet.root, fleet.claude_home, now=fleet.now) as model:
        yield model


def test_only_an_agent_that_nothing_has_started_again_is_dead(model):
    status = fleet_status(model)
    assert [agent.agent for agent in status.agents if agent.state == "dead"] == ["killed"]
    assert [a.name for a in find_health(model.engine, Config(), ()).agents if a.state == "dead"] == ["killed"]
    assert printed(print_status, status, model).startswith("9 agents: 1 dead, ")


def test_a_wake_whose_turn_died_or_failed_is_lost_in_every_rate(model):
    lost = {"limited", "killed", "resumed", "respawned", "switched_off"}
    rates = find_health(model.engine, Config(), ()).schedules
    assert {rate.schedule for rate in rates if (rate.lost, rate.delivered) == (1, 0)} == lost
    assert {rate.schedule for rate in rates if rate.delivered} >= {"finished", "asleep"}
    rows = model.rows(named_queries()["delivery_rate_by_schedule"].sql, **Period().bounds)
    assert {row["schedule"] for row in rows if (row["percent"], row["died"]) == (0, 1)} == lost
    assert {row["schedule"] for row in rows if row["percent"] == 100} >= {"finished", "asleep"}


@pytest.mark.parametrize("turn", [claude.calls(11), claude.says(11)], ids=["at work", "idle"])
def test_a_cli_that_is_seen_gone_is_dead_until_another_has_its_session(tmp_path, turn):
    def dead(t):
        with machine.model(t) as engine:
            return [row["agent"] for row in engine.rows("FROM dead_agents")]

    machine = Machine(tmp_path)
    machine.start_claude(7, 0, "one", since=10)
    machine.write("one", claude.prompt(10, "Go"), turn)
    machine.kill(7)
    assert dead(600) == ["repo"]
    machine.start_claude(8, 700, "one")
    assert dead(720) == []


@pytest.mark.parametrize(("turn", "dead"), [(claude.says(11), 0), (claude.calls(11), 1)], ids=["idle", "at work"])
def test_a_cli_that_shut_down_is_dead_only_if_that_cut_off_a_turn(tmp_path, turn, dead):
    machine = Machine(tmp_path)
    machine.start_claude(7, 0, "one", since=10)
    shutdown = {"type": "cost-state", "startTime": epoch(0) * 1000, "totalDuration": 60_000}
    machine.write("one", claude.prompt(10, "Go"), turn, shutdown)
    machine.exit(7)
    with machine.model(600) as engine:
        assert len(engine.rows("FROM dead_agents")) == dead
