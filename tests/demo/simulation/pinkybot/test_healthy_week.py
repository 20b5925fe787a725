from datetime import timedelta

import pytest

from sweeper.config import Config, SourceConfig
from sweeper.demo.simulation import Era, Fleet, Server
from sweeper.sweep.run import sweep
from tests.demo.healthy_week import HealthyFleet
from tests.sources.readers.harness import some


def alarms(server):
    """Sweeps live, with --act, and returns whatever would trouble a person."""
    fleet = server.fleet
    key_file = fleet.folder / "key"
    key_file.write_text(server.key)
    sources = (
        SourceConfig(kind="pinkybot", path=str(fleet.root), url=server.url, key_file=str(key_file)),
        SourceConfig(kind="claude-code", path=str(fleet.claude_home)),
        SourceConfig(kind="codex", path=str(fleet.codex_home)),
    )
    result = sweep(Config(state=str(fleet.folder / "state"), source=sources), act=True, clock=fleet.clock)
    assert result.agents >= 5
    return [
        *(f"{found.rule}: {found.title}" for found in result.incidents if found.severity != "info"),
        *(f"sent to {request.agent}: {request.text}" for request in server.requests),
        *(problem for source in result.sources for problem in source.problems),
        *(f"bad lines in {source.path}" for source in result.sources if source.bad_lines),
        *result.errors,
    ]


@pytest.mark.parametrize("era", some([Era.APR, Era.LATE, Era.JUL, Era.AUG1, Era.AUG2], 2), ids=lambda era: era.name)
def test_a_healthy_week_raises_no_alarm(tmp_path, era):
    """One sweep comes while work is queued behind a long turn. The next resumes from it, a week of rotations later."""
    with Fleet(tmp_path, era) as fleet, Server(fleet) as server:
        week, end = HealthyFleet(fleet, seed=20 + era), fleet.now + timedelta(days=7, minutes=13 * era)
        while not any("close the ticket" in prompt.text for agent in fleet.agents.values() for prompt in agent.queue):
            week.run(fleet.now + timedelta(minutes=1))
        week.run(fleet.now + timedelta(minutes=25))
        assert any(agent.busy and agent.queue for agent in fleet.agents.values())
        assert alarms(server) == []
        week.run(end)
        assert alarms(server) == []


def test_nor_does_it_when_swept_day_by_day(tmp_path):
    with Fleet(tmp_path, Era.LATE) as fleet, Server(fleet) as server:
        week = HealthyFleet(fleet)
        for _ in range(3):
            # The odd minutes move each sweep to another point in the hourly schedules.
            week.run(fleet.now + timedelta(days=1, minutes=17))
            assert alarms(server) == []


def test_a_loss_in_the_same_week_is_found(tmp_path):
    with Fleet(tmp_path, Era.AUG2) as fleet, Server(fleet) as server:
        HealthyFleet(fleet).run(fleet.now + timedelta(hours=8))
        wren = fleet.agent("wren")
        fleet.agents["imogen"].send(wren, "Rotate the certificates.")
        wren.crash()
        wren.resume()
        fleet.wait(minutes=3)
        resend, notice = alarms(server)
        assert resend.startswith("sent to wren") and "Rotate the certificates." in resend
        assert notice.startswith("sent to imogen")
