"""A short run of the fault campaign. `make campaign` makes the long one."""

import pytest

from tests.recovery.campaign.runs import PLACES, play


@pytest.mark.parametrize("seed", range(0, len(PLACES), 3))
def test_work_is_delivered_once_or_reported_wherever_a_sweep_is_killed(seed):
    outcome = play(seed)
    assert outcome.sound, outcome


def test_work_that_arrives_late_is_not_sent_again_by_the_sweep_after_a_kill():
    outcome = play(95)
    assert outcome.story[0] == "fault: no answer, late, killed after send"
    assert outcome.end == "delivered once"


def test_a_whole_sweep_that_is_killed_after_its_send_does_not_repeat_it():
    outcome = play(PLACES.index(("lost assignment", "after", "send")), whole=True)
    assert ("after", "send") in outcome.kills and outcome.sound, outcome
