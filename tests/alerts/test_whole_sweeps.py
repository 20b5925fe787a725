"""Real sweeps of a simulated fleet that has a stall, a loop and failing wakes."""

import pytest
from msgspec.structs import replace

from sweeper.config import load_config
from sweeper.config.alerts import AlertConfig
from sweeper.core.times import system_clock
from sweeper.demo.stage import broken_fleets
from sweeper.sweep.run import sweep
from tests.alerts.loopback import Service
from tests.command import sweeper

SIMULATED = ("quill", "bastian", "ferris")


@pytest.fixture
def fleet(rig):
    (rig.folder / "stage").mkdir()
    service = rig.serve(Service)
    with broken_fleets(rig.folder / "stage", system_clock) as stage:
        alert = AlertConfig(kind="webhook", url=service.url)
        config = load_config(stage.config_path)
        sources = tuple(source for source in config.source if source.kind in ("pinkybot", "claude-code"))
        yield replace(config, source=sources, alert=(alert,)), service


def test_what_a_person_resolved_stays_so_and_is_not_sent_while_the_rest_is(fleet):
    config, service = fleet
    ids = {incident.rule: incident.id for incident in sweep(config).incidents if incident.agent in SIMULATED}
    assert [body["type"] for body in service.bodies] == ["digest"]
    resolved = {ids["stalled_assignment"], ids["replay_amplification"]}
    assert sweeper("resolve", *resolved, "--state", config.state).status == 0

    result = sweep(config, act=True)
    assert result.complete
    assert [send.agent for send in (*result.sent, *result.notices)] == ["ferris", "dana"]  # dana is reminded
    assert {incident.id for incident in result.incidents if incident.agent in SIMULATED} <= set(ids.values()) - resolved
    told = [one["id"] for body in service.bodies[1:] for one in body["data"]["incidents"] if one["event"] == "resolved"]
    assert resolved <= set(told)
