"""The services that keep a record for each incident."""

from datetime import timedelta

import pytest

from sweeper.alerts import triage
from sweeper.alerts.trial import try_channels
from sweeper.core.incidents import Status
from sweeper.store.outbox import Condition
from tests.alerts.cases import MARKUP, closed, incident, many, saying, suspected
from tests.alerts.loopback import DROP
from tests.alerts.services import GitHub, PagerDuty


def test_pagerduty_pages_again_when_it_gets_worse_and_has_no_reminder(rig):
    pager = rig.add(PagerDuty)
    rig.sweep(suspected())
    rig.sweep(incident())
    rig.sweep(incident(), hours=9)
    triage.acknowledge(rig.state, [incident()], "ada", "", rig.clock())
    triage.pass_on(rig.config, rig.state, [incident()], rig.around)
    rig.sweep(incident())
    rig.sweep(closed(incident()))
    assert [body["event_action"] for body in pager.bodies] == [
        "trigger",
        "resolve",
        "trigger",
        "acknowledge",
        "resolve",
    ]
    assert [body["payload"]["severity"] for body in pager.bodies[:3:2]] == ["warning", "critical"]
    assert pager.alerts == {"sweeper/pi4/aaa111": "resolve"}


def test_a_digests_page_is_resolved_with_its_last_incident_and_not_before(rig):
    pager, burst = rig.add(PagerDuty), many(5)
    rig.sweep(*burst)
    rig.sweep(burst[0], *map(closed, burst[1:]))
    assert list(pager.alerts.values()) == ["trigger"]
    rig.sweep(closed(burst[0]))
    assert list(pager.alerts.values()) == ["resolve"]


def test_an_incident_that_came_and_went_in_an_outage_leaves_no_page_open(rig):
    pager = rig.add(PagerDuty)
    rig.queue(incident())
    rig.sweep(closed(incident()))
    assert [body["event_action"] for body in pager.bodies] == ["trigger", "resolve"]


def test_a_wrong_routing_key_keeps_the_page(rig):
    rig.add(PagerDuty)
    rig.environment["KEY_0"] = "f" * 32
    rig.sweep(incident())
    assert (rig.status.condition, rig.status.waiting) == (Condition.DEAD, 1)


def test_a_test_leaves_nothing_open(rig):
    pager, github = rig.add(PagerDuty), rig.add(GitHub)
    try_channels(rig.config, (), rig.around)
    assert list(pager.alerts.values()) == ["resolve"]
    assert [issue["state"] for issue in github.issues.values()] == ["closed"]


def test_an_issue_is_filed_commented_on_and_closed(rig):
    github = rig.add(GitHub, labels=["fleet"])
    for step in (suspected(), incident(), closed(incident())):
        rig.sweep(step)
    [issue] = github.issues.values()
    assert (issue["title"], issue["labels"]) == ("Warning: stalled_assignment for wren on pi4", ["fleet"])
    assert "### Timeline" in issue["body"]
    assert [comment["body"][:10] for comment in issue["comments"]] == ["**Worse, n", "**Resolved"]
    assert (issue["state"], issue["state_reason"]) == ("closed", "completed")


def test_an_incident_that_only_expired_is_not_closed_as_completed(rig):
    github = rig.add(GitHub)
    rig.sweep(incident())
    rig.sweep(closed(incident(), Status.EXPIRED))
    assert github.issues[1]["state_reason"] == "not_planned"


def test_a_title_mentions_nobody(rig):
    github = rig.add(GitHub)
    rig.sweep(saying(MARKUP))
    assert not set("@#") & set(github.issues[1]["title"])


def test_a_post_whose_answer_was_lost_is_found_and_not_made_again(rig):
    github = rig.add(GitHub)
    for step in (incident(), closed(incident())):
        github.script = [DROP]
        rig.sweep(step)
    [issue] = github.issues.values()
    assert (len(issue["comments"]), issue["state"]) == (1, "closed")


def test_a_deleted_issue_is_filed_anew_and_does_not_end_the_channel(rig):
    github = rig.add(GitHub)
    rig.sweep(suspected())
    github.issues.clear()
    rig.sweep(incident())
    assert [issue["title"][:5] for issue in github.issues.values()] == ["Worse"]
    github.issues.clear()
    rig.sweep(closed(incident()))
    assert (github.issues, rig.status.problem, rig.status.waiting) == ({}, None, 0)


def test_a_renamed_repository_is_followed(rig):
    github = rig.add(GitHub)
    github.home = "/repositories/99"
    rig.sweep(incident())
    assert len(github.issues) == 1


def test_the_token_does_not_follow_a_redirect_to_another_server(rig):
    github, other = rig.add(GitHub), rig.serve()
    github.outage = (307, "", {"location": other.url})
    rig.sweep(incident())
    assert (other.requests, rig.status.condition) == ([], Condition.DEAD)


def test_a_403_for_a_spent_rate_limit_is_busy_until_the_reset(rig):
    reset = int(rig.clock().timestamp()) + 900
    rig.add(GitHub).script = [(403, {"message": "x"}, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": reset})]
    rig.sweep(incident())
    assert (rig.status.condition, rig.status.retry_at.timestamp()) == (Condition.BUSY, reset)


def test_pagerduty_gets_three_retries_half_a_minute_apart(rig):
    rig.add(PagerDuty).outage = (500, "")
    rig.sweep(incident())
    assert rig.clock.slept == [1, 3, 30, 30, 30]


def test_a_locked_issue_loses_no_news_and_does_not_end_the_channel(rig):
    github = rig.add(GitHub)
    rig.sweep(suspected())
    github.issues[1]["locked"] = True
    rig.sweep(incident())
    first, second = github.issues.values()
    assert second["title"].startswith("Worse")
    second["locked"] = True
    rig.sweep(closed(incident()))
    assert (first["state"], second["state"], rig.status.problem, rig.status.waiting) == ("closed", "closed", None, 0)


def test_a_403_on_an_issue_that_is_not_locked_keeps_the_alert(rig):
    github = rig.add(GitHub)
    rig.sweep(suspected())
    serve = github.serve
    github.serve = lambda request: serve(request) if request.method == "GET" else (403, {"message": "Read only"})
    rig.sweep(incident())
    assert (rig.status.condition, rig.status.waiting) == (Condition.DEAD, 1)


@pytest.mark.parametrize("answer", [(422, "was submitted too quickly"), (403, "exceeded a secondary rate limit")])
def test_throttling_is_waited_out_for_twice_as_long_each_time(rig, answer):
    rig.add(GitHub).outage = answer
    rig.sweep(incident())
    waits = list(rig.clock.slept)
    for _ in range(2):
        waits.append((rig.status.retry_at - rig.clock()).total_seconds())
        rig.sweep(seconds=waits[-1])
    assert (waits, rig.status.refused) == ([60, 120, 240], 0)


def test_writes_are_a_second_apart_and_an_earlier_post_is_found_on_a_later_page(rig):
    github = rig.add(GitHub)
    github.issues, github.page, github.script = {n: {"body": None} for n in range(90, 95)}, 2, [DROP]
    rig.sweep(incident())
    rig.sweep(closed(incident()))
    filed, commented, shut = github.written_at
    assert min(commented - filed, shut - commented) >= timedelta(seconds=1)


@pytest.mark.parametrize("allowed", [False, True])
def test_a_public_repository_gets_the_fleets_text_only_if_that_is_asked_for(rig, allowed):
    github = rig.add(GitHub, public_text=allowed)
    github.private = False
    rig.sweep(suspected())
    rig.sweep(incident())
    assert [b"review the parser" in request.body for request in github.taken] == [allowed] * 2
