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
from benchmarks.busy_bb import BusyBb, abandoned_bb
from benchmarks.busy_fleet import PLANTED, BusyFleet
from benchmarks.measuring import Commits, Run, committing, measure, median, warm

_END = datetime(2026, 8, 24, tzinfo=UTC)
_HOUR = timedelta(hours=1)
_WANTED = "delivery confirmed for schedule 'hourly-check' (#1) "
_QUERY = "SELECT agent, fate, count(*) FROM messages GROUP BY ALL"
_NEARLY_A_WEEK = timedelta(days=6, hours=20)  # within the default `lookback`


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
        self.imports: dict[str, Run] = {}  # for a run, the import that took turns with it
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

    def up_to_date(self) -> None:
        """Takes the steps of `day_to_day` that the troubled hour depends on, untimed."""
        self._sweep()
        self._pass_an_hour()
        self._sweep()

    def day_to_day(self) -> None:
        store = self._pinky.fleet.store
        databases = [store.agents.path, store.comms.path, self._bb.bb.store.db.path]
        with committing(databases) as self.commits["without"]:
            time.sleep(3)
        with committing(databases) as self.commits["with"]:
            self._time("first", self._sweep)
        self.state_share = bytes_in(self._state) / bytes_in(*self._sources)
        self._sweep()  # the writer went on during the first
        self._beside_the_import("nothing new", self._sweep)
        if any(source["rows_stored"] or source["bytes_read"] for source in self.result("nothing new")["sources"]):
            sys.exit("a sweep with nothing new parsed something")
        self._pass_an_hour()
        self._beside_the_import("calm hour", self._repeatable_sweep(self._sources, self._state))

    def into_trouble(self, *, with_old_work: bool) -> None:
        """The old work is in one more source, swept into a copy of the state."""
        if with_old_work:
            old, incident = abandoned_bb(self._folder / "abandoned", self._now - _NEARLY_A_WEEK)
            sources, state = [*self._sources, old], shutil.copytree(self._state, self._folder / "old-work-state")
            self._sweep(sources, state, expected=[incident])
        self._now += _HOUR
        self._pinky.plant(by=self._now)
        self._pinky.run(self._now)
        planted = [*PLANTED, self._bb.run_into_trouble(self._now)]
        if with_old_work:
            self._beside_the_import("old work", self._repeatable_sweep(sources, state, [*planted, incident]), rounds=1)
        self._beside_the_import("troubled hour", self._repeatable_sweep(self._sources, self._state, planted))

    def investigate(self) -> None:
        trace = partial(self._sweeper, "trace", "review pull request 304", "--state", self._state, "--json")
        self._beside_the_import("trace", trace)
        incident = self.result("troubled hour")["incidents"][0]["id"]
        others = {
            "query": [_QUERY],
            "timeline": ["quill"],
            "show": [incident],
            "report": ["--out", self._folder / "report"],
            "status": [],
            "incidents": [],
            "owed": ["quill"],
        }
        for command, arguments in others.items():
            self._time(command, partial(self._sweeper, command, *arguments, "--state", self._state))
        self._now += timedelta(minutes=1)
        self._pinky.run(self._now)
        self._beside_the_import("current trace", trace)  # it stores nothing, so each run finds the same minute new
        self._time("fresh trace", partial(trace, "--fresh"))
        for name in ("trace", "current trace", "fresh trace"):
            if [story["verdict"]["outcome"] for story in self.result(name)["stories"]][:1] != ["lost"]:
                sys.exit(f"{name} did not find the message that was lost")

    def result(self, name: str) -> dict:
        return json.loads(self.runs[name].output)

    def _pass_an_hour(self) -> None:
        self._now += _HOUR
        self._pinky.run(self._now)
        self._bb.run(self._now)

    def _time(self, name: str, run: Callable[[], Run]) -> None:
        self._note(name, [run()])

    def _beside_the_import(self, name: str, run: Callable[[], Run], rounds: int | None = None) -> None:
        pairs = [(self._import(), run()) for _ in range(rounds or self._rounds)]
        self.imports[name] = median([imported for imported, _ in pairs])
        self._note(name, [made for _, made in pairs])

    def _take_turns(self, files: Sequence[Path], **rivals: Callable[[], Run]) -> None:
        runs: dict[str, list[Run]] = {name: [] for name in rivals}
        for name, run in [*rivals.items()] * max(1, self._rounds - 1):  # these are the longest runs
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
        return measure([sys.executable, "-m", "benchmarks.at", moment, *arguments], self._folder)

    def _sweep(self, sources: Sequence[Path] = (), state: Path | None = None, expected: Collection = ()) -> Run:
        run = self._sweeper("sweep", *(sources or self._sources), "--state", state or self._state, "--json")
        found = [(i["rule"], i["agent"]) for i in json.loads(run.output)["incidents"] if i["severity"] != "info"]
        if sorted(found) != sorted(expected):
            sys.exit(f"the sweep found {sorted(found)}, where {sorted(expected)} were planted")
        return replace(run, parts=json.loads((self._folder / PARTS_FILE).read_text()))

    def _repeatable_sweep(self, sources: Sequence[Path], state: Path, expected: Collection = ()) -> Callable[[], Run]:
        """Each call sweeps from the state as it is now."""
        before = self._folder / "before"
        shutil.rmtree(before, ignore_errors=True)
        shutil.copytree(state, before)

        def sweep() -> Run:
            shutil.rmtree(state)
            shutil.copytree(before, state)
            return self._sweep(sources, state, expected)

        return sweep
