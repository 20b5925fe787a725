"""What can become of a message in bb. Each script gets a thread of its own, and yields the minute that it waits for."""

from datetime import timedelta

from sweeper.simulation.bb import Era, Fate

from .harness import WORK, Gallery

HOST_RESTART, SERVER_RESTART, SWEEP = 10, 20, 60
CALM, JUST_NOW = 25, SWEEP - 0.5
FROM_AUG, NEW = (Era.AUG, Era.NEW), (Era.NEW,)
GALLERY = Gallery()
fires, quiet = GALLERY.fires, GALLERY.quiet

# Claims


@fires("orphaned_claim", certainty="proven", action="resend")
def an_orphan_that_bb_never_freed(bb, thread):
    yield SERVER_RESTART - 0.1
    thread.queue.add(WORK).claim()


@fires("orphaned_claim", certainty="proven", action="notify", says=("twice",))
def an_orphan_that_was_sent_again_by_hand(bb, thread):
    yield SERVER_RESTART - 0.1
    thread.queue.add(WORK).claim()
    yield CALM
    thread.send(WORK)
    thread.finish()


@fires("orphaned_claim", certainty="suspected", action="notify")
def an_old_claim_of_the_running_server(bb, thread):
    yield SWEEP - 7
    thread.queue.add(WORK).claim()


@quiet()
def a_younger_claim_of_the_running_server(bb, thread):
    yield SWEEP - 4
    thread.queue.add(WORK).claim()


@quiet()
def an_orphan_that_bb_freed(bb, thread):
    yield SERVER_RESTART - 0.1
    thread.queue.add(WORK).claim()
    yield SERVER_RESTART + 5.1
    thread.queue.drain()
    thread.finish()


@quiet()
def an_orphan_on_a_thread_that_was_then_archived(bb, thread):
    yield SERVER_RESTART - 0.1
    thread.queue.add(WORK).claim()
    yield CALM
    thread.archive()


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


# Rows


@fires("undelivered_message", action="resend")
def a_row_left_on_an_idle_thread(bb, thread):
    yield CALM
    thread.queue.add(WORK)


@fires("undelivered_message", "stalled_assignment")
def a_row_behind_a_failed_turn(bb, thread):
    yield CALM
    thread.send("Something else.")
    thread.queue.add(WORK)
    thread.fail()


@fires("undelivered_message", action="notify", says=("environment",))
def a_row_on_a_destroyed_environment(bb, thread):
    yield CALM
    thread.destroy_environment()
    thread.queue.add(WORK)
    for minute in range(CALM, SWEEP, 2):
        yield minute
        thread.queue.drain()


@fires("undelivered_message", only=NEW, says=("host timeout",))
def a_row_that_ran_out_of_retries(bb, thread):
    yield CALM
    row = thread.queue.add(WORK)
    for _ in range(4):
        row.fail("host timeout")


@quiet(only=NEW)
def a_row_that_is_due_for_a_retry(bb, thread):
    yield SWEEP - 4
    row = thread.queue.add(WORK)
    for _ in range(3):
        row.fail("host timeout")


@quiet()
def a_row_behind_a_long_turn(bb, thread):
    yield HOST_RESTART + 1  # the turn outlives the server's restart
    thread.send("Something long.")
    thread.queue.add(WORK)
    yield SWEEP - 5
    thread.run("make test")


@quiet()
def an_old_row_whose_turn_has_just_come(bb, thread):
    yield CALM
    thread.send("Something long.")
    thread.queue.add(WORK)
    yield JUST_NOW
    thread.finish()


@quiet(only=NEW)
def rows_that_are_scheduled_held_or_superseded(bb, thread):
    yield CALM
    thread.queue.add(WORK).schedule(bb.now + timedelta(days=1))
    thread.queue.add(WORK).hold("budget")
    thread.queue.add(WORK).wait_on("superseded")


@fires("undelivered_message", only=NEW)
def a_scheduled_row_whose_time_has_passed(bb, thread):
    yield CALM
    thread.queue.add(WORK).schedule(bb.now + timedelta(minutes=10))


@quiet()
def a_row_behind_a_stop(bb, thread):
    """The newest bb pauses the queue. The others go on to the row."""
    yield CALM
    thread.send("Something wrong.")
    thread.queue.add(WORK)
    thread.stop()
    if thread.queue.drain():
        thread.finish()


@quiet()
def a_row_on_an_archived_thread(bb, thread):
    yield CALM
    thread.send("Something unwanted.")
    thread.queue.add(WORK)
    thread.archive()


# Turns


@fires("stalled_assignment", certainty="proven", action="resend")
def a_turn_cut_off_by_a_host_restart(bb, thread):
    yield HOST_RESTART - 1
    thread.send(WORK, bb.thread("asker").id)


@fires("stalled_assignment", certainty="proven", action="resend")
def a_request_steered_into_such_a_turn(bb, thread):
    yield HOST_RESTART - 2
    thread.send("Something long.")
    thread.send(WORK)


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
