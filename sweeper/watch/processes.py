"""The fleet's processes. One that is killed writes nothing, so only its absence shows."""

import os
import re

import psutil

_FLEET = re.compile(r"claude|codex|pinky|agmsg|\bbb\b", re.IGNORECASE)
_WORDS = 3  # enough for `python -m package`, or `node script`


def fleet_processes() -> frozenset[int]:
    """It goes by their names. A wrong guess costs one needless sweep, or puts one off until max_skip."""
    return frozenset(
        process.pid
        for process in psutil.process_iter(["cmdline"])
        if process.pid != os.getpid() and _FLEET.search(" ".join((process.info["cmdline"] or ())[:_WORDS]))
    )
