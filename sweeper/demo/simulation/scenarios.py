"""The incidents of the samples and the demo. Each is a storyline with agents of its own: run them with `play`.

    play(fleet, ack_then_crash(fleet, start), replay_loop(fleet, start))

Each ends at the moment when a sweep should look, which is its start plus its length.
"""

from sweeper.demo.simulation.agmsg.scenarios import LOCK_SKIP_LENGTH, lock_skip
from sweeper.demo.simulation.alone.scenarios import NO_FLEET_LENGTH, no_fleet
from sweeper.demo.simulation.bb.scenarios import ORPHANED_CLAIM_LENGTH, orphaned_claim
from sweeper.demo.simulation.pinkybot.scenarios import (
    ACK_THEN_CRASH_LENGTH,
    MISSED_REPORT_LENGTH,
    NO_RECEIPT_LENGTH,
    REPLAY_LOOP_LENGTH,
    ack_then_crash,
    missed_report,
    no_receipt,
    replay_loop,
)

__all__ = [
    "ACK_THEN_CRASH_LENGTH",
    "LOCK_SKIP_LENGTH",
    "MISSED_REPORT_LENGTH",
    "NO_FLEET_LENGTH",
    "NO_RECEIPT_LENGTH",
    "ORPHANED_CLAIM_LENGTH",
    "REPLAY_LOOP_LENGTH",
    "ack_then_crash",
    "lock_skip",
    "missed_report",
    "no_fleet",
    "no_receipt",
    "orphaned_claim",
    "replay_loop",
]
