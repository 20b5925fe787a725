"""A way in which bb loses sight of a message."""

from datetime import datetime, timedelta

from sweeper.demo.simulation.bb.install import Bb
from sweeper.demo.simulation.bb.terms import Execution
from sweeper.demo.simulation.timeline import Script, minutes, seconds

ORPHANED_CLAIM_LENGTH = timedelta(minutes=12)
ORPHAN_EXECUTION = Execution(model="gpt-5.4-mini", permission_mode="accept-edits")


def orphaned_claim(bb: Bb, start: datetime) -> Script:
    """Plays an orphaned claim.

    The server dies while it holds a queued message. The story ends 3 minutes later, 2 before bb would free it.
    """
    yield start
    planner, migration = bb.thread("release planning"), bb.thread("schema migration")
    yield minutes(1)
    migration.send("Write the migration that splits the address column.", planner.id)
    yield minutes(4)
    migration.run("make test-migrations")
    row = migration.queue.add(
        "Now run it on staging, and tell me how long it took.", planner.id, execution=ORPHAN_EXECUTION
    )
    yield start + ORPHANED_CLAIM_LENGTH - minutes(3)
    migration.finish("The migration is written, and its tests pass.")
    row.claim()
    yield seconds(1)
    bb.restart_server()
    yield start + ORPHANED_CLAIM_LENGTH
