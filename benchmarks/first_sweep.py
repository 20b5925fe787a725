"""Times a first and a second sweep of a large api.log, beside lnav and ripgrep. docs/performance.md has the method.

Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.busy_fleet import PLANTED, BusyFleet, generate

MEMORY_TARGET = 400  # MB
FIRST, SECOND, LNAV, RIPGREP = "sweeper, first", "sweeper, second", "lnav -n", "rg -c -F"
_WANTED = "FIRED BUT UNDELIVERED"


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    megabytes: float
    output: str


def measure(command: Sequence[str | Path], home: Path) -> Run:
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}
    began = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        output = process.stdout.read().decode() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    wall = time.perf_counter() - began
    if process.returncode not in (0, 1) or not output:
        sys.exit(f"{command[0]} exited with {process.returncode}: {output[:500]}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6, output)


def one_round(fleet: BusyFleet, home: Path, *, transcripts: bool) -> Iterator[tuple[str, Run]]:
    """Every tool runs once in each round, so that a change in the machine's load falls on all of them."""
    paths = [fleet.root, fleet.transcripts] if transcripts else [fleet.root]
    sweep: list[str | Path] = [sys.executable, "-m", "sweeper", "sweep", *paths, "--json"]
    sweep += ["--state", home / "state", "--now", fleet.end.isoformat()]
    for name in (FIRST, SECOND):
        run = measure(sweep, home)
        found = [(i["rule"], i["agent"]) for i in json.loads(run.output)["incidents"] if i["severity"] != "info"]
        if found != [PLANTED]:
            sys.exit(f"the sweep found {found}, and not just the planted {PLANTED}")
        yield name, run
    if shutil.which("lnav"):
        yield LNAV, measure(["lnav", "-n", "-c", f":filter-in {_WANTED}", fleet.log], home)
    if shutil.which("rg"):
        yield RIPGREP, measure(["rg", "-c", "-F", _WANTED, fleet.log], home)


def report(runs: dict[str, list[Run]]) -> bool:
    """Prints the medians, and says whether the targets are met."""
    wall = {name: statistics.median(run.wall for run in own) for name, own in runs.items()}
    print(f"{'':16}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}{'wall / first sweep':>20}")
    for name, own in runs.items():
        cpu, peak = statistics.median(run.cpu for run in own), max(run.megabytes for run in own)
        print(f"{name:16}{wall[name]:8.2f}{cpu:8.2f}{peak:9.0f}{wall[name] / wall[FIRST]:20.2f}")
    for name in sorted({LNAV, RIPGREP} - set(runs)):
        print(f"{name:16}skipped: it is not installed")
    reread = [source for run in runs[SECOND] for source in json.loads(run.output)["sources"]]
    targets = {
        f"the first sweep stays under {MEMORY_TARGET} MB": all(run.megabytes < MEMORY_TARGET for run in runs[FIRST]),
        "the second parses nothing": not any(source["bytes_read"] or source["rows_stored"] for source in reread),
    }
    if LNAV in runs:
        targets["the first sweep beats lnav"] = wall[FIRST] < wall[LNAV]
    for target, met in targets.items():
        print(f"{'met' if met else 'MISSED':8}{target}")
    return all(targets.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500, help="the size of the log")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--transcripts", action="store_true", help="sweep the agents' transcripts too")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="generate the fleet here, or use the one that is")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="sweeper-bench-") as scratch:
        print("Generating the fleet", file=sys.stderr)
        fleet = generate((options.keep or Path(scratch)).absolute(), options.megabytes)
        with fleet.log.open("rb") as log:  # this also warms the page cache
            lines = sum(block.count(b"\n") for block in iter(lambda: log.read(1 << 20), b""))
        print(f"api.log: {fleet.log.stat().st_size / 1e6:.0f} MB, {lines:,} lines; median of {options.rounds}")
        runs: dict[str, list[Run]] = {}
        for _ in range(options.rounds):
            for name, run in one_round(fleet, Path(tempfile.mkdtemp(dir=scratch)), transcripts=options.transcripts):
                runs.setdefault(name, []).append(run)
    sys.exit(0 if report(runs) else 1)


if __name__ == "__main__":
    main()
