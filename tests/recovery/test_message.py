from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from sweeper.core.facts import Later
from sweeper.recovery.message import Enclosure, write_message, write_notice
from sweeper.recovery.plan import Notice
from tests.recovery.cases import ITEM, ago, planned_send

WAKE = replace(ITEM, kind="wake", sender="triage")


def text_of(*arguments, **work):
    return write_message([Enclosure(planned_send(*arguments, **work), "The body.")]).text


def test_says_who_asked_when_what_happened_and_whom_to_answer():
    message = write_message([Enclosure(planned_send(number=2), "The body.")])
    assert message.text.startswith("[sweeper-0123456789ab-2] ")
    for words in (
        "alder sent you this at 2026-07-10 12:50:00 UTC",
        "the session died",
        "already done",
        "answer to alder",
    ):
        assert words in message.text
    assert (message.agent, message.markers, message.parent_ref) == ("birch", ("sweeper-0123456789ab-2",), "7")


@given(st.text() | st.sampled_from(["{{ 7 * 7 }}", "{% raw %}", "<b>&amp;", "a\r\nb\n\n", "!rm -r ."]))
def test_ends_with_the_original_whole(body):
    assert write_message([Enclosure(planned_send(), body)]).text.endswith(f"---\n{body}")


def test_quotes_what_the_sender_wrote_since():
    assert "> 2026-07-10 12:55:00 UTC: Skip the tests." in text_of(later=(Later("later", ago(5), "Skip the\ntests."),))
    assert "has written" not in text_of()


def test_does_not_quote_what_it_also_encloses():
    first = planned_send(later=(Later("other", ago(5), "Two."),))
    assert (
        write_message([Enclosure(first, "One."), Enclosure(planned_send(id="other"), "Two.")]).text.count("Two.") == 1
    )


def test_a_wake_names_its_fire_and_warns_only_of_a_replay_that_can_come():
    assert "'triage' fired at 2026-07-10 12:50:00 UTC" in text_of(WAKE)
    assert "may still replay" in text_of(WAKE, will_replay=True)
    assert "may still replay" not in text_of(WAKE)


def test_several_items_share_one_letter_and_keep_their_markers():
    message = write_message(
        [Enclosure(planned_send(), "One."), Enclosure(planned_send(id="other", marker_ref="f" * 12), "Two.")]
    )
    assert "One.\n\n[sweeper-ffffffffffff-1] Item 2 of 2." in message.text
    assert len(message.markers) == 2


def test_each_notice_follows_its_own_marker_and_encloses_nothing():
    message = write_notice(
        "alder", [Notice("a", "fleet/alder", "First.", ""), Notice("b", "fleet/alder", "Second.", "")]
    )
    assert message.markers == ("sweeper-0cc175b9c0f1-1", "sweeper-92eb5ffee6ae-1")
    assert message.text.splitlines()[:2] == [f"[{message.markers[0]}] First.", f"[{message.markers[1]}] Second."]
    assert not message.enclosures
