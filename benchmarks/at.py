"""Runs sweeper's command line with its clock stopped at a time: `python -m benchmarks.at TIME sweep ...`.

Unlike `--now`, which is for copies, this takes the paths that a live sweep takes.
"""

import sys

from sweeper import times

if __name__ == "__main__":
    moment = times.parse_time(sys.argv.pop(1))
    times.system_clock = lambda: moment
    from sweeper.cli import main

    main()
