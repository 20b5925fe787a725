"""Generates a busy PinkyBot install with its transcripts. Much in it looks like an incident, and is none.

With 50 agents and 14 days that is a 1.5 GB log, and 2 GB of transcripts in 2,000 files.
"""

import random
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

from benchmarks.filler import Filler
from sweeper.demo.simulation import Agent, Cli, Era, Fleet, Outcome, scenarios
from sweeper.demo.simulation.timeline import Script, Timeline, minutes

AGENTS, HOURS = 50, 14 * 24  # at full size
PLANTED = {
    ("stalled_assignment", "quill"),
    ("replay_amplification", "bastian"),
    ("ignored_setting", "bastian"),
    ("instant_no_receipt_wake", "ferris"),
}

_HOUR = timedelta(hours=1)
# For each agent
_LOG_BYTES_A_MINUTE = 1.5e9 / (50 * 14 * 24 * 60)
_MINUTES_BETWEEN_MESSAGES = 30
_MINUTES_BETWEEN_SESSIONS = 14 * 24 * 60 * 50 / 2000


class BusyFleet:
    """Its history ends at `end`. It can be run on from there."""

    def __init__(self, folder: Path, agents: int, history: timedelta, end: datetime, seed: int = 1) -> None:
        self._start, self._end = end - history, end
        self.fleet = Fleet(folder, Era.AUG1, self._start, seed=seed)
        self._chance, self._timeline = random.Random(seed), Timeline(self.fleet)
        self._filler = Filler(self._chance)
        self._agents = [
            self.fleet.agent(f"agent{number:02}", cli=Cli.CODEX if number % 5 == 4 else Cli.CLAUDE)
            for number in range(agents)
        ]
        for script in (*map(self._hours, self._agents), self._messages(), self._sessions(), self._routine()):
            self._timeline.add(script, self._start)

    def run(self, until: datetime) -> None:
        while self._timeline.step(until):
            pass

    def plant(self, by: datetime) -> None:
        """The incidents of PLANTED will have happened within the hour before that time."""
        self._timeline.add(scenarios.replay_loop(self.fleet, by - scenarios.REPLAY_LOOP_LENGTH))
        self._timeline.add(scenarios.ack_then_crash(self.fleet, by - scenarios.ACK_THEN_CRASH_LENGTH))
        self._timeline.add(self._no_receipt(by - minutes(20)))

    def _no_receipt(self, due: datetime) -> Script:
        yield due - minutes(5)
        cron = f"{due.minute} * * * *"
        schedule = self.fleet.scheduler.add(self.fleet.agent("ferris"), "triage", cron, "Triage the mailbox.")
        yield due
        self.fleet.scheduler.fire(schedule, Outcome.NO_RECEIPT)

    def _work(self, agent: Agent, answer: str) -> None:
        """Tool output is most of a transcript. Now and then it quotes the lines that an incident leaves."""
        for _ in range(self._chance.randrange(7)):
            agent.run("make check", self._filler.tool_output())
        agent.finish(answer)

    def _hours(self, agent: Agent) -> Script:
        """The same prompt, every hour."""
        minute = self._chance.randrange(60)
        schedule = self.fleet.scheduler.add(agent, "hourly-check", f"{minute} * * * *", "Check your queue and tasks.")
        first = self._start.replace(minute=minute, second=3)  # the history begins on the hour
        for hour in count():
            yield first + hour * _HOUR
            self.fleet.scheduler.fire(schedule, answer=None)
            self._work(agent, "Nothing needs attention.")

    def _messages(self) -> Script:
        for number in count():
            yield minutes(self._chance.expovariate(len(self._agents) / _MINUTES_BETWEEN_MESSAGES))
            sender, recipient = self._chance.sample(self._agents, 2)
            sender.send(recipient, "status?" if number % 10 == 0 else f"Job {number}: {self._filler.request()}")
            self._work(recipient, f"Job {number} is done. {self._filler.request()}")

    def _sessions(self) -> Script:
        """Restarts that are no mishap: a full context, and a deploy every few days."""
        for number in count(1):
            yield minutes(_MINUTES_BETWEEN_SESSIONS / len(self._agents))
            self._agents[number % len(self._agents)].context_restart()
            if number % (10 * len(self._agents)) == 0 and self.fleet.now < self._end - 2 * _HOUR:
                self.fleet.deploy()

    def _routine(self) -> Script:
        """Fills the log evenly, between the lines that matter."""
        lines = self._filler.log_lines([agent.name for agent in self._agents])
        mean, log = sum(map(len, lines)) / len(lines) + 1, self.fleet.log
        for minute in count(1):
            yield self._start + minutes(minute)
            missing = round((_LOG_BYTES_A_MINUTE * len(self._agents) * minute - log.path.stat().st_size) / mean)
            first = self._chance.randrange(len(lines) // 2)
            log.write("\n".join(lines[first : first + max(1, missing)]))
