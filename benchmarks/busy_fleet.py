"""Generates a busy PinkyBot install, whose log is nearly all routine, with one incident planted in it."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sweeper.simulation import Agent, Era, Fleet
from sweeper.simulation.scenarios import NO_RECEIPT_LENGTH, no_receipt
from sweeper.simulation.timeline import Script, play

PLANTED = ("instant_no_receipt_wake", "ferris")  # its rule and its agent

_END = datetime(2026, 8, 24, tzinfo=UTC)
_LENGTH = timedelta(days=14)
_STEP = timedelta(minutes=1)
# For each 500 MB of log. With these, about one line in a hundred matches a pattern.
_AGENTS, _MESSAGES = 20, 11_000
_WORDS = ("review", "the", "branch", "export", "staging", "migration", "is", "slow", "please", "check", "why", "a")
_POLLED = ("/agents", "/activity?limit=20", "/tasks", "/agents/{}/status", "/agents/{}/context", "/sessions/{}/inbox")


@dataclass(frozen=True)
class BusyFleet:
    root: Path
    transcripts: Path
    end: datetime

    @property
    def log(self) -> Path:
        return self.root / "logs" / "api.log"


def generate(folder: Path, megabytes: int, seed: int = 1) -> BusyFleet:
    """A folder that already holds this fleet is used as it is."""
    folder = folder / f"fleet-{megabytes}-{seed}"
    if not (folder / "complete").exists():
        _write(folder, megabytes, seed)
        (folder / "complete").touch()
    return BusyFleet(folder / "PinkyBot", folder / "claude", _END)


def _write(folder: Path, megabytes: int, seed: int) -> None:
    chance, scale = random.Random(seed), megabytes / 500
    folder.mkdir(parents=True)
    with Fleet(folder, Era.AUG1, _END - _LENGTH, seed=seed) as fleet:
        agents = [fleet.agent(f"agent{number:02}") for number in range(max(2, round(_AGENTS * scale)))]
        play(
            fleet,
            *(_hourly_wakes(fleet, agent, minute=number * 7 % 60) for number, agent in enumerate(agents)),
            _messages(agents, round(_MESSAGES * scale), chance),
            _routine(fleet, megabytes * 10**6, chance),
            no_receipt(fleet, _END - NO_RECEIPT_LENGTH),
        )


def _hourly_wakes(fleet: Fleet, agent: Agent, minute: int) -> Script:
    schedule = fleet.scheduler.add(agent, "hourly-check", f"{minute} * * * *", "Check your queue and your tasks.")
    for hour in range(_LENGTH // timedelta(hours=1)):
        yield _END - _LENGTH + timedelta(hours=hour, minutes=minute, seconds=3)
        fleet.scheduler.fire(schedule)


def _messages(agents: list[Agent], count: int, chance: random.Random) -> Script:
    for number in range(count):
        yield _END - _LENGTH + _LENGTH * number / count
        sender, recipient = chance.sample(agents, 2)
        text = " ".join(chance.choices(_WORDS, k=chance.randrange(8, 80)))
        sender.send(recipient, f"Job {number}: {text}.", answer=f"Job {number} is done.")


def _routine(fleet: Fleet, size: int, chance: random.Random) -> Script:
    """Fills the log evenly, between the lines that matter, up to `size` bytes."""
    lines = [_routine_line(chance.choice(list(fleet.agents)), chance) for _ in range(50_000)]
    mean, steps = sum(map(len, lines)) / len(lines) + 1, _LENGTH // _STEP
    for step in range(1, steps + 1):
        yield _END - _LENGTH + _STEP * step
        missing = size * step // steps - fleet.log.path.stat().st_size
        fleet.log.write(*chance.choices(lines, k=max(0, round(missing / mean))))


def _routine_line(agent: str, chance: random.Random) -> str:
    """Mostly the dashboard's polling. The rest begins as the lines that matter do, so no search gets off lightly."""
    kind, number = chance.random(), chance.randrange(40_000, 60_000)
    if kind < 0.85:
        return f'INFO:     127.0.0.1:{number} - "GET {chance.choice(_POLLED).format(agent)} HTTP/1.1" 200 OK'
    if kind < 0.91:
        return f"tmux[{agent}]: tailer read {number} bytes — {number % 9} new entries"
    if kind < 0.95:
        return f"streaming[{agent}]: result — turns=3, model_usage={{'inputTokens': {number}, 'outputTokens': 412}}"
    if kind < 0.98:
        return f"scheduler: heartbeat for {agent} is {number % 300}s old"
    return f'  File "/srv/pinkybot/src/pinky_daemon/pollers.py", line {number % 900}, in poll_once'
