"""What the bb parser says of a piece of work. Each story has a thread of its own, and they share one install."""

import pytest

from sweeper.demo.simulation.bb import Bb, Era, Fate
from tests.parsers.model import START, Model

STORIES = {}


def story(**expected):
    def add(script):
        STORIES[script.__name__] = script, {"doubt": "none", "withdrawn": False} | expected
        return script

    return add


def fail(bb, thread, work, sender=None):
    thread.send(work, sender and sender.id)
    thread.fail()
    bb.wait(2)


def adopt(bb, thread):
    parent = bb.thread("parent")
    bb.store.change("threads", thread.id, parent_thread_id=parent.id)
    return parent


@story(kind="prompt")
def nobody_did_anything(bb, thread, work):
    fail(bb, thread, work)


@story(doubt="sender_spoke", cites="Go on.")
def a_person_went_on(bb, thread, work):
    fail(bb, thread, work)
    thread.send("Go on.")


@story(doubt="sender_spoke", cites="Never mind.")
def a_person_spoke_after_a_host_restart(bb, thread, work):
    thread.send(work)
    thread.interrupt("host-daemon-restarted")
    bb.wait(20)
    thread.send("Never mind.")


@story(doubt="sender_spoke", cites="Never mind.")
def the_sender_spoke_soon_after_a_refusal_and_a_turns_end(bb, thread, work):
    thread.send("Something long.")
    thread.send(work, fate=Fate.REFUSED)
    bb.wait(minutes=1)
    thread.finish()
    bb.wait(8)
    thread.send("Never mind.")


@story(doubt="sender_spoke", kind="message", cites="Any news?")
def the_sender_asked_for_news(bb, thread, work):
    fail(bb, thread, work, asker := bb.thread("asker"))
    thread.send("Go on.")
    thread.send("Any news?", asker.id)


@story(doubt="sender_spoke", cites="Never mind.")
def the_senders_next_word_is_still_queued(bb, thread, work):
    fail(bb, thread, work)
    thread.queue.add("Never mind.")


@story()
def a_follow_up_was_queued_before_the_failure(bb, thread, work):
    thread.send(work)
    thread.queue.add("And then this.")
    thread.fail()


@story(doubt="sender_spoke", cites="manual-stop")
def the_thread_was_stopped_after_the_failure(bb, thread, work):
    fail(bb, thread, work)
    thread.stop()


@story(doubt="person_spoke", cites="Go on.")
def a_person_went_on_with_a_threads_work(bb, thread, work):
    fail(bb, thread, work, bb.thread("asker"))
    thread.send("Go on.")


@story()
def a_person_wrote_after_a_refusal_of_a_threads_work(bb, thread, work):
    thread.send(work, bb.thread("asker").id, fate=Fate.REFUSED)
    bb.wait(minutes=1)
    thread.send("Go on.")


@story()
def a_third_thread_wrote(bb, thread, work):
    fail(bb, thread, work, bb.thread("asker"))
    thread.send("Something else.", bb.thread("stranger").id)


@story()
def sweeper_wrote_in_the_senders_name(bb, thread, work):
    fail(bb, thread, work, asker := bb.thread("asker"))
    thread.send("[sweeper-0123456789ab-1] Here it is again.", asker.id)


@story(doubt="sender_spoke", cites="[sweeper-docs]")
def the_senders_next_word_only_looks_like_sweepers(bb, thread, work):
    fail(bb, thread, work)
    thread.send("[sweeper-docs] Leave that.")


@story()
def a_row_drained_after_a_refusal(bb, thread, work):
    thread.send("Something long.")
    row = thread.queue.add("And then this.")
    thread.send(work, fate=Fate.REFUSED)
    bb.wait(minutes=1)
    thread.finish()
    row.dispatch()
    thread.finish()


@story(doubt="sender_spoke", cites="Other words.")
def a_refused_request_was_reworded(bb, thread, work):
    thread.send(work, fate=Fate.REFUSED)
    bb.wait(minutes=1)
    thread.send("Other words.")


@story(doubt="sender_spoke", cites="Other words.")
def the_sender_overtook_a_row_that_bb_gave_up(bb, thread, work):
    row = thread.queue.add(work)
    for _ in range(4):
        row.fail()
    bb.wait(minutes=1)
    thread.send("Other words.")


@story(doubt="reassigned", cites="a new thread")
def a_parent_that_had_no_notice_began_another_child(bb, thread, work):
    fail(bb, thread, work, parent := adopt(bb, thread))
    bb.thread("second child", parent)


@story()
def a_parent_had_begun_another_child_before(bb, thread, work):
    bb.thread("first child", parent := adopt(bb, thread))
    fail(bb, thread, work, parent)


@story(doubt="reassigned", cites="Take it over.")
def a_sender_that_was_told_briefed_another(bb, thread, work):
    fail(bb, thread, work, asker := bb.thread("asker"))
    asker.send(f"I see that {thread.id} has failed.")
    bb.thread("spare").send("Take it over.", asker.id)


@story()
def a_sender_that_was_not_told_briefed_another(bb, thread, work):
    fail(bb, thread, work, asker := bb.thread("asker"))
    bb.thread("spare").send("Something else.", asker.id)


@story(doubt="reassigned", cites="a new thread")
def a_person_forked_the_thread(bb, thread, work):
    fail(bb, thread, work)
    bb.fork(thread)


@story(doubt="reassigned", cites="a new thread")
def a_person_began_a_new_thread_with_the_same_words(bb, thread, work):
    fail(bb, thread, work)
    bb.thread("again", prompt=work)


@story(withdrawn=True)
def the_thread_was_archived(bb, thread, work):
    fail(bb, thread, work)
    thread.archive()


@story(kind="result")
def a_child_wrote_to_its_parent(bb, thread, work):
    thread.send(work, bb.thread("child", thread).id)


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    with Bb(tmp_path_factory.mktemp("bb"), Era.NEW, START) as bb:
        for name, (script, _) in STORIES.items():
            thread = bb.thread(name)
            bb.wait(minutes=1)
            script(bb, thread, f"The work of {name}")
        model = Model(bb.root, facts=["messages"])
    assert model.problems == []
    return sorted(model.facts["messages"], key=lambda message: message["sent_at"])


@pytest.mark.parametrize("name", STORIES)
def test_story(facts, name):
    expected = dict(STORIES[name][1])
    work = next(message for message in facts if message["body"] == f"The work of {name}")
    cites = expected.pop("cites", None)
    assert {column: work[column] or (False if column == "withdrawn" else None) for column in expected} == expected
    assert cites in work["doubt_evidence"]["excerpt"] if cites else work["doubt_evidence"] is None
    assert not work["in_doubt"]


@pytest.mark.parametrize("era", Era, ids=lambda era: era.name)
def test_a_notice_of_a_child_is_a_result_and_only_commands_are_tools(tmp_path, era):
    with Bb(tmp_path, era, START) as bb:
        parent = bb.thread("parent")
        child = bb.thread("child", parent)
        for command in ("make", "make test"):
            child.run(command)
        child.finish()
        parent.finish()
        model = Model(bb.root, facts=["messages", "turns"])
    assert [message["kind"] for message in model.facts["messages"] if message["sender"] == "bb"] == ["result"]
    assert sorted((turn["session_id"] == child.id, turn["tools"]) for turn in model.facts["turns"]) == [
        (False, []),
        (False, []),
        (True, ["commandExecution"]),
    ]


def test_a_request_that_an_edit_replaced_is_withdrawn_and_the_others_are_not(tmp_path):
    with Bb(tmp_path, Era.NEW, START) as bb:
        thread = bb.thread("edited")
        request = thread.send("A first try.")
        thread.fail()
        model = Model(bb.root, then=lambda: thread.edit(request, "A second try."))
    assert model.of(thread.id, "messages", "body", "fate")[1:] == [
        ("A first try.", "withdrawn"),
        ("A second try.", "running"),
    ]
