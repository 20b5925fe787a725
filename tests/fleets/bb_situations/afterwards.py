"""What people and parents do after a failure that they can see."""

from sweeper.demo.simulation.bb import Fate

from ..harness import WORK, Gallery
from . import CALM, HOST_RESTART

GALLERY = Gallery()
fires, quiet = GALLERY.fires, GALLERY.quiet


@quiet()
def a_person_went_on_after_a_failed_turn(bb, thread):
    yield CALM
    thread.send(WORK)
    thread.fail()
    bb.wait(3)
    thread.send("Go on.")
    thread.finish()


@quiet()
def a_person_went_on_after_a_host_restart(bb, thread):
    yield HOST_RESTART - 1
    thread.send(WORK)
    yield CALM
    thread.send("Go on.")
    thread.finish()


@fires("stalled_assignment", certainty="proven", action="resend")
def only_the_queue_went_on_after_a_host_restart(bb, thread):
    yield HOST_RESTART - 1
    thread.send(WORK)
    rows = [thread.queue.add(text) for text in ("And then this.", "And that.")]
    yield HOST_RESTART + 0.6
    for row in rows:
        row.dispatch()
        bb.wait(20)
        thread.finish()


@fires("undelivered_message", certainty="suspected", action="notify", says=("sender_spoke",))
def a_person_reworded_a_refused_request(bb, thread):
    yield CALM
    thread.send(WORK, fate=Fate.REFUSED)
    yield CALM + 1
    thread.send("Rebuild only the new index.")
    thread.finish()


@fires("stalled_assignment", certainty="suspected", says=("person_spoke",))
def a_person_went_on_with_another_threads_work(bb, thread):
    yield CALM
    thread.send(WORK, bb.thread("asker").id)
    thread.fail()
    yield CALM + 1
    thread.send("Go on.")
    thread.finish()


@fires("stalled_assignment", certainty="suspected", action="ask")
def a_thread_that_knows_nothing_of_the_failure_wrote_again(bb, thread):
    yield CALM
    asker = bb.thread("asker")
    thread.send(WORK, asker.id)
    thread.fail()
    yield CALM + 1
    thread.send("Something else.", asker.id)
    thread.finish()


def _failed_child(bb, thread):
    """Makes the thread a child whose parent has been told that its work failed."""
    thread.parent = parent = bb.thread("parent")
    bb.store.change("threads", thread.id, parent_thread_id=parent.id)
    thread.send(WORK, parent.id)
    thread.fail()
    parent.finish()
    bb.wait(2)
    return parent


@fires("stalled_assignment", certainty="suspected", action="ask", says=("sender_spoke",))
def a_parent_had_its_failed_child_try_again(bb, thread):
    yield CALM
    parent = _failed_child(bb, thread)
    thread.send("Try again.", parent.id)
    thread.finish()
    parent.finish()


@fires("stalled_assignment", certainty="suspected", action="ask", says=("reassigned",))
def a_parent_turned_to_another_child(bb, thread):
    yield CALM
    parent = _failed_child(bb, thread)
    bb.thread("second child", parent).finish()
    parent.finish()


@fires("stalled_assignment", certainty="proven", action="resend")
def a_parent_did_nothing_about_its_failed_child(bb, thread):
    yield CALM
    _failed_child(bb, thread)
