"""Lists the fleet's processes. One that is killed writes nothing, so only its absence shows."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import psutil

if TYPE_CHECKING:
    from sweeper.sources.parsing.catalog import Parser

Started = tuple[int, float]  # a pid, and when its process began
_WORDS = 3  # enough for `python -m package`, or `node script`


def fleet_processes(parsers: Iterable["Parser"]) -> frozenset[Started]:
    """Lists the processes that a parser names.

    A wrong guess costs a needless sweep, or puts one off by `full_look_every`.
    """
    names = [re.compile(pattern, re.IGNORECASE) for parser in parsers for pattern in parser.spec.processes]
    found = set()
    for pid in set(psutil.pids()) - {os.getpid()}:  # process_iter keeps starts that a change of the clock has moved
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            words = " ".join(process.cmdline()[:_WORDS])
            if any(name.search(words) for name in names):
                found.add((pid, process.create_time()))
    return frozenset(found)


def any_has_ended(processes: Iterable[Started]) -> bool:
    try:
        found = [(psutil.Process(pid), began) for pid, began in processes]
        return any(one.create_time() != began or one.status() == psutil.STATUS_ZOMBIE for one, began in found)
    except psutil.Error:
        return True
