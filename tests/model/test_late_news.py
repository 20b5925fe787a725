"""News that comes after a quiet spell. Each story has a fleet of its own, since one whole build would mend them all."""

from collections import Counter
from datetime import timedelta

import pytest

from sweeper.config import Config
from sweeper.config.schema import Duration
from sweeper.forensics.model import open_model
from sweeper.forensics.scope import Scope
from sweeper.model import build
from sweeper.model.archive import read_index
from sweeper.sweep.run import sweep
from tests.model import long_story as story

pytestmark = pytest.mark.long
STAGES = {
    story.a_background_command_ends_after_days_and_nobody_hears: {"abandoned": 2},
    story.an_old_subagent_is_set_to_work_again: {"done": 1, "abandoned": 2},
    story.an_old_codex_child_is_given_more_work: {"done": 2, "abandoned": 2},
    story.a_lost_message_is_pasted_in_after_a_quiet_day: {"done": 2},
    story.work_is_repeated_long_after_it_was_lost: {"recovered": 1, "done": 2},
    story.an_agent_that_lost_a_wake_is_disabled_for_days: {"undelivered": 1},
    story.the_new_transcript_of_an_idle_agent_is_unreadable: {"unreadable": 1},
}


@pytest.mark.parametrize("episode", STAGES)
def test_work_ends_as_it_would_with_no_window(tmp_path, monkeypatch, episode):
    monkeypatch.setattr(build, "LARGE_ROWS", 0)
    with story.World(tmp_path, 0) as world:
        world.days_later = lambda: 56
        world.home.session("other").chat(world.job())
        world.home.thread("other").answer("Ready.")
        config = Config(state=str(tmp_path / "state"), source=world.sources[:3], lookback=Duration(days=1))
        world.begin(episode, 0)
        for hour in (0, 30, 31):
            world.play(hour)
        sweep(config, clock=lambda: world.now, environment={})
        assert read_index(config.state_path / "model").window.start > story.START + timedelta(hours=1)
        for hour in (56, 70):
            world.play(hour)
        assert sweep(config, clock=lambda: world.now, environment={}).complete
        with open_model(Scope((config,))) as model:
            work = model.rows("SELECT stage, doubt FROM work WHERE agent <> 'other'")
    assert Counter(row["doubt"] or row["stage"] for row in work) == STAGES[episode]


def test_a_calm_fleet_keeps_its_archive(tmp_path, monkeypatch):
    """PinkyBot's parser has a step of the operator's, so that it gives its whole history, as agmsg's does."""
    monkeypatch.setattr(build, "LARGE_ROWS", 0)
    (parser := tmp_path / "parsers/pinkybot").mkdir(parents=True)
    (parser / "90-mine.sql").write_text("CREATE TABLE notes AS SELECT 'mine' AS note;")
    with story.World(tmp_path, 0) as world:
        config = Config(state=str(tmp_path / "state"), source=world.sources, parsers_dir=str(parser.parent))
        member, built = world.team.join("member"), set()
        world.begin(story.routine, 0)
        for hour in range(0, 84, 6):
            if hour % 48 == 0:
                world.harbour.send(member, world.job())
                member.watch()
                world.wait(minutes=1)
                member.send(world.harbour, "Done.")
                world.harbour.watch()
            world.play(hour)
            if hour in (30, 36, 54, 78):
                world.pinky.log.rotate()
                assert sweep(config, clock=lambda: world.now, environment={}).complete
                built.add((archive := read_index(config.state_path / "model")).built_at)
    assert len(built) == 1 and archive.window.start > story.START + timedelta(days=1)
