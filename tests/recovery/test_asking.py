"""Work in doubt, through whole sweeps of a live simulated fleet. `lead` is its sender, and `reviewer` lost it."""

import pytest

from sweeper.core.incidents import Action, SendStatus, Status
from sweeper.demo.simulation import Behaviour, Delivery
from sweeper.store.records import load_incidents
from sweeper.store.resolutions import resolve
from sweeper.store.state import edit_state
from sweeper.sweep.by_hand import close, resend
from tests.agreement import check_views
from tests.recovery.scene import WORK, only
from tests.sweep.test_owed import start_up

pytestmark = pytest.mark.long


def cancel(scene):
    scene.lose()
    scene.lead.send(scene.reviewer, "Do not review it after all.", answer="Understood.")
    scene.fleet.wait(minutes=1)


def lost_row(scene):
    work = check_views(scene.config, scene.fleet.clock, ["reviewer"])
    return next(row for row in work.values() if row["text"] == WORK)


def test_cancelled_work_is_put_to_its_sender_once_and_then_to_a_person(scene):
    cancel(scene)
    assert only(scene.sweep(act=False)).remedy.action is Action.ASK and not scene.server.requests
    assert start_up(scene) == ""

    asked = scene.sweep()
    (question,) = scene.texts_to("lead")
    assert WORK in question and "Send it again if you still need it" in question and "has written" in question
    assert only(asked).remedy.action is Action.WAIT and [d.kind for d in asked.notices] == ["ask"]
    scene.fleet.wait(minutes=58)
    assert only(scene.sweep()).remedy.action is Action.WAIT
    scene.fleet.wait(minutes=3)
    remedy = only(scene.sweep()).remedy
    assert remedy.action is Action.NOTIFY and "nothing has changed" in remedy.reason
    assert len(scene.server.requests) == 1
    assert (lost_row(scene)["state"], [entry.status for entry in scene.history("ask")]) == ("lost", [SendStatus.SENT])


@pytest.mark.parametrize(("again", "says"), [(WORK, "had it again completed"), ("Review it by five.", "anew")])
def test_a_sender_that_acts_on_the_question_closes_the_incident(scene, again, says):
    cancel(scene)
    scene.server.behaviour = Behaviour.LEAVE_OPEN
    scene.sweep()
    scene.lead.send(scene.reviewer, again, answer="Approved.")
    scene.lead.finish()
    scene.fleet.wait(minutes=1)
    result = scene.sweep()
    assert not result.incidents and says in result.closed[0].resolution and not scene.texts_to("reviewer")


def test_a_question_waits_for_an_idle_sender_and_one_that_was_refused_is_tried_again(scene):
    cancel(scene)
    scene.lead.begin()
    assert only(scene.sweep()).remedy.action is Action.ASK and not scene.server.requests
    scene.lead.finish()
    scene.server.behaviour, scene.server.status = Behaviour.REFUSE, 403
    scene.sweep()
    scene.server.behaviour = Behaviour.COMPLETE
    scene.fleet.wait(minutes=6)
    scene.sweep()
    assert [entry.status for entry in scene.history("ask")] == [SendStatus.FAILED, SendStatus.SENT]


def test_work_that_a_person_had_continued_is_not_sent_again(scene):
    scene.lose()
    scene.reviewer.begin("continue")
    scene.reviewer.run()
    scene.reviewer.finish()
    scene.fleet.wait(minutes=1)
    scene.sweep()
    assert [request.agent for request in scene.server.requests] == ["lead"] and lost_row(scene)["doubt"] == "continued"


def test_an_agent_that_did_other_work_in_a_fresh_context_gets_its_work_again(scene):
    scene.begin()
    scene.reviewer.crash()
    scene.reviewer.respawn()
    scene.fleet.agent("other").send(scene.reviewer, "Count the open tickets.")
    scene.reviewer.run()
    scene.reviewer.finish()
    scene.fleet.wait(minutes=3)
    scene.sweep()
    assert [request.agent for request in scene.server.requests] == ["reviewer"]


def test_work_that_is_too_old_to_re_send_is_put_to_its_sender(scene):
    scene.lose()
    scene.fleet.wait(hours=7)
    scene.sweep()
    assert [(request.agent, "over 6 h old" in request.text) for request in scene.server.requests] == [("lead", True)]


def test_a_follow_up_casts_no_doubt_on_young_work_if_the_config_says_so(scene):
    scene.configure('tell_assigner = false\nmax_age_if_followed_up = "90m"')
    scene.lose()
    scene.lead.send(scene.reviewer, "Any news?", Delivery.VANISHED)
    assert only(scene.sweep(act=False)).remedy.action is Action.RESEND


def by_done(scene, incident):
    with scene.pipeline() as judge:
        close(judge, incident.id)


def by_resolve(scene, _incident):
    with edit_state(scene.config.state_path) as state:
        resolve(state, load_incidents(state, Status.OPEN)[0], "the operator", "", scene.fleet.now)


@pytest.mark.parametrize("settle", [by_done, by_resolve])
def test_closed_work_shows_as_closed_everywhere_before_the_next_sweep(scene, settle):
    scene.lose()
    settle(scene, only(scene.sweep(act=False)))
    row = lost_row(scene)
    assert (row["state"], row["stage"], row["awaited"]) == ("done", "closed", False)
    assert start_up(scene) == "" and not scene.sweep().incidents and not scene.server.requests


def test_after_a_send_by_hand_the_stored_incident_asks_for_nobody(scene):
    cancel(scene)
    scene.server.behaviour = Behaviour.NEVER_SHOW
    incident = only(scene.sweep(act=False))
    with scene.pipeline() as judge:
        resend(judge, incident.id, act=True)
        assert [tracked.incident.remedy.action for tracked in load_incidents(judge.state)] == [Action.WAIT]
    assert only(scene.sweep()).remedy.action is Action.WAIT and not scene.texts_to("lead")


def die(agent, fleet):
    agent.begin_tool()
    fleet.wait(30)
    agent.crash()
    fleet.wait(20)
    agent.respawn()


def a_persons_word_died_in_the_queue(fleet, lead, agent, work):
    lead.send(agent, work)
    agent.begin_tool()
    fleet.wait(5)
    agent.begin("Stop that.")
    agent.crash()
    agent.respawn()
    return "person_spoke"


def a_failed_hand_over_went_to_another(fleet, lead, agent, work):
    lead.send(agent, work, Delivery.HANDOFF_FAILED)
    fleet.wait(30)
    lead.send(fleet.agent("spare"), f"Take this over: {work}", answer="Done.")
    return "reassigned"


def the_work_was_fanned_out(fleet, lead, agent, work):
    lead.send(agent, work, Delivery.HANDOFF_FAILED)
    lead.send(fleet.agent("twin"), work, answer="Done.")


def the_senders_last_words_were_passed_on(fleet, lead, agent, work):
    lead.send(agent, work)
    agent.send(lead, "Shall I start?")
    die(agent, fleet)
    lead.finish("No, leave it.")
    return "sender_spoke"


def the_result_was_the_turns_last_act(fleet, lead, agent, work):
    message = lead.send(agent, work)
    fleet.wait(minutes=5)
    agent.ack(message, "All done.")
    agent.crash()
    agent.respawn()
    return "replied"


def it_followed_work_that_is_in_doubt(fleet, lead, agent, work):
    lead.send(agent, "First make a backup.", Delivery.HANDOFF_FAILED)
    fleet.wait(200)
    lead.send(agent, work, Delivery.HANDOFF_FAILED)
    return "sender_spoke"


def test_doubt_in_its_less_plain_shapes(scene):
    stories = (
        a_persons_word_died_in_the_queue,
        a_failed_hand_over_went_to_another,
        the_work_was_fanned_out,
        the_senders_last_words_were_passed_on,
        the_result_was_the_turns_last_act,
        it_followed_work_that_is_in_doubt,
    )
    fleet, expected = scene.fleet, {}
    for number, story in enumerate(stories):
        lead, agent, work = fleet.agent(f"lead{number}"), fleet.agent(f"agent{number}"), f"Do {story.__name__}."
        fleet.wait(10)
        expected[work] = "lost", story(fleet, lead, agent, work)
    fleet.wait(minutes=4)
    scene.sweep(act=False)
    rows = check_views(scene.config, fleet.clock).values()
    assert {row["text"]: (row["state"], row["doubt"]) for row in rows if row["text"] in expected} == expected


def test_repeating_one_job_settles_no_other_and_a_repeat_that_is_stopped_withdraws_its_own(scene):
    for text in (WORK, "Rotate the keys."):
        scene.lead.send(scene.reviewer, text)
    scene.reviewer.absorb()
    die(scene.reviewer, scene.fleet)
    scene.lead.send(scene.reviewer, "Any news?", answer="On what?")
    scene.server.behaviour = Behaviour.LEAVE_OPEN
    scene.fleet.wait(minutes=4)
    scene.sweep()
    scene.lead.send(scene.reviewer, WORK)
    scene.reviewer.interrupt()
    assert [item.text for item in only(scene.sweep()).items] == ["Rotate the keys."]
    assert lost_row(scene)["state"] == "withdrawn"
