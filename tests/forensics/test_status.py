from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from msgspec import structs

from sweeper.cli.screens.status import print_status
from sweeper.config import load_config
from sweeper.core.documents import Duration
from sweeper.forensics.status import fleet_status
from tests.command import sweeper
from tests.forensics.looking import printed, prose
from tests.recovery.scene import only, staged


def test_each_agent_has_its_state_and_only_unfinished_work_is_awaited(pinkybot):
    status = fleet_status(pinkybot.model)
    unusual = {agent.agent: agent.state for agent in status.agents if agent.state != "idle"}
    assert unusual == {"slow": "busy", "off": "disabled"}
    assert [(wait.sender, wait.agent, wait.verdict.state) for wait in status.waits] == [
        ("lead", "frail", "died"),
        ("lead", "off", "stranded"),
        ("lead", "deaf", "stranded"),
        ("digest", "calm", "undelivered"),
        ("lead", "slow", "running"),
        ("lead", "slow", "queued"),
    ]
    incidents = {agent.agent: agent.incidents for agent in status.agents}
    assert incidents["frail"] and not incidents["twice"]


def test_old_work_is_left_out_unless_an_open_incident_lists_it(pinkybot):
    (host,) = pinkybot.model.hosts
    forgetful = replace(host, config=structs.replace(host.config, lookback=Duration(minutes=1)))
    waits = fleet_status(replace(pinkybot.model, hosts=(forgetful,))).waits
    assert "frail" in [wait.agent for wait in waits] and "Run the soak suite." not in [wait.text for wait in waits]


def test_a_wait_on_a_person_and_a_dead_listener_show(others):
    agents = {agent.title or agent.agent: agent for agent in fleet_status(others.model).agents}
    assert agents["release"].state == "blocked" and "git push --tags" in agents["release"].detail
    assert (agents["dock/mason"].state, agents["halted"].state) == ("unreachable", "stopped")


def test_the_screen_puts_what_is_lost_first(pinkybot):
    text = printed(print_status, fleet_status(pinkybot.model), pinkybot.model)
    assert text.startswith("7 agents: 1 busy, 5 idle, 1 disabled.\nLost: 4 pieces of work (1 only suspected), at 4")
    assert "Who waits on whom LOST lead -> frail" in prose(text) and "\x1b" not in text


@pytest.mark.long
def test_a_loss_that_expired_undone_is_named_until_it_is_resolved(tmp_path):
    with staged(tmp_path, start=datetime.now(UTC) - timedelta(hours=5)) as scene:
        scene.config_path.write_text('lookback = "2h"\n' + scene.config_path.read_text())
        scene.config = load_config(scene.config_path)
        scene.lose()
        lost = only(scene.sweep(act=False)).id
        scene.fleet.wait(hours=4)
        scene.lead.send(scene.fleet.agent("third"), "Count the tickets.", answer="Nine.")
        assert scene.sweep(act=False).undone == (lost,)
        assert f"1 proven incident expired ({lost})" in sweeper("status", "--config", scene.config_path).prose
        sweeper("resolve", lost, "--config", scene.config_path)
        assert scene.sweep(act=False).undone == ()
