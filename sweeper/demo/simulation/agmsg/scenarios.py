"""A way in which agmsg stops delivering."""

from datetime import datetime, timedelta

from sweeper.demo.simulation.agmsg.install import Agmsg
from sweeper.demo.simulation.timeline import Script, minutes, seconds

LOCK_SKIP_LENGTH = timedelta(minutes=10)


def lock_skip(agmsg: Agmsg, start: datetime) -> Script:
    """Plays a bridge that is locked out.

    A live lock shuts out the bridge of `dock/linnet`, which restarts every 12 s while `dock/osric` writes on.
    """
    yield start
    team = agmsg.team("dock")
    osric, linnet = team.join("osric"), team.join("linnet", "codex")
    yield seconds(30)
    osric.send(linnet, "Check the manifest parser against last week's files.")
    yield seconds(2)
    linnet.bridge.deliver(None)
    yield minutes(2)
    linnet.send(osric, "All 214 files parse.")
    linnet.bridge.finish("I checked them and told osric.")
    yield seconds(4)
    osric.read()
    yield start + LOCK_SKIP_LENGTH - minutes(6)
    linnet.take_lock()
    linnet.bridge.skip_lock(cycles=2)
    osric.send(linnet, "Now add the customs fields to the manifest.")
    linnet.bridge.skip_lock(cycles=15)
    osric.send(linnet, "How are the customs fields coming along?")
    linnet.bridge.skip_lock(cycles=12)
    yield start + LOCK_SKIP_LENGTH
