"""Expectations whose verdict comes days after they began."""

import os
from datetime import timedelta

import pytest
from msgspec.structs import replace

from sweeper.core.documents import Duration
from sweeper.store.state import edit_state
from sweeper.sweep.expect import add_one_off, drop_one_off
from tests.model.twin import built_at, later, windowed
from tests.recovery.scene import only

pytestmark = pytest.mark.long
DAILY = '[[expect]]\nname = "report"\nagent = "reviewer"\nwithin = "30m"\ncron = "0 12 * * *"\n'


@pytest.fixture
def scene(tmp_path):
    with windowed(tmp_path) as scene:
        yield scene


def expect(scene, agent="reviewer", hours=1, **artifact):
    with edit_state(scene.config.state_path) as state:
        now = scene.fleet.now
        return add_one_off(state, agent=agent, due_at=now + timedelta(hours=hours), set_by="lead", now=now, **artifact)


def write(scene, path):
    path.write_text("total")
    os.utime(path, (scene.fleet.now.timestamp(),) * 2)


def test_a_miss_is_found_when_its_place_can_be_read_again(scene):
    (folder := scene.folder / "reports").mkdir()
    scene.configure(DAILY.replace("* * *", "14,15 * *") + 'file = "reports/*.md"')
    later(scene, minutes=1)
    scene.fleet.wait(hours=3)
    write(scene, folder / "first.md")
    later(scene, minutes=1)
    folder.rename(aside := scene.folder / "aside")
    scene.fleet.wait(days=2)
    scene.lead.send(scene.reviewer, "Are you there?", answer="Yes.")  # so the machine did not sleep
    assert not later(scene, days=1).complete
    aside.rename(folder)
    assert only(later(scene, hours=1), "missing_artifact")


def test_a_one_off_is_judged_though_its_agent_came_days_later(scene):
    later(scene, minutes=1)
    expect(scene, "newcomer", hours=50, message_to="lead")
    assert not later(scene, days=2).complete
    scene.fleet.agent("newcomer")
    assert only(later(scene, hours=3), "missing_artifact")


@pytest.mark.parametrize("ending", ["file", "message", "drop"])
def test_a_one_off_that_was_missed_long_ago_is_settled_after_all(scene, ending):
    scene.config = replace(scene.config, lookback=Duration(hours=12))
    later(scene, minutes=1)
    path = scene.folder / "report.md"
    one_off = expect(scene, message_to="lead") if ending == "message" else expect(scene, file=str(path))
    later(scene, hours=2)
    later(scene, days=2)
    later(scene, hours=1)
    assert built_at(scene.config) < one_off.due_at
    if ending == "drop":
        with edit_state(scene.config.state_path) as state:
            drop_one_off(state, one_off.id, scene.fleet.now)
    elif ending == "file":
        write(scene, path)
    else:
        scene.reviewer.send(scene.lead, "Here is the report.", answer="Noted.")
    later(scene, hours=1)


def test_a_streak_of_misses_longer_than_the_look_back_ends_with_an_artifact(scene):
    scene.configure(DAILY + 'file = "report.md"')
    scene.config = replace(scene.config, lookback=Duration(hours=12))
    for _ in range(4):
        later(scene, hours=23)
    write(scene, scene.folder / "report.md")
    later(scene, hours=1)
    incidents = later(scene, hours=23).incidents
    assert all("Missed in a row" not in [fact.label for fact in i.facts] for i in incidents if i.severity != "info")
