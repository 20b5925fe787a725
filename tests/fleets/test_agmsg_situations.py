from contextlib import contextmanager
from functools import partial

import pytest

from sweeper.demo.simulation.agmsg import Agmsg, Generation
from sweeper.demo.simulation.timeline import minutes, play
from tests.agreement import check_views

from .agmsg_situations import GALLERY, SWEEP
from .harness import alarms, config_for, look

# The generation, how it is swept, and whether locks are named by id.
SETTINGS = {
    "legacy": (Generation.LEGACY, "live", False),
    "events": (Generation.EVENTS, "live", False),
    "per-team-by-id": (Generation.PER_TEAM, "live", True),
    "jsonl": (Generation.JSONL, "live", False),
    "legacy-copy": (Generation.LEGACY, "copy", False),
    "events-by-id-copy": (Generation.EVENTS, "copy", True),
}
AGENT = "査読__é"  # `__` also parts the team from the agent in a lock's name, and `.` does in a bridge's log


def fitting(setting):
    return [situation for situation in GALLERY.situations if situation.fits(*SETTINGS[setting][:2])]


@contextmanager
def staged(folder, setting, situations):
    generation, how, id_keyed = SETTINGS[setting]
    with Agmsg(folder, generation, live=how == "live") as agmsg:
        teams = {s.name: agmsg.team(f"порт.{number}", id_keyed=id_keyed) for number, s in enumerate(situations)}
        scripts = [s.script(teams[s.name].join("lead"), partial(teams[s.name].join, AGENT)) for s in situations]
        start = agmsg.now
        play(agmsg, *((start + minutes(minute) for minute in script) for script in [*scripts, [SWEEP + 0.2]]))
        yield agmsg, {name: team.members[AGENT] for name, team in teams.items()}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    sweeps = {}
    for setting in SETTINGS:
        with staged(tmp_path_factory.mktemp(setting), setting, fitting(setting)) as (agmsg, agents):
            sweeps[setting] = look(agmsg, copy=not agmsg.live), agents
            check_views(config_for(agmsg), agmsg.clock)
    return sweeps


@pytest.mark.parametrize(
    ("setting", "situation"), [pytest.param(name, s, id=f"{name}-{s.name}") for name in SETTINGS for s in fitting(name)]
)
def test_situation(swept, setting, situation):
    result, agents = swept[setting]
    situation.check(result, agents[situation.name].address, agents[situation.name])


@pytest.mark.parametrize("setting", SETTINGS)
def test_no_other_agent_is_blamed(swept, setting):
    result, agents = swept[setting]
    blamed = {agent for incident in alarms(result) for agent in incident.agent.split(", ")}
    assert blamed == {agents[situation.name].address for situation in fitting(setting) if situation.rules}


def test_a_healthy_agmsg_raises_nothing_and_is_sent_nothing(tmp_path):
    with staged(tmp_path, "events", [situation for situation in fitting("events") if not situation.rules]) as (
        agmsg,
        _,
    ):
        result = look(agmsg, act=True)
    assert (result.exit_status, result.sent) == (0, ())
