"""Messages that have been passed to a provider."""

from sweeper.demo.simulation.bb import Fate

from ..harness import WORK, Gallery
from . import CALM, FROM_AUG, HOST_RESTART, JUST_NOW, NEW, SWEEP

GALLERY = Gallery()
fires, quiet = GALLERY.fires, GALLERY.quiet

# Requests


@fires("undelivered_message", action="resend")
def a_request_written_while_the_host_was_away(bb, thread):
    yield HOST_RESTART
    thread.send(WORK, fate=Fate.LOST)


@fires("undelivered_message")
def a_request_that_the_provider_refused(bb, thread):
    yield CALM
    thread.send(WORK, bb.thread("asker").id, fate=Fate.REFUSED)


@fires("undelivered_message", action="notify")
def a_request_that_started_no_turn(bb, thread):
    yield CALM
    thread.send(WORK, fate=Fate.SILENT)


@quiet()
def a_request_that_is_seconds_old(bb, thread):
    yield JUST_NOW
    thread.send(WORK, fate=Fate.SILENT)


@quiet()
def a_dropped_request_that_was_repeated(bb, thread):
    """In May the repeat's receipt names the dropped request, and the repeat gets none."""
    yield CALM
    thread.send(WORK, fate=Fate.SILENT)
    yield CALM + 5
    thread.send(WORK)
    thread.finish()


@fires("undelivered_message", certainty="suspected", action="notify")
def a_dropped_request_that_another_followed(bb, thread):
    yield CALM
    thread.send(WORK, fate=Fate.SILENT)
    yield CALM + 5
    thread.send("Something else.")
    thread.finish()


@quiet()
def requests_steered_into_one_turn_and_then_pruned(bb, thread):
    yield CALM
    for sender in (None, bb.thread("asker").id, None):
        thread.send(WORK, sender)
    thread.finish()
    thread.events.prune()


@quiet()
def one_instruction_given_again_and_again(bb, thread):
    for minute in range(CALM, SWEEP, 5):
        yield minute
        thread.queue.add(WORK).dispatch()
        thread.finish()


@quiet(only=FROM_AUG)
def a_failed_request_that_was_edited(bb, thread):
    yield CALM
    request = thread.send(WORK)
    thread.fail()
    thread.edit(request, "Rebuild only the new index.")
    thread.finish()


@quiet()
def an_unknown_event_and_an_unknown_column(bb, thread):
    yield CALM
    bb.store.db.execute("ALTER TABLE queued_thread_messages ADD mood TEXT")
    thread.send(WORK, initiator="oracle", target={"kind": "sideways"})
    thread.events.write("turn/daydreamed", thread.turn, about=[1, {"a": None}])
    thread.finish()


# Turns


@fires("stalled_assignment", certainty="proven", action="resend")
def a_turn_cut_off_by_a_host_restart(bb, thread):
    yield HOST_RESTART - 1
    thread.send(WORK, bb.thread("asker").id)


@fires("stalled_assignment", certainty="proven", action="resend")
def a_request_steered_into_such_a_turn(bb, thread):
    yield HOST_RESTART - 2
    thread.send("Something that is under way.")
    thread.send(WORK)


@fires("stalled_assignment", certainty="suspected", action="notify", says=("reassigned",))
def a_request_steered_into_work_that_has_gone_to_another_thread(bb, thread):
    yield HOST_RESTART - 2
    thread.send("Something that is moved.")
    thread.send(WORK)
    yield CALM
    spare = bb.thread("spare")
    spare.send("Something that is moved.")
    spare.finish()


@quiet()
def such_a_turn_on_a_thread_that_was_then_archived(bb, thread):
    yield HOST_RESTART - 1
    thread.send(WORK)
    yield CALM
    thread.archive()


@quiet()
def such_a_turn_that_was_asked_for_again(bb, thread):
    yield HOST_RESTART - 1
    thread.send(WORK)
    yield CALM
    thread.send(WORK)
    thread.finish()


@fires("stalled_assignment", action="notify")
def a_turn_that_hit_a_spending_limit(bb, thread):
    yield SWEEP - 3  # after the last turn of any other thread has begun
    thread.send(WORK)
    thread.fail("billing", "the account has no credit")


@fires("stalled_assignment", action="resend")
def a_turn_that_hit_a_limit_which_other_threads_show_to_be_over(bb, thread):
    yield CALM
    thread.send(WORK)
    thread.fail("rate-limit", "the usage limit was reached")


@fires("stalled_assignment", certainty="suspected", action="notify")
def a_turn_that_has_gone_silent(bb, thread):
    yield CALM
    thread.send(WORK)


@quiet(only=NEW)
def a_turn_whose_sub_agent_never_ended_its_own(bb, thread):
    yield CALM
    thread.send(WORK)
    inner = {"thread_id": thread.id, "sequence": thread.events.write("turn/started", "turn-of-a-sub-agent")}
    bb.store.db.update("events", inner, parent_tool_call_id="call_1")
    thread.finish()
    thread.queue.add("Something later.").dispatch()
    thread.finish()


@quiet()
def a_turn_that_got_over_a_provider_error(bb, thread):
    yield CALM
    thread.send(WORK)
    thread.events.write("provider/error", thread.turn, message="Provider error", detail="try 2", willRetry=True)
    thread.finish()


@quiet()
def an_empty_turn_whose_answer_came_in_the_next(bb, thread):
    yield CALM
    thread.send(WORK)
    thread.finish(None)
    thread.begin()
    thread.finish()


@quiet(only=NEW)
def a_thread_with_three_forks(bb, thread):
    yield CALM
    thread.send(WORK)
    thread.finish()
    for _ in range(3):
        bb.fork(thread)


# Children and people


@fires("undelivered_message", work=False)
def a_parent_that_was_never_told(bb, thread):
    yield CALM
    thread.send("Delegate it.")
    child = bb.thread("child", thread)
    thread.ask()
    child.finish(tell_parent=False)
    yield CALM + 1
    thread.approve()
    thread.finish()


@fires("undelivered_message", certainty="suspected", action="notify", work=False)
def an_idle_parent_that_was_never_told(bb, thread):
    yield CALM
    bb.thread("child", thread).finish(tell_parent=False)


@quiet()
def a_parent_that_was_told(bb, thread):
    yield CALM
    bb.thread("child", thread).finish()
    thread.finish()


@quiet()
def a_parent_that_was_told_of_two_at_once(bb, thread):
    yield CALM
    children = [bb.thread("child", thread) for _ in range(2)]
    for child in children:
        child.finish(tell_parent=False)
    thread.hear_of("completed", *children)
    thread.finish()


@fires("blocked_on_human", action="notify", work=False)
def an_approval_that_has_waited_half_an_hour(bb, thread):
    yield SWEEP - 31
    thread.send("Push the branch.")
    thread.ask()
    thread.queue.add(WORK)


@quiet()
def an_approval_that_has_waited_less(bb, thread):
    yield SWEEP - 29
    thread.send("Push the branch.")
    thread.ask()
    thread.queue.add(WORK)
