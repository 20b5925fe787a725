"""Measures a real `sweeper watch`: from the deciding line to the webhook, CPU while idle, and memory over a soak.

python -m benchmarks.watch --incidents 40 --idle 600 --soak 600
"""

import argparse
import math
import queue
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self

import psutil

from benchmarks.busy_bb import BusyBb
from benchmarks.busy_fleet import AGENTS, HOURS, BusyFleet
from sweeper.demo.simulation import Agent, Era, Fleet

_CONFIG = """\
state = "state"

{sources}
[[alert]]
kind = "webhook"
url = "{url}"
digest_over = 0  # or incidents this close together would be gathered into one message
"""
_ROUTINE = 'INFO:     127.0.0.1:50000 - "GET /agents HTTP/1.1" 200 OK'


class Webhook(ThreadingHTTPServer):
    """Notes when each request arrives."""

    def __init__(self) -> None:
        arrivals = self._arrivals = queue.SimpleQueue[tuple[float, str]]()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["content-length"])).decode()
                arrivals.put((time.monotonic(), body))
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def wait_for(self, agent: str, patience: float) -> float:
        while True:
            at, body = self._arrivals.get(timeout=patience)
            # The open turn is suspected before the deciding line is written, and that alert says "proven" too.
            if agent in body and "stalled_assignment" in body and re.search(r'"certainty": ?"proven"', body):
                return at


def lose_work(fleet: Fleet, sender: Agent, agent: Agent) -> Callable[[], None]:
    """Cuts a turn off, by the fleet's clock some minutes ago. What it returns writes the line that proves it."""
    agent.begin()
    sender.send(agent, f"Please review the change to {agent.name}'s parser.")
    agent.absorb()
    agent.begin_tool()
    fleet.wait(1)
    return agent.api_error


def _history(fleet: Fleet, agents: list[Agent], messages: int, span: timedelta) -> None:
    for number in range(messages):
        fleet.wait(span.total_seconds() / messages)
        sender, recipient = agents[number % len(agents)], agents[(number + 1) % len(agents)]
        sender.send(recipient, f"Job {number}: please check the export.", answer=f"Job {number} is done.")


def _one_day(folder: Path, agents: int, messages: int) -> Fleet:
    fleet = Fleet(folder, Era.JUL, datetime.now(UTC) - timedelta(hours=26))
    _history(fleet, [fleet.agent(f"agent{number:02}") for number in range(agents)], messages, timedelta(hours=24))
    return fleet


def _full_size(folder: Path) -> Fleet:
    """The fleet of `make bench`. It stops two hours ago, so its schedules and bb's hosts are switched off."""
    end = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=2)
    busy, bb = (
        BusyFleet(folder, AGENTS, timedelta(hours=HOURS), end),
        BusyBb(folder, AGENTS, timedelta(hours=HOURS), end).bb,
    )
    busy.run(end)
    busy.fleet.store.agents.execute("UPDATE agent_schedules SET enabled = 0")
    bb.host.kill()
    bb.close()
    return busy.fleet


def _latency(fleet: Fleet, sender: Agent, webhook: Webhook, incidents: int, gap: float) -> None:
    """Each incident costs two sweeps, so a short `gap` uses up the share of the time that `max_load` allows."""
    seconds = []
    for number in range(incidents):
        decide = lose_work(fleet, sender, agent := fleet.agent(f"lost{number:04}"))
        time.sleep(gap)
        decide()
        written = time.monotonic()
        seconds.append(webhook.wait_for(agent.name, 120) - written)
    if min(seconds) < 0:
        sys.exit("an alert came before the line that should have decided it, so nothing was measured")
    worst = sorted(seconds)[math.ceil(0.95 * incidents) - 1]
    print(f"line to webhook, {incidents} incidents: median {statistics.median(seconds):.2f} s, 95th {worst:.2f} s")
    print("each, in order:", *(f"{delay:.2f}" for delay in seconds))


def _idle(fleet: Fleet, watch: psutil.Process, seconds: int, *, polled: bool) -> None:
    before, began = sum(watch.cpu_times()[:4]), time.monotonic()
    while time.monotonic() - began < seconds:
        if polled:
            fleet.log.write(_ROUTINE)
        time.sleep(1)
    share = (sum(watch.cpu_times()[:4]) - before) / (time.monotonic() - began)
    print(f"idle for {seconds} s{', with a routine log line each second' * polled}: {share:.2%} of a core")


def _soak(fleet: Fleet, agents: list[Agent], watch: psutil.Process, seconds: int) -> None:
    """A message every second keeps it sweeping. The first quarter is its warming up."""
    sizes, before, began = [], sum(watch.cpu_times()[:4]), time.monotonic()
    for _ in range(seconds):
        _history(fleet, agents, 1, timedelta(seconds=0.1))
        time.sleep(1)
        sizes.append(watch.memory_info().rss / 1e6)
    quarters = [statistics.median(sizes[n * seconds // 4 : (n + 1) * seconds // 4]) for n in range(4)]
    share = (sum(watch.cpu_times()[:4]) - before) / (time.monotonic() - began)
    print(f"soak of {seconds} s, memory by quarter: {', '.join(f'{size:.0f}' for size in quarters)} MB", end="; ")
    print(f"peak {max(sizes):.0f} MB, {share:.0%} of a core, {watch.num_fds()} files, {watch.num_threads()} threads")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="watch the full-size fleet of make bench")
    parser.add_argument("--agents", type=int, default=10)
    parser.add_argument("--messages", type=int, default=1000, help="in the day of history that the fleet starts with")
    parser.add_argument("--incidents", type=int, default=40)
    parser.add_argument("--gap", type=float, default=3, metavar="SECONDS", help="before each deciding line")
    parser.add_argument("--idle", type=int, default=600, metavar="SECONDS", help="for each of the two idle spells")
    parser.add_argument("--soak", type=int, default=600, metavar="SECONDS")
    options = parser.parse_args()
    make = _full_size if options.full else partial(_one_day, agents=options.agents, messages=options.messages)
    with tempfile.TemporaryDirectory() as name, make(Path(name)) as fleet, Webhook() as webhook:
        agents = list(fleet.agents.values())
        folders = [folder for folder in ("PinkyBot", "claude", "codex", "bb") if any(Path(name, folder).glob("*/*"))]
        sources = "".join(f'[[source]]\npath = "{folder}"\n' for folder in folders)
        (config := Path(name, "sweeper.toml")).write_text(_CONFIG.format(url=webhook.url, sources=sources))
        log = Path(name, "watch.log")
        with log.open("w") as output:
            watch = psutil.Popen([sys.executable, "-m", "sweeper", "watch", "--config", config], stdout=output)
        try:
            while "Watching" not in log.read_text():
                if watch.poll() is not None:
                    raise subprocess.CalledProcessError(watch.returncode, "sweeper watch")
                time.sleep(0.1)
            print(f"{len(agents)} agents in {', '.join(folders)}; {psutil.cpu_count()} cores")
            for polled in (False, True) if options.idle else ():
                _idle(fleet, watch, options.idle, polled=polled)
            if options.incidents:
                _latency(fleet, agents[0], webhook, options.incidents, options.gap)
            if options.soak >= 4:
                _soak(fleet, agents, watch, options.soak)
        finally:
            watch.terminate()
            watch.wait()


if __name__ == "__main__":
    main()
