"""Re-sends, questions, holds, loops and closings, days after they began."""

import pytest
from msgspec.structs import replace

from sweeper.alerts.triage import acknowledge
from sweeper.config import Config, SourceConfig
from sweeper.core.documents import Duration
from sweeper.core.incidents import Certainty
from sweeper.demo.simulation import Behaviour, Delivery, Outcome, bb, scenarios
from sweeper.demo.simulation.timeline import play
from sweeper.model import build
from sweeper.store.clock import note_time
from sweeper.store.records import load_incidents
from sweeper.store.resolutions import resolve
from sweeper.store.state import edit_state
from sweeper.sweep.by_hand import close, resend
from sweeper.sweep.pipeline import Pipeline, open_pipeline
from tests.model.twin import built_at, checked_sweep, later, windowed
from tests.recovery.scene import WORK, only

pytestmark = pytest.mark.long
OWN_RULE = """/*
id = "slow"
severity = "warning"
meaning = "A turn took over an hour."
advice = "Split the work."
resolution = "It is no longer recent."
look_alikes = ["A short turn."]
*/
CREATE TABLE findings AS
SELECT message_id AS key, agent_id, body AS title, ended_at AS last_at
FROM messages JOIN deliveries d USING (agent_id, message_id) JOIN turns USING (agent_id, turn_id)
WHERE ended_at > d.delivered_at + INTERVAL 1 HOUR;
"""


@pytest.fixture
def scene(tmp_path):
    with windowed(tmp_path, auto_reply=False) as scene:
        yield scene


def look_back(scene, hours=12):
    """With this, work that is lost leaves the window after a day."""
    scene.config = replace(scene.config, lookback=Duration(hours=hours))


def test_a_re_send_that_arrives_after_days_is_confirmed_and_not_doubled(scene):
    scene.lose()
    scene.server.behaviour = Behaviour.NEVER_SHOW
    later(scene, minutes=1, act=True)
    later(scene, days=3, act=True)
    (letter,) = scene.texts_to("reviewer")
    scene.reviewer.begin(letter)
    scene.reviewer.finish()
    assert not later(scene, hours=1, act=True).incidents and scene.texts_to("reviewer") == [letter]


def test_an_incident_that_outlasts_a_pause_in_sweeping_is_still_judged(scene):
    look_back(scene, 48)
    scene.lose()
    later(scene, minutes=1)
    later(scene, days=3)
    scene.reviewer.begin("continue")
    scene.reviewer.run()
    scene.reviewer.finish()
    assert only(later(scene, hours=1)).certainty is Certainty.SUSPECTED


def test_a_question_about_an_old_loss_is_answered_days_later(scene):
    look_back(scene)
    scene.lead.send(scene.reviewer, WORK, Delivery.HANDOFF_FAILED)
    scene.fleet.wait(hours=2)
    scene.lead.send(scene.reviewer, "Any news?", answer="Of what?")
    later(scene, days=2)
    scene.lead.send(scene.reviewer, "Count the tickets.", Delivery.HANDOFF_FAILED)
    scene.fleet.wait(minutes=10)
    scene.lead.send(scene.reviewer, "Any more news?", answer="Of what?")
    scene.server.behaviour = Behaviour.LEAVE_OPEN
    assert len(later(scene, minutes=1, act=True).notices) == 2
    for _ in range(2):
        scene.fleet.wait(hours=20)
        scene.lead.run()
        later(scene, minutes=1)
    scene.lead.send(scene.reviewer, "Do both by five.", answer="Done.")
    scene.lead.finish()
    assert not later(scene, hours=1).incidents


def by_done(scene, incident):
    with scene.pipeline() as pipeline:
        close(pipeline, incident.items[0].id)


def by_resolve(scene, _):
    with edit_state(scene.config.state_path) as state:
        resolve(state, load_incidents(state)[0], "the operator", "", scene.fleet.now)


@pytest.mark.parametrize("settle", [by_done, by_resolve])
def test_work_is_closed_as_it_leaves_the_window(scene, settle):
    look_back(scene)
    scene.lose()
    incident = only(later(scene, minutes=1))
    later(scene, days=2)
    settle(scene, incident)
    assert not later(scene, hours=1, act=True).incidents and not scene.server.requests
    built = built_at(scene.config)
    later(scene, days=2)
    assert built_at(scene.config) == built


def test_an_acknowledged_finding_of_a_users_rule_outlasts_the_window(scene):
    (rules := scene.folder / "rules").mkdir()
    (rules / "slow.sql").write_text(OWN_RULE)
    scene.config = replace(scene.config, rules_dir=str(rules))
    scene.lead.send(scene.reviewer, WORK)
    scene.fleet.wait(hours=2)
    scene.reviewer.finish()
    incident = only(later(scene, minutes=1), "slow")
    with edit_state(scene.config.state_path) as state:
        acknowledge(state, [incident], "the operator", "", scene.fleet.now)
    later(scene, days=2)
    assert only(later(scene, hours=1), "slow").id == incident.id and built_at(scene.config) == incident.opened_at


def test_what_happens_while_a_sweep_runs_is_not_taken_for_archived(scene, monkeypatch):
    look_back(scene)
    scene.begin()
    detect = Pipeline.detect

    def meanwhile(*arguments):
        scene.fleet.wait(seconds=1)
        scene.reviewer.finish()
        scene.fleet.wait(seconds=5)
        return detect(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "detect", meanwhile)
        later(scene, days=2)
    later(scene, hours=1)


def test_an_old_loss_that_its_sender_has_called_off_is_no_part_of_a_new_one(scene):
    look_back(scene)
    scene.lead.send(scene.reviewer, WORK, Delivery.HANDOFF_FAILED)
    later(scene, days=2)
    scene.lead.send(scene.reviewer, "Do not review it after all.", answer="Understood.")
    scene.fleet.wait(hours=2)
    scene.fleet.agent("other").send(scene.reviewer, "Count the tickets.", Delivery.HANDOFF_FAILED)
    result = later(scene, minutes=1, act=True)
    assert not result.incidents and not scene.texts_to("lead")
    scene.lead.send(scene.reviewer, "Read the licence.", answer="Done.")
    built = built_at(scene.config)
    later(scene, hours=1)
    assert built_at(scene.config) == built


def test_an_old_loss_that_is_answered_by_its_id_is_done(scene):
    look_back(scene)
    message = scene.lead.send(scene.reviewer, WORK, Delivery.HANDOFF_FAILED)
    scene.fleet.wait(hours=2)
    scene.reviewer.send(scene.lead, "I am free.", answer="Noted.")
    later(scene, days=2)
    scene.reviewer.send(scene.lead, "Approved.", parent=message, answer="Noted.")
    later(scene, hours=1)


def test_a_loss_and_its_lost_repeat_are_made_up_for_together(scene):
    look_back(scene)
    scene.lead.send(scene.reviewer, WORK, Delivery.HANDOFF_FAILED)
    scene.fleet.wait(days=2)
    scene.lead.send(scene.reviewer, WORK, Delivery.HANDOFF_FAILED)
    later(scene, hours=1)
    scene.lead.send(scene.reviewer, WORK, answer="Approved.")
    assert not later(scene, hours=1).incidents


def test_a_request_that_is_answered_after_days_is_not_listed_with_the_next(scene):
    look_back(scene)
    scene.lead.send(scene.reviewer, WORK, answer="Approved.", content_type="task_request")
    later(scene, days=2)
    scene.reviewer.send(scene.lead, "Approved.", answer="Noted.")
    scene.fleet.wait(hours=1)
    scene.lead.send(scene.reviewer, "Count the tickets.", answer="Seven.", content_type="task_request")
    assert len(only(later(scene, hours=2), "unanswered_request").items) == 1


def test_a_request_is_overdue_once_the_work_that_was_passed_on_is_done(scene):
    helper = scene.fleet.agent("helper")
    scene.lead.send(scene.reviewer, WORK, content_type="task_request")
    scene.fleet.wait(minutes=10)
    scene.reviewer.send(helper, "Run the refund tests.", Delivery.HANDOFF_FAILED)
    scene.reviewer.finish()
    later(scene, days=2)
    scene.reviewer.send(helper, "Run the refund tests.", answer="They pass.")
    assert only(later(scene, hours=2), "unanswered_request")


def test_a_contained_loop_stays_down_and_is_enabled_days_later(scene):
    scene.configure('tell_assigner = false\ncontain = true\n[[source]]\npath = "fleet/codex"')
    play(scene.fleet, scenarios.replay_loop(scene.fleet, scene.fleet.now))
    assert later(scene, minutes=1, act=True).contained
    later(scene, days=2, act=True)
    scene.fleet.agents["bastian"].enable()
    assert not later(scene, hours=1, act=True).contained


def test_a_loop_that_goes_on_for_days_is_one_incident(scene):
    look_back(scene)
    scene.begin()
    loops = set()
    for _ in range(3):
        for _ in range(28):
            scene.lead.send(scene.reviewer, f"Count the tickets of {scene.fleet.now}.", Delivery.HELD)
            scene.fleet.wait(minutes=50)
            scene.reviewer.watchdog_restart()
            scene.reviewer.begin_tool()
        loops.add(only(later(scene, minutes=1, act=True), "replay_amplification").id)
    assert len(loops) == 1 and not scene.server.requests


def test_restarts_that_are_days_apart_are_no_loop_when_old_logs_expire(scene):
    scene.config = replace(scene.config, lookback=Duration(hours=12), retention=Duration(days=12))

    def restart(sender, noise):
        scene.fleet.log.noise(noise)
        sender.send(scene.reviewer, "Count the tickets.")
        sender.send(scene.reviewer, "Sort the tickets.", Delivery.HELD)
        scene.fleet.wait(minutes=11)
        scene.reviewer.watchdog_restart()
        scene.reviewer.finish()
        scene.fleet.agents["clerk"].send("porter", "Note the time.", answer="Done.")  # which dates the restart

    later(scene, minutes=1)
    scene.fleet.log.rotate().unlink()
    with edit_state(scene.config.state_path) as state:
        for _ in range(10):  # as daily sweeps would, so that the clock is believed
            scene.fleet.wait(hours=24)
            note_time(state, scene.fleet.now)
        restart(scene.lead, 900)
        scene.fleet.wait(hours=23)
        note_time(state, scene.fleet.now)
    later(scene, hours=12)
    built = built_at(scene.config)
    scene.fleet.log.rotate()
    scene.fleet.wait(hours=20)
    scene.sweep(act=False)
    restart(scene.fleet.agents["clerk"], 0)
    scene.fleet.wait(minutes=3)
    assert "replay_amplification" not in [incident.rule for incident in scene.sweep(act=False).incidents]
    assert built_at(scene.config) == built


def test_work_with_the_id_of_archived_work_is_followed_after_a_store_starts_afresh(scene):
    scene.lead.send(scene.reviewer, "Read the changelog.", answer="Done.")
    later(scene, days=2)
    for table in ("messages", "inbox", "sqlite_sequence"):
        scene.fleet.store.comms.execute(f"DELETE FROM {table}")
    scene.fleet.deploy()
    scene.lose()
    assert [item.text for item in only(later(scene, minutes=1)).items] == [WORK]


def test_a_wake_that_was_re_sent_is_not_sent_again_when_the_window_has_moved(scene):
    schedule = scene.fleet.scheduler.add(scene.reviewer, "rare", "0 0 1 1 *", "Renew the lease.")
    scene.fleet.scheduler.fire(schedule, Outcome.SKIPPED)
    assert later(scene, hours=2, act=True).sent
    later(scene, days=2, act=True)
    later(scene, hours=7, act=True)
    assert len(scene.server.requests) == 1


def test_a_row_that_sweeper_holds_for_days_is_sent_once(tmp_path, monkeypatch):
    monkeypatch.setattr(build, "LARGE_ROWS", 0)
    with bb.Bb(tmp_path, bb.Era.AUG) as install, bb.Server(install) as server:
        source = SourceConfig(path=str(install.root), url=server.url)
        config = Config(state=str(tmp_path / "state"), source=(source,), lookback=Duration(days=1))
        thread, other = install.thread("notes"), install.thread("other")
        thread.send("Draft the notes.")
        thread.finish()
        thread.queue.add("Publish the notes.").claim()
        install.restart_server()
        install.wait(minutes=7)
        server.faults["send"] = bb.Fault.REFUSE
        for _ in range(2):
            incident = only(checked_sweep(config, install.clock, act=True), "orphaned_claim")
            server.faults.clear()
            install.wait(days=2)
            other.send(f"File the post of {install.now}.")
            other.finish()
        with open_pipeline(config, install.clock, {}) as pipeline:
            resend(pipeline, incident.id, act=True)
        for _ in range(2):
            assert not checked_sweep(config, install.clock, act=True).incidents
            install.wait(days=2)
        assert [call.kind for call in server.calls] == ["delete", "send", "send"]
