import json
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest

from sweeper.cli.screens.heading import Setting
from sweeper.cli.screens.trace import print_trace
from sweeper.core.errors import UsageError
from sweeper.forensics.agents import find_agents
from sweeper.forensics.period import Period
from sweeper.forensics.trace import Search, trace
from tests.forensics.looking import SECRET, fate_of, printed, prose, steps_of, story_of


@pytest.mark.parametrize(
    ("text", "fate", "steps"),
    [
        ("the changelog", "delivered done", "accepted handed delivered done"),
        ("refund branch", "lost died", "accepted handed delivered acknowledged died"),
        ("soak suite", "delivered running", "accepted handed delivered running"),
        ("tidy the fixtures", "waiting queued", "accepted queued handed"),
        ("the backups", "lost stranded", "accepted queued failed"),
        ("the certificate", "lost stranded", "accepted queued handed"),
        ("at the keyboard", "delivered done", "delivered done"),
    ],
)
def test_pinkybot_work_is_followed_to_its_fate(pinkybot, text, fate, steps):
    story = story_of(pinkybot.model, text)
    assert (fate_of(story), " ".join(steps_of(story))) == (fate, steps)
    assert all(step.evidence.source and step.evidence.locator and step.earliest for step in story.steps)


@pytest.mark.parametrize(
    ("text", "fate", "says"),
    [
        ("Translate the manual", "lost undelivered", "refused"),
        ("Push the tag", "waiting blocked", "a person's approval"),
        ("announce it", "waiting queued", "behind a turn that is waiting on a person"),
        ("Reformat everything", "delivered stopped", "on purpose"),
        ("Draft the notes", "waiting orphaned", "frees it by itself at"),
        ("first course", "delivered received", "an answer"),
        ("second course", "lost stranded", "unread"),
        ("Count the bricks", "unknown unseen", "no transcript of dock/mute was found"),
    ],
)
def test_bb_and_agmsg_work_is_followed_to_its_fate(others, text, fate, says):
    story = story_of(others.model, text)
    assert fate_of(story) == fate and says in story.verdict.reason


def test_an_orphaned_claim_says_until_when(others):
    story = story_of(others.model, others.row.id)
    assert steps_of(story) == ["accepted", "queued", "claimed", "orphaned"]
    assert story.verdict.until == story.steps[2].time + timedelta(minutes=5)


def test_work_that_was_sent_again_is_recovered_and_its_death_is_still_told(pinkybot):
    first, second = trace(pinkybot.model, Search("search index")).stories
    assert (fate_of(first), fate_of(second)) == ("delivered recovered", "delivered done")
    assert steps_of(first)[-4:] == ["died", "repeated", "delivered", "done"]
    assert "lost at first" in first.verdict.reason


def test_each_fire_of_a_schedule_has_its_own_fate(pinkybot):
    found = trace(pinkybot.model, Search("digest"))
    assert [fate_of(story) for story in found.stories] == ["lost replaced", "delivered done", "lost undelivered"]


def test_a_death_has_bounds_and_no_made_up_time(pinkybot):
    died = story_of(pinkybot.model, "refund branch").steps[-1]
    assert died.time is None and died.earliest < died.latest


def test_any_id_finds_the_message(pinkybot, others):
    model = pinkybot.model
    story = story_of(model, "refund branch")
    (turn,) = model.rows("SELECT turn_id FROM deliveries WHERE message_id = $id", id=story.id)
    (item,) = model.rows("SELECT marker_ref($id) AS id", id=story.id)  # as `sweeper owed` shows it
    for name in (story.id, story.ref, turn["turn_id"], story.incidents[0].id, item["id"]):
        found = trace(model, Search(name))
        assert (found.matched_by, [each.id for each in found.stories]) == ("id", [story.id])
    assert story_of(others.model, others.refused.id).text == "Translate the manual."


def test_a_phrase_ignores_case_and_line_breaks_and_is_never_a_pattern(pinkybot):
    assert story_of(pinkybot.model, " REFUND\n branch ").agent == "frail"
    assert not trace(pinkybot.model, Search("refund%branch' OR 1=1 --")).stories
    with pytest.raises(UsageError, match="nothing to trace"):
        trace(pinkybot.model, Search(" \n"))


def test_a_search_is_narrowed_and_a_limit_keeps_unfinished_work(pinkybot):
    model = pinkybot.model
    assert story_of(model, "the", agents=find_agents(model, "deaf")).text == "Renew the certificate."
    assert story_of(model, "the", period=Period(model.now - timedelta(minutes=4))).text == "Then tidy the fixtures."
    cut = trace(model, Search("Re", most=2))
    assert cut.matched > 2 and all(story.verdict.state != "done" for story in cut.stories)


def test_what_matches_no_work_is_looked_for_in_the_raw_lines(pinkybot):
    found = trace(pinkybot.model, Search("flux capacitor"))
    assert not found.stories and len(found.mentions) == 3
    text = printed(print_trace, found, pinkybot.model)
    assert "UNKNOWN" in text and "api.log.2026-07-01.gz" in text and "ghp_" not in text


def test_a_secret_is_neither_shown_nor_found(pinkybot):
    assert story_of(pinkybot.model, "Deploy with").text == "Deploy with [masked] today."
    found = trace(pinkybot.model, Search(SECRET[:20]))
    assert not found.stories and not found.mentions


def test_the_screen_ends_in_the_verdict_names_its_zone_and_obeys_no_fleet_text(pinkybot):
    zone = ZoneInfo("Asia/Tokyo")
    found = trace(pinkybot.model, Search("refund branch"), zone)
    text = printed(print_trace, found, pinkybot.model, zone)
    assert "Times are Asia/Tokyo" in prose(text) and " 18:02:" in text and "~ marks a time" in text
    assert text.split("\n\n")[-1].startswith("LOST       The session died in the turn that had it.")
    assert "\x1b" not in text and "\u202e" not in text and "\nLOST forged" not in text and "[bold red]" in prose(text)


def test_many_matches_tell_the_gravest_in_full(pinkybot):
    found = trace(pinkybot.model, Search("the"))
    text = printed(print_trace, found, pinkybot.model)
    assert text.count("\n== ") == 3 and text.split("\n\n")[-1].count("LOST") == 3
    assert printed(print_trace, found, pinkybot.model, in_full=True).count("\n== ") == found.matched


def test_json_has_utc_times_and_the_verdict(pinkybot):
    found = json.loads(Setting(pinkybot.model, UTC).as_json(trace(pinkybot.model, Search("refund branch"))))
    (story,) = found["stories"]
    assert found["zone"] == "UTC" and story["steps"][0]["time"].endswith("Z")
    assert (story["verdict"]["outcome"], story["verdict"]["certainty"]) == ("lost", "proven")
    assert story["incidents"][0]["rule"] == "stalled_assignment"
