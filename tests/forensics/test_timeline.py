from datetime import timedelta

import pytest

from sweeper.cli.screens.timeline import print_timeline
from sweeper.core.errors import UsageError
from sweeper.forensics.agents import find_agents
from sweeper.forensics.period import Period
from sweeper.forensics.timeline import timeline
from tests.forensics.looking import printed, prose


def timeline_of(model, name, since=None, most=1000):
    return timeline(model, find_agents(model, name), Period(since), most)


def test_store_log_and_transcript_are_merged_in_order(pinkybot):
    events = timeline_of(pinkybot.model, "frail").events
    told = [event.event for event in events if event.event in ("message", "delivered", "sent", "died", "incident")]
    assert told == ["message", "delivered", "sent", "died", "incident"]
    assert {event.evidence.source.rpartition(".")[2] for event in events if event.evidence} == {"db", "log", "jsonl"}
    times = [event.earliest for event in events if event.earliest]
    assert times == sorted(times) and {event.agent for event in events} == {"frail", None}


def test_a_bound_is_marked_and_an_exact_time_is_not(pinkybot):
    merged = timeline_of(pinkybot.model, "frail")
    assert all((event.time is None) == (event.earliest != event.latest) for event in merged.events)
    text = printed(print_timeline, merged, pinkybot.model)
    marks = {line[10:20].strip(): line[:1] for line in text.splitlines()}
    assert (marks["died"], marks["message"]) == ("~", " ")
    assert "Times are UTC" in prose(text) and "\x1b" not in text and max(map(len, text.splitlines())) <= 80


def test_since_keeps_what_may_lie_in_the_period_and_nothing_else(pinkybot):
    whole = timeline_of(pinkybot.model, "frail").events
    (died,) = (event for event in whole if event.event == "died")
    recent = timeline_of(pinkybot.model, "frail", died.earliest + timedelta(seconds=1)).events
    assert died in recent and "message" not in [event.event for event in recent]


def test_a_limit_keeps_the_newest_and_says_so(pinkybot):
    whole, cut = timeline_of(pinkybot.model, "*"), timeline_of(pinkybot.model, "*", most=9)
    assert cut.events == whole.events[-9:] and cut.total == len(whole.events)
    text = printed(print_timeline, cut, pinkybot.model, cited=True)
    assert f"the last 9 of {cut.total} events" in prose(text) and "Files: /" in text


def test_an_agent_is_found_by_title_or_without_its_team(others):
    assert {"claimed", "orphaned"} <= {event.event for event in timeline_of(others.model, "Notes").events}
    assert [agent.agent for agent in find_agents(others.model, "mason")] == ["dock/mason"]
    with pytest.raises(UsageError, match=r"no agent 'relaese'.*release"):
        find_agents(others.model, "relaese")
