"""A message with a secret in it that only a transcript shows. Its id is a digest of its masked text."""

import pytest

from sweeper.core import masking
from sweeper.demo.simulation.pinkybot.agent import Prompt
from sweeper.store.remasking import remask_state
from sweeper.store.state import open_state

TEXT = "Log in with --password hunter22 and review the refund branch."


def lose_unstored(scene):
    fleet, agent = scene.fleet, scene.reviewer
    fleet.wait(minutes=1)
    if not agent.connected:
        agent.start()
    agent.take(Prompt(f"[agent | lead | internal | {fleet.now:%Y-%m-%d %H:%M:%S} UTC]\n{TEXT}"))
    agent.begin_tool()
    fleet.wait(seconds=30)
    agent.crash()
    fleet.wait(seconds=20)
    agent.resume()
    fleet.wait(minutes=3)


@pytest.mark.parametrize("masked_at_first", [False, pytest.param(True, marks=pytest.mark.long)])
def test_it_is_sent_whole_and_not_again_when_an_upgrade_masks_more(scene, monkeypatch, masked_at_first):
    lose_unstored(scene)
    with monkeypatch.context() as patch:
        if not masked_at_first:
            patch.setattr(masking, "_by_steps", lambda texts: texts)
        scene.sweep()
    with open_state(scene.config.state_path) as state:
        state.ledger.execute("CREATE TABLE full_look (look TEXT)")  # as format 1 has
        remask_state(state)
    scene.fleet.wait(minutes=20)
    assert scene.sweep().incidents == ()
    assert [text.endswith(TEXT) for text in scene.texts_to("reviewer")] == [True]
