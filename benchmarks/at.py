"""Runs sweeper's command line with its clock stopped at a time: `python -m benchmarks.at TIME sweep ...`.

Unlike `--now`, which is for copies, this takes the paths that a live sweep takes. It leaves the time that each part
of a sweep took in ~/parts.json.
"""

import atexit
import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from sweeper.core import times

PARTS_FILE = "parts.json"


def _time_parts() -> None:
    from sweeper.sweep import pipeline as judge

    seconds = defaultdict[str, float](float)

    def timed(part: str, work: Callable) -> Callable:
        def run(*arguments: object, **named: object) -> object:
            began = time.perf_counter()
            try:
                return work(*arguments, **named)
            finally:
                seconds[part] += time.perf_counter() - began

        return run

    judge.ingest = timed("Reading", judge.ingest)
    judge.load_facts = timed("Parsers' SQL", judge.load_facts)
    judge.link = timed("Linking", judge.link)
    judge.run_rules = timed("Rules", judge.run_rules)
    atexit.register(lambda: (Path.home() / PARTS_FILE).write_text(json.dumps(seconds)))


if __name__ == "__main__":
    moment = times.parse_time(sys.argv.pop(1))
    times.system_clock = lambda: moment
    from sweeper.cli import main

    if sys.argv[1] == "sweep":
        _time_parts()
    main()
