"""Four ways in which a PinkyBot fleet loses work."""

from datetime import datetime, timedelta

from sweeper.demo.simulation.pinkybot.cron import due_times
from sweeper.demo.simulation.pinkybot.fleet import Fleet
from sweeper.demo.simulation.pinkybot.terms import Cli, Delivery, Era, Message, Outcome
from sweeper.demo.simulation.timeline import Script, minutes, seconds

ACK_THEN_CRASH_LENGTH = timedelta(minutes=35)
REPLAY_LOOP_LENGTH = timedelta(minutes=45)
MISSED_REPORT_LENGTH = timedelta(minutes=50)
NO_RECEIPT_LENGTH = timedelta(hours=49, minutes=15)

_WATCHDOG_PERIOD = timedelta(seconds=610)
# What is sent to the looping agent before each restart, and how it is acknowledged each time that it is delivered.
_ARRIVALS: tuple[tuple[tuple[str, str | None], ...], ...] = (
    (
        ("Then bump the TLS library and rerun the handshake tests.", "The TLS bump is on my list."),
        ("Also find out why the nightly export takes twice as long.", "The slow export is on my list."),
    ),
    (
        ("Please add an index on orders.customer_id.", "The orders index is on my list."),
        ("Please remove the old feature flags.", "The feature flags are on my list."),
        ("For your information: staging is down for a while.", None),
    ),
    (("For your information: staging is back.", None),),
    (),
)


def ack_then_crash(fleet: Fleet, start: datetime) -> Script:
    """Plays a crash after an acknowledgement.

    `quill` reads a review request, acknowledges it and crashes. `marlow` and `tamsin` wait on it.
    """
    yield start
    marlow, tamsin, quill = fleet.agent("marlow"), fleet.agent("tamsin"), fleet.agent("quill", start=False)
    # While the inbox is a queue, the work waits there and is fetched by a tool. Later it can only come as a prompt.
    by_inbox = fleet.era < Era.AUG2
    delivery = Delivery.UNREAD if by_inbox else Delivery.LIVE
    fetch = quill.check_inbox if by_inbox else quill.absorb

    yield minutes(1)
    request = "Please review pull request 304 (refund retries) at 9b2e6f1. I merge as soon as you approve."
    review = marlow.send(quill, request, delivery, content_type="task_request")
    yield seconds(40)
    release = tamsin.send(quill, "Release 2.8 is waiting on 304. Tell me whether its migration is safe.", delivery)
    yield seconds(50)
    if by_inbox:
        quill.begin("Heartbeat — your autonomy loop. See what is waiting for you.")
    fetch()
    yield seconds(9)
    quill.ack(review, "On it. You will have my verdict on 304 within the half hour.")
    yield seconds(6)
    quill.ack(release, "Will do, straight after the review.")
    yield seconds(5)
    fetch()
    quill.run("git fetch origin pull/304/head", "9b2e6f1 -> FETCH_HEAD")
    yield seconds(20)
    quill.begin_tool("make test-payments")
    yield minutes(3)
    quill.crash()
    fleet.log.noise()
    yield minutes(1)
    quill.respawn()
    yield start + ACK_THEN_CRASH_LENGTH
    fleet.log.noise()


def replay_loop(fleet: Fleet, start: datetime) -> Script:
    """Plays a replay loop.

    The watchdog, although switched off, restarts `bastian` every 610 s: depth 3, 6, 7, 7. Needs JUL or later.
    """
    yield start
    odile, bastian = fleet.agent("odile"), fleet.agent("bastian", cli=Cli.CODEX_LEGACY, watchdog=False)
    acks: list[tuple[Message, str | None]] = []

    yield minutes(1)
    began = fleet.now
    bastian.turn_ends_missed = True
    odile.send(bastian, "Run the full soak suite on the storage branch and tell me what fails.")
    for cycle, arrivals in enumerate(_ARRIVALS, start=1):
        # Each time, the last turn of the replay goes back to the soak suite, and new work queues up behind it.
        yield seconds(8)
        bastian.begin_tool("make soak")
        for text, ack in arrivals:
            yield seconds(95)
            acks.append((odile.send(bastian, text, Delivery.HELD), ack))
        yield began + cycle * _WATCHDOG_PERIOD
        fleet.log.noise()
        bastian.watchdog_restart()
        for message, ack in acks:
            yield seconds(11)
            if ack:
                bastian.ack(message, ack)
            if bastian.queue:
                bastian.finish("Queued." if ack else "Understood.")
    # It ends up idle, so only knowing about the loop keeps a sweep from re-sending the lost work into it.
    bastian.finish("Understood.")
    yield start + REPLAY_LOOP_LENGTH
    fleet.log.noise()


def no_receipt(fleet: Fleet, start: datetime) -> Script:
    """Plays wakes that get no receipt.

    An hourly wake of `ferris` fails at once for two days, and so does its guard. Needs AUG1 or later.
    """
    yield start
    ferris, noor = fleet.agent("ferris"), fleet.agent("noor")
    minute = start.minute + 2
    triage = "Triage the support mailbox: answer what you can, and escalate the rest."
    guard = "Check that mailbox-triage ran in the last hour. If it did not, run it now."
    schedules = [
        fleet.scheduler.add(ferris, "mailbox-triage", f"{minute % 60} * * * *", triage),
        fleet.scheduler.add(ferris, "mailbox-guard", f"{(minute + 5) % 60} * * * *", guard),
    ]
    end = start + NO_RECEIPT_LENGTH
    due = sorted(
        (moment, schedule.id, schedule) for schedule in schedules for moment in due_times(schedule, start, end)
    )
    # The last 48 fires of each fail.
    for number, (moment, _, schedule) in enumerate(due):
        yield moment + seconds(4)
        working = number < len(due) - 96
        fleet.scheduler.fire(schedule, Outcome.DELIVERED if working else Outcome.NO_RECEIPT, answer="All clear.")
        fleet.log.noise(1)
        if number == len(due) - 7:
            # Messages take another path, so the agent looks well to its peers.
            yield minutes(20)
            noor.send(ferris, "Which address do refund questions go to?", answer="They go to the billing queue.")
    yield end


def missed_report(fleet: Fleet, start: datetime) -> Script:
    """Plays a wake whose turn completes with a promise, and no report. Needs AUG1 or later."""
    yield start
    fire_at = start.replace(second=0, microsecond=0) + minutes(5)
    prompt = "Write today's sales report into reports/."
    nightly = fleet.scheduler.add(fleet.agent("dana"), "nightly", f"{fire_at.minute} {fire_at.hour} * * *", prompt)
    yield fire_at + seconds(4)
    fleet.scheduler.fire(nightly, answer="I have the figures. I'll write the report next.")
    yield start + MISSED_REPORT_LENGTH
    fleet.log.noise()
