"""Lists the fleet's processes. One that is killed writes nothing, so only its absence shows."""

import re
import time
from contextlib import suppress
from datetime import timedelta

import psutil

_FLEET = re.compile(r"claude|codex|pinky|agmsg|\bbb\b", re.IGNORECASE)
_WORDS = 3  # enough for `python -m package`, or `node script`
YOUNG = timedelta(minutes=1)  # hooks and polling scripts come and go, and mean nothing by it


def fleet_processes() -> frozenset[int]:
    """Lists the fleet's processes, going by their names.

    A wrong guess costs one needless sweep, or puts one off until max_skip.
    """
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            named = _FLEET.search(" ".join(process.cmdline()[:_WORDS]))
            if named and time.time() - process.create_time() > YOUNG.total_seconds():
                found.add(process.pid)
    return frozenset(found)
