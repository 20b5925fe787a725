"""Which sessions of one directory share a seat. Times are in seconds."""

from dataclasses import replace

import pytest

from sweeper.live.succession import Run, Stay, take_seats
from tests.live.machine import at

DAY = 86400


def stay(name, first, last, outcome="completed", **more):
    return Stay(name, at(first), at(last), outcome=outcome, **more)


def run(process, began, until, pane=None, session=None, cleared=None):
    return Run(process, at(began), at(until), cleared and at(cleared), pane, session)


DEAD = stay("w", 100, 110, "open", run=run("1", 90, 100, "%1", "crew"))
CHAT = stay("c", 105, 500, run=run("2", 104, 500, "%2", "mine"))


def after(*place, t=600, **more):
    return stay("n", t, t, run=run("3", t, t, *place), running=True, **more)


STORIES = {
    "one_after_another": ([stay("w", 0, 10), stay("n", 20, 30)], ""),
    "a_last_line_while_dying": ([stay("w", 0, 21), stay("n", 20, 30)], ""),
    "rows_that_overlap": ([stay("w", 0, 50), stay("n", 20, 30)], "n"),
    "the_first_is_idle_but_alive": ([stay("w", 0, 10, running=True), stay("n", 20, 30)], "n"),
    "opened_a_moment_later": ([stay("w", 0, 1, running=True), stay("n", 1, 2)], "n"),
    "the_first_was_seen_alive": ([stay("w", 0, 10, run=run("1", 0, 25)), stay("n", 20, 30)], "n"),
    "opened_early_and_prompted_late": ([DEAD, stay("n", 200, 210, run=run("3", 50, 210))], "n"),
    "cleared": ([DEAD, stay("n", 200, 210, run=run("1", 90, 210, cleared=150))], ""),
    "cleared_before_any_sweep": ([stay("w", 100, 110), stay("n", 200, 210, run=run("1", 90, 210, cleared=150))], ""),
    "a_chat_cleared_after_the_death": (
        [replace(DEAD, run=None), stay("n", 200, 210, run=run("3", 50, 210, cleared=150))],
        "n",
    ),
    "a_fork": ([stay("w", 0, 50), stay("n", 0, 60, continues="w")], ""),
    "a_fork_beside_its_parent": ([replace(DEAD, running=True), after(continues="w")], "n"),
    "in_the_same_pane": ([DEAD, CHAT, after("%1", "crew")], ""),
    "in_its_tmux_session_made_anew": ([DEAD, after("%5", "crew")], ""),
    "in_a_pane_whose_id_is_used_again": ([DEAD, after("%5", "crew", open_panes={"%1": at(550)})], ""),
    "next_to_its_empty_pane": ([DEAD, after("%5", "crew", open_panes={"%1": at(80)})], "n"),
    "in_another_tmux_session": ([DEAD, after("%5", "mine")], "n"),
    "outside_tmux": ([DEAD, after("")], "n"),
    "elsewhere_with_nothing_owed": ([replace(DEAD, outcome="completed"), after("%5", "mine")], ""),
    "elsewhere_days_later": ([DEAD, CHAT, after("%5", "mine", t=2 * DAY)], ""),
    "the_chat_starts_again_in_its_pane": ([DEAD, CHAT, after("%2", "mine")], "c"),
    "after_the_chat_left_last": ([DEAD, CHAT, after()], "c"),
    "the_fleets_own": ([stay("w", 0, 50), stay("n", 20, 30, given=True), stay("x", 0, 50, given=True)], ""),
}


@pytest.mark.parametrize("story", STORIES)
def test_the_seat_of_a_new_session(story):
    stays, seat = STORIES[story]
    assert take_seats(stays, {})["n"] == seat
    assert take_seats(stays[::-1], {})["n"] == seat


def test_a_cli_with_no_prompt_does_not_take_the_directorys_name():
    idle = stay("c", 0, 0, prompted=False, running=True)
    assert take_seats([idle, DEAD], {}) == {"w": "", "c": "c"}


def test_a_seat_outlasts_the_transcript_of_whoever_had_the_first():
    assert take_seats([CHAT], {"w": "", "c": "c"}) == {"c": "c"}
