"""Times sweeper on a generated fleet and on one with a tenth of its history. benchmarks/README.md has the method.

It fails if a sweep finds anything but what was planted. A missed target only shows in the table.
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks import equal_texts
from benchmarks.busy_fleet import AGENTS, HOURS
from benchmarks.tables import markdown
from benchmarks.trial import Trial


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="the share of the 50 agents; 1 needs 8 GB of disk")
    parser.add_argument("--rounds", type=int, default=3, help="how often most runs are made, for its median")
    parser.add_argument("--peers", action="store_true", help="time only the first sweeps beside lnav, rg and jq")
    options = parser.parse_args()
    agents = max(5, round(AGENTS * options.scale))  # every fifth runs Codex
    with tempfile.TemporaryDirectory(prefix="sweeper-bench-") as scratch:
        if options.peers:
            with closing(Trial(Path(scratch, "full"), agents, HOURS, options.rounds)) as full:
                full.beside_the_peers()
            return
        with closing(Trial(Path(scratch, "tenth"), agents, round(HOURS / 10), options.rounds)) as tenth:
            tenth.up_to_date()
            tenth.into_trouble(with_old_work=False)
        with closing(Trial(Path(scratch, "full"), agents, HOURS, options.rounds)) as full:
            full.beside_the_peers()
            full.day_to_day()
            full.into_trouble(with_old_work=True)
            full.investigate()
    print(markdown(full, tenth), end="\n\n", flush=True)
    print(equal_texts.table(options.scale))


if __name__ == "__main__":
    main()
