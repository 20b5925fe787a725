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
    from sweeper.sweep import pipeline

    seconds = defaultdict[str, float](float)

    def timed(part: str, work: Callable) -> Callable:
        def run(*arguments: object, **named: object) -> object:
            began = time.perf_counter()
            try:
                return work(*arguments, **named)
            finally:
                seconds[part] += time.perf_counter() - began

        return run

    pipeline.ingest = timed("Reading", pipeline.ingest)
    pipeline.load_facts = timed("Parsers' SQL", pipeline.load_facts)
    pipeline.link = timed("Linking", pipeline.link)
    pipeline.run_rules = timed("Rules", pipeline.run_rules)
    atexit.register(lambda: (Path.home() / PARTS_FILE).write_text(json.dumps(seconds)))


if __name__ == "__main__":
    moment = times.parse_time(sys.argv.pop(1))
    times.system_clock = lambda: moment
    from sweeper.cli import main

    if sys.argv[1] == "sweep":
        _time_parts()
    main()
