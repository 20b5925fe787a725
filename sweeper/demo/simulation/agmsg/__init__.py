"""An agmsg install of any storage generation, with its locks, watchers and Codex bridges.

with Agmsg(folder, Generation.EVENTS) as agmsg:
    team = agmsg.team("dock")
    lead, reviewer = team.join("lead"), team.join("reviewer", "codex")
    lead.send(reviewer, "Review the branch.")
    reviewer.bridge.deliver()  # nothing moves by itself; a watcher's poll is `read`
    reviewer.take_lock()
    reviewer.bridge.skip_lock(cycles=5)
"""

from sweeper.demo.simulation.agmsg.bridge import Bridge
from sweeper.demo.simulation.agmsg.install import Agmsg
from sweeper.demo.simulation.agmsg.member import Member, Mode
from sweeper.demo.simulation.agmsg.stores import Generation, Message
from sweeper.demo.simulation.agmsg.team import Team

__all__ = ["Agmsg", "Bridge", "Generation", "Member", "Message", "Mode", "Team"]
