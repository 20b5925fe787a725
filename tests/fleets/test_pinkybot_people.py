"""What people write to PinkyBot's agents, and what the agents ask of each other."""

import shutil

import pytest

from sweeper.config import Config, SourceConfig
from sweeper.demo.simulation.pinkybot.server import Behaviour
from sweeper.sweep.run import sweep
from tests.agreement import check_views
from tests.fleets.harness import alarms
from tests.recovery.scene import WORK, staged


@pytest.fixture
def scene(tmp_path):
    with staged(tmp_path) as scene:
        yield scene


def crash(scene, agent):
    agent.begin_tool()
    scene.fleet.wait(seconds=30)
    agent.crash()
    scene.fleet.wait(seconds=20)
    agent.resume()


def test_a_persons_message_is_work_that_came_through_the_fleet(scene):
    names = ("web", "telegram", "finished", "went_on", "bystander", "never_shown")
    web, telegram, finished, went_on, bystander, never_shown = map(scene.fleet.agent, names)
    telegram.chat(WORK, "lead", "telegram")
    for agent in (web, finished, went_on, bystander):
        agent.chat(WORK)
    never_shown.chat(WORK, lost=True)
    finished.finish()
    for agent in (web, telegram, went_on, bystander):
        crash(scene, agent)
    went_on.chat("Forget it.")
    bystander.chat("Hello?", "Ada | QA/ops", "slack")
    scene.occupy(never_shown)
    for agent in (went_on, bystander, never_shown):
        agent.finish()
    scene.fleet.wait(minutes=10)
    scene.server.behaviour = Behaviour.LEAVE_OPEN
    result = scene.sweep()
    assert {i.agent: (i.rule, i.severity, *(item.sender for item in i.items)) for i in alarms(result)} == {
        "web": ("stalled_assignment", "critical", "web/Admin"),
        "telegram": ("stalled_assignment", "critical", "telegram/lead"),
        "bystander": ("stalled_assignment", "warning", "web/Admin"),
        "never_shown": ("undelivered_message", "critical", "web/Admin"),
    }
    assert sorted(attempt.agent for attempt in result.sent) == ["never_shown", "telegram", "web"]
    [letter] = scene.texts_to("telegram")
    assert "on telegram in the chat 5150" in letter
    assert letter.endswith(f"--- The original message ---\n{WORK}")
    for agent in (web, telegram, never_shown):
        agent.finish()
    assert [incident.agent for incident in alarms(scene.sweep())] == ["bystander"]


def test_without_the_chat_history_it_is_a_prompt_that_is_not_re_sent(scene):
    scene.reviewer.chat(WORK)
    crash(scene, scene.reviewer)
    scene.fleet.wait(minutes=31)
    shutil.copytree(scene.fleet.root, copy := scene.folder / "copy", ignore=shutil.ignore_patterns("conversations.db*"))
    sources = (SourceConfig(path=str(copy)), SourceConfig(path=str(scene.fleet.claude_home)))
    [incident] = alarms(sweep(Config(state=str(scene.folder / "state"), source=sources), as_of=scene.fleet.now))
    assert (incident.severity, incident.remedy.action, incident.items[0].text) == ("warning", "notify", WORK)


def test_an_unanswered_request_waits_in_every_view_and_closes_on_a_word_back(tmp_path):
    with staged(tmp_path, auto_reply=False) as scene:
        request = scene.lead.send(scene.reviewer, WORK, content_type="task_request", answer="Looks fine.")
        scene.fleet.wait(minutes=61)
        result = scene.sweep()
        assert [incident.rule for incident in result.incidents] == ["unanswered_request"]
        assert scene.server.requests == []
        [work] = check_views(scene.config, scene.fleet.clock, ["reviewer"]).values()
        assert (work["state"], work["waits_on"]) == ("waiting", "an answer from reviewer")
        scene.reviewer.ack(request, "Approved.")
        [closed] = scene.sweep().closed
        assert closed.resolution.endswith("reviewer has answered lead.")
