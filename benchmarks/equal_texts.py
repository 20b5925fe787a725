"""Times a first sweep of one agent that was given the same text many times, and missed a tenth of them.

`python -m benchmarks.equal_texts [SCALE]` runs it alone. Two sizes of each fleet show how the cost grows.
"""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.measuring import Run, measure
from sweeper.demo.simulation import Delivery, Era, Fleet, Outcome, agmsg, bb
from sweeper.demo.simulation.alone import Home
from sweeper.demo.simulation.install import Install

_TEXT = "Check the queue, and report what is waiting."
_START = datetime(2026, 8, 10, tzinfo=UTC)
Flood = tuple[datetime, list[Path]]  # when to sweep, and which folders


def _misses(install: Install, count: int, seconds: float = 20) -> Iterator[bool]:
    """Moves the clock on for each text, and says whether that one is lost. The last one is."""
    for left in reversed(range(count)):
        install.wait(seconds)
        yield left % 10 == 0
    install.wait(minutes=30)


def messages(folder: Path, count: int) -> Flood:
    with Fleet(folder, Era.AUG2, _START, auto_reply=False) as fleet:
        lead, worker = fleet.agent("lead"), fleet.agent("worker")
        for lost in _misses(fleet, count):
            lead.send(worker, _TEXT, Delivery.VANISHED if lost else Delivery.LIVE, answer="Done.")
        return fleet.now, [fleet.root, fleet.claude_home]


def wakes(folder: Path, count: int) -> Flood:
    with Fleet(folder, Era.AUG1, _START) as fleet:
        schedule = fleet.scheduler.add(fleet.agent("worker"), "check", "* * * * *", _TEXT)
        for lost in _misses(fleet, count, 60):
            fleet.scheduler.fire(schedule, Outcome.NO_RECEIPT if lost else Outcome.DELIVERED)
        return fleet.now, [fleet.root, fleet.claude_home]


def prompts(folder: Path, count: int) -> Flood:
    with Home(folder, _START) as home:
        session = home.session("worker")
        for lost in _misses(home, count):
            session.prompt(_TEXT)
            if lost:
                session.api_error(rate_limit=False)
            else:
                session.answer("Done.")
        return home.now, [home.claude_home]


def bb_requests(folder: Path, count: int) -> Flood:
    with bb.Bb(folder, bb.Era.AUG, _START) as install:
        lead, worker = install.thread("lead"), install.thread("worker")
        for lost in _misses(install, count):
            worker.send(_TEXT, lead.id, fate=bb.Fate.REFUSED if lost else bb.Fate.ACCEPTED)
            if not lost:
                worker.finish()
        return install.now, [install.root]


def agmsg_messages(folder: Path, count: int) -> Flood:
    with agmsg.Agmsg(folder, agmsg.Generation.EVENTS, _START) as install:
        team = install.team("crew")
        lead, worker = team.join("lead"), team.join("worker")
        transcript = worker.transcript(folder / "claude")
        for lost in _misses(install, count):
            lead.send(worker, _TEXT)
            inbox = worker.inbox()
            if not lost:
                transcript.prompt("Read your inbox.")
                transcript.result(transcript.shell_call("~/.agents/skills/agmsg/scripts/inbox.sh crew worker"), inbox)
                transcript.answer("Done.")
        return install.now, [install.root, folder / "claude"]


# With each, how many times it is given. agmsg's simulator is too slow for more.
FLOODS = {
    "PinkyBot messages": (messages, 20_000),
    "PinkyBot wakes": (wakes, 20_000),
    "typed prompts": (prompts, 20_000),
    "bb requests": (bb_requests, 20_000),
    "agmsg messages": (agmsg_messages, 4_000),
}


def _first_sweep(flood: Callable[[Path, int], Flood], count: int) -> Run:
    with tempfile.TemporaryDirectory(prefix="sweeper-bench-") as scratch:
        folder = Path(scratch)
        now, sources = flood(folder / "fleet", count)
        command = [sys.executable, "-m", "benchmarks.at", now.isoformat(), "sweep", *sources, "--json"]
        run = measure(command, folder)
    if not any(item["text"] == _TEXT for incident in json.loads(run.output)["incidents"] for item in incident["items"]):
        sys.exit(f"the sweep of {count:,} {flood.__name__} did not find the last one, which was lost")
    return run


def table(scale: float = 1) -> str:
    rows = ["| Equal texts | CPU s for a quarter | CPU s | Ratio | Peak MB |", "|---|--:|--:|--:|--:|"]
    for name, (flood, most) in FLOODS.items():
        count = round(most * scale)
        print(f"Sweeping equal texts: {name}", file=sys.stderr)
        small, large = _first_sweep(flood, count // 4), _first_sweep(flood, count)
        ratio = large.cpu / small.cpu
        rows.append(f"| {count:,} {name} | {small.cpu:.1f} | {large.cpu:.1f} | {ratio:.1f} | {large.megabytes:.0f} |")
    return "\n".join(rows)


if __name__ == "__main__":
    print(table(*map(float, sys.argv[1:])))
