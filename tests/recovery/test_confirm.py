import pytest

from sweeper.core.facts import Sighting
from sweeper.core.incidents import SendStatus
from sweeper.recovery.confirm import confirm
from tests.recovery.cases import NOW, ago, attempt


def seen(*attempts, outcome="completed"):
    return {(a.send_id, a.item_id): Sighting(a.send_id, a.item_id, ago(0.5), outcome, NOW) for a in attempts}


@pytest.mark.parametrize(
    ("outcome", "status"),
    [
        ("completed", "completed"),
        ("open", "confirmed"),
        (None, "confirmed"),
        ("stopped", "confirmed"),
        ("died", "died"),
        ("failed", "died"),
    ],
)
def test_the_turn_that_took_it_in_decides(outcome, status):
    sent = attempt()
    (judged,) = confirm([sent], seen(sent, outcome=outcome))
    assert (judged.status, judged.confirmed_at) == (status, ago(0.5))


@pytest.mark.parametrize("status", [SendStatus.SENT, SendStatus.UNKNOWN, SendStatus.FAILED, SendStatus.STRANDED])
def test_nothing_but_a_sighting_confirms(status):
    assert confirm([attempt(status)], seen(attempt(number=2))) == [attempt(status)]


@pytest.mark.parametrize("status", [SendStatus.INTENDED, SendStatus.UNKNOWN, SendStatus.FAILED, SendStatus.STRANDED])
def test_a_sighting_outranks_whatever_the_route_said(status):
    assert confirm([attempt(status)], seen(attempt()))[0].status is SendStatus.COMPLETED


@pytest.mark.parametrize(
    ("outcome", "status"), [("cut", "sent"), ("cut_and_lost", "failed"), ("cut_and_worked", "unknown")]
)
def test_a_cut_copy_confirms_nothing_even_if_an_earlier_release_said_so(outcome, status):
    sent = attempt(SendStatus.COMPLETED, confirmed_at=ago(0.5), ended_at=NOW)
    (judged,) = confirm([sent], seen(sent, outcome=outcome))
    assert (judged.status, judged.confirmed_at, judged.ended_at) == (status, None, None)


def test_an_intent_with_no_outcome_may_have_left():
    assert confirm([attempt(SendStatus.INTENDED)], {})[0].status is SendStatus.UNKNOWN


def test_a_route_that_gave_way_gets_no_credit_for_the_next():
    attempts = [attempt(SendStatus.FAILED), attempt(send_id="next", route="tmux")]
    assert [a.status for a in confirm(attempts, seen(*attempts))] == [SendStatus.FAILED, SendStatus.COMPLETED]
