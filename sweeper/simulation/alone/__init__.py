"""Claude Code and Codex with no fleet on top: their own messages, teams, jobs and timers."""

from sweeper.simulation.alone.home import Home
from sweeper.simulation.alone.session import Job, Session
from sweeper.simulation.alone.team import Team
from sweeper.simulation.alone.thread import Thread

__all__ = ["Home", "Job", "Session", "Team", "Thread"]
