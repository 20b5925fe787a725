"""Messages that wait in a queue."""

from datetime import timedelta

from ..harness import WORK, Gallery
from . import CALM, HOST_RESTART, JUST_NOW, NEW, SERVER_RESTART, SWEEP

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


@quiet(only=NEW)
def a_row_that_is_being_edited_and_one_behind_it(bb, thread):
    yield CALM
    row = thread.queue.add("Something to reword.")
    thread.queue.add(WORK)
    yield JUST_NOW
    row.open_in_editor()
    assert not thread.queue.drain()


@fires("undelivered_message", action="resend", only=NEW)
def a_row_whose_editor_went_away(bb, thread):
    yield CALM
    thread.queue.add(WORK).open_in_editor()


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
