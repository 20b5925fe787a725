"""Takes one generated fleet through its sweeps, and checks each verdict."""

import json
import shutil
import sys
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from benchmarks.at import PARTS_FILE
from benchmarks.busy_bb import BusyBb
from benchmarks.busy_fleet import PLANTED, BusyFleet
from benchmarks.measuring import Commits, Run, committing, measure, median, warm

_END = datetime(2026, 8, 24, tzinfo=UTC)
_HOUR = timedelta(hours=1)
_WANTED = "delivery confirmed for schedule 'hourly-check' (#1) "
_QUERY = "SELECT agent, fate, count(*) FROM messages GROUP BY ALL"


def bytes_in(*folders: Path) -> int:
    return sum(path.stat().st_size for folder in folders for path in folder.rglob("*") if path.is_file())


class Trial:
    def __init__(self, folder: Path, agents: int, hours: int, rounds: int) -> None:
        print(f"Generating {agents} agents and {hours} hours", file=sys.stderr)
        self.agents, self.hours, self._rounds, self._folder, self._now = agents, hours, rounds, folder, _END
        self._pinky = BusyFleet(folder, agents, hours * _HOUR, _END)
        self._pinky.run(_END)
        self._bb = BusyBb(folder, agents, hours * _HOUR, _END)
        fleet = self._pinky.fleet
        self._homes, self._state = [fleet.claude_home, fleet.codex_home], folder / "state"
        self._sources = [fleet.root, *self._homes, self._bb.bb.root]
        self._transcripts = sorted(path for home in self._homes for path in home.rglob("*.jsonl"))
        self.contents = (
            f"a {fleet.log.path.stat().st_size / 1e6:,.0f} MB log, {bytes_in(*self._homes) / 1e6:,.0f} MB of"
            f" transcripts in {len(self._transcripts):,} files, and {self._bb.events():,} bb events"
        )
        self.runs: dict[str, Run] = {}
        self.commits: dict[str, Commits] = {}
        self.state_share = 0.0

    def close(self) -> None:
        self._pinky.fleet.close()
        self._bb.bb.close()
        shutil.rmtree(self._folder)

    def beside_the_peers(self) -> None:
        """They take turns, so that a slow minute of the machine's is shared."""
        fleet, state = self._pinky.fleet, self._folder / "first-state"

        def first_sweep(sources: Sequence[Path]) -> Run:
            shutil.rmtree(state, ignore_errors=True)
            return self._sweep(sources, state)

        self._take_turns(
            [fleet.log.path, *fleet.root.glob("data/*.db")],
            log=lambda: first_sweep([fleet.root]),
            **self._peer("lnav", "-n", "-c", f":filter-in {_WANTED.split('(')[0]}", fleet.log.path),
            **self._peer("rg", "-c", "-F", _WANTED, fleet.log.path),
        )
        self._take_turns(
            self._transcripts,
            transcripts=lambda: first_sweep(self._homes),
            **self._peer("jq", "-c", "select(.isApiErrorMessage)", *self._transcripts),
        )

    def day_to_day(self) -> None:
        store = self._pinky.fleet.store
        databases = [store.agents.path, store.comms.path, self._bb.bb.store.db.path]
        with committing(databases) as self.commits["without"]:
            time.sleep(3)
        with committing(databases) as self.commits["with"]:
            self._time("first", self._sweep)
        self.state_share = bytes_in(self._state) / bytes_in(*self._sources)
        self._take_turns((), **{"import": self._import, "nothing new": self._sweep})
        if any(source["rows_stored"] or source["bytes_read"] for source in self.result("nothing new")["sources"]):
            sys.exit("a sweep with nothing new parsed something")
        self._now += _HOUR
        self._pinky.run(self._now)
        self._bb.run(self._now)
        shutil.copytree(self._state, self._folder / "before")
        self._time("new hour", self._sweep_again, self._rounds)

    def into_trouble(self) -> None:
        self._now += _HOUR
        self._pinky.plant(by=self._now)
        self._pinky.run(self._now)
        planted = {*PLANTED, self._bb.run_into_trouble(self._now)}
        self._time("troubled hour", lambda: self._sweep(expected=planted))

    def investigate(self) -> None:
        trace = partial(self._sweeper, "trace", "review pull request 304", "--state", self._state)
        query = partial(self._sweeper, "query", _QUERY, "--state", self._state)
        self._take_turns((), trace=trace, query=query, **{"import again": self._import})
        self._time("fresh trace", partial(trace, "--fresh"))
        for name in ("trace", "fresh trace"):
            if [story["verdict"]["outcome"] for story in self.result(name)["stories"]][:1] != ["lost"]:
                sys.exit(f"{name} did not find the message that was lost")

    def result(self, name: str) -> dict:
        return json.loads(self.runs[name].output)

    def _time(self, name: str, run: Callable[[], Run], rounds: int = 1) -> None:
        self._note(name, [run() for _ in range(rounds)])

    def _take_turns(self, files: Sequence[Path], **rivals: Callable[[], Run]) -> None:
        runs: dict[str, list[Run]] = {name: [] for name in rivals}
        for name, run in [*rivals.items()] * self._rounds:
            warm(files)
            runs[name].append(run())
        for name, made in runs.items():
            self._note(name, made)

    def _note(self, name: str, runs: Sequence[Run]) -> None:
        self.runs[name] = done = median(runs)
        each = ", ".join(f"{run.wall:.2f}" for run in runs)
        print(
            f"  {name:14}{done.wall:7.2f} s{done.cpu:8.2f} s of CPU{done.megabytes:6.0f} MB  ({each})", file=sys.stderr
        )

    def _peer(self, program: str, *arguments: str | Path) -> dict[str, Callable[[], Run]]:
        return {program: partial(measure, [program, *arguments], self._folder)} if shutil.which(program) else {}

    def _import(self) -> Run:
        return measure([sys.executable, "-c", "import duckdb, polars"], self._folder)

    def _sweeper(self, *arguments: str | Path) -> Run:
        moment = (self._now + timedelta(seconds=1)).isoformat()
        return measure([sys.executable, "-m", "benchmarks.at", moment, *arguments, "--json"], self._folder)

    def _sweep(self, sources: Sequence[Path] = (), state: Path | None = None, expected: Collection = ()) -> Run:
        run = self._sweeper("sweep", *(sources or self._sources), "--state", state or self._state)
        found = [(i["rule"], i["agent"]) for i in json.loads(run.output)["incidents"] if i["severity"] != "info"]
        if sorted(found) != sorted(expected):
            sys.exit(f"the sweep found {sorted(found)}, where {sorted(expected)} were planted")
        return replace(run, parts=json.loads((self._folder / PARTS_FILE).read_text()))

    def _sweep_again(self) -> Run:
        shutil.rmtree(self._state)
        shutil.copytree(self._folder / "before", self._state)
        return self._sweep()
