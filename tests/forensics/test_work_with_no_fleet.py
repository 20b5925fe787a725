"""A typed prompt, a background job's result and a session's own timer, as the views tell them."""

import json

import pytest

from sweeper.cli.screens.status import print_status
from sweeper.cli.screens.trace import print_trace
from sweeper.config import Config
from sweeper.forensics.agents import find_agents
from sweeper.forensics.period import Period
from sweeper.forensics.status import fleet_status
from sweeper.forensics.timeline import timeline
from sweeper.forensics.trace import Search, trace
from sweeper.reporting.context import ReportContext
from sweeper.reporting.html import render_incident
from sweeper.reporting.pages.activity import find_activity, read_activity
from sweeper.reporting.pages.health import find_health
from sweeper.reporting.pages.reproduce import reproducing_sql
from tests.forensics.looking import copy_of, printed, prose, steps_of, story_of
from tests.parsers import claude_rows as claude
from tests.parsers.model import NOW, epoch


def turn(text, tool, given, result):
    call = claude.assistant(1, {"type": "tool_use", "id": "call-1", "name": tool, "input": given}, "tool_use")
    return [
        claude.prompt(0, text),
        call,
        claude.returns(2, json.dumps(result)) | {"toolUseResult": result},
        claude.says(3),
    ]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    home = tmp_path_factory.mktemp("alone")
    notice = "<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n</task-notification>"
    soak = turn(
        "Run the soak suite.", "Bash", {"command": "make soak", "run_in_background": True}, {"backgroundTaskId": "b1"}
    )
    claude.write(home, "wren", "one", [*soak, claude.queue(600, "enqueue", notice)])
    serve = turn("Start it.", "Bash", {"command": "sleep 903", "run_in_background": True}, {"backgroundTaskId": "b2"})
    claude.write(home, "lark", "two", serve)
    made = {"id": "0a1b2c3d", "recurring": True, "nextFireAt": epoch(3600) * 1000}
    hourly = turn("Watch the queue.", "CronCreate", {"cron": "0 * * * *", "prompt": "Look again."}, made)
    later = [*claude.fires(3600, "Look again."), claude.says(3601), claude.prompt(10_000, "Well?"), claude.says(10_001)]
    claude.write(home, "finch", "three", [*hourly, *later])
    with copy_of(home, now=NOW) as model:
        yield model


def test_in_the_status_a_parent_waits_for_its_result(model):
    text = prose(printed(print_status, fleet_status(model), model))
    assert "LOST? wren -> the result of a background command" in text and "LOST? user -> wren" in text
    assert "running lark -> the result of a background command" in text


def test_a_trace_tells_each_by_its_own_steps(model):
    assert steps_of(story_of(model, "make soak")) == ["started", "abandoned"]
    assert steps_of(story_of(model, "soak suite")) == ["delivered", "done", "abandoned"]
    fired, missed = trace(model, Search("Look again.")).stories
    assert (steps_of(fired), steps_of(missed)) == (["fired", "delivered", "done"], ["missed"])
    text = printed(print_trace, trace(model, Search("b2")), model)
    assert "== result b2 from a background command for lark" in text and "\nRUNNING " in text


def test_a_timeline_has_the_job(model):
    events = timeline(model, find_agents(model, "wren"), Period(), 20).events
    assert [event.event for event in events][:5] == ["session", "prompt", "started", "done", "abandoned"]


def test_the_pages_draw_the_job_and_count_the_missed_fire(model):
    (incident,) = (entry.incident for entry in model.hosts[0].incidents if entry.incident.agent == "wren")
    context = ReportContext(incident, NOW, activity=read_activity(find_activity(model.engine, [incident])[incident.id]))
    assert "wren started a background command: make soak" in render_incident(context)
    assert context.impact.waiters == ("user", "wren")
    assert [row["kind"] for row in model.rows(reproducing_sql(context))] == ["prompt", "result"]
    assert [(rate.delivered, rate.lost) for rate in find_health(model.engine, Config(), ()).schedules] == [(1, 1)]
