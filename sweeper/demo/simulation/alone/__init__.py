"""Claude Code and Codex with no fleet on top: their own messages, teams, jobs and timers."""

from sweeper.demo.simulation.alone.home import Home
from sweeper.demo.simulation.alone.session import Job, Session
from sweeper.demo.simulation.alone.team import Team
from sweeper.demo.simulation.alone.thread import Thread

__all__ = ["Home", "Job", "Session", "Team", "Thread"]
