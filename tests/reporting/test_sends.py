from sweeper.core.incidents import SendStatus
from sweeper.reporting.sends import group_sends


def test_items_that_left_in_one_message_are_one_send_with_the_highest_try(build):
    (send,) = group_sends([build.attempt(item_id="a"), build.attempt(item_id="b", number=2)])
    assert [attempt.item_id for attempt in send.attempts] == ["a", "b"]
    assert send.number == 2


def test_items_that_fared_differently_are_kept_apart(build):
    sends = group_sends([build.attempt(), build.attempt(status=SendStatus.UNKNOWN)])
    assert [send.accepted for send in sends] == [True, False]


def test_sends_come_oldest_first(build):
    sends = group_sends([build.attempt(send_id="new"), build.attempt(send_id="old", created_at=build.ago(20))])
    assert [send.first.send_id for send in sends] == ["old", "new"]
