"""Ends a read at a chosen step. Run as a program, it does so by SIGKILL: `crashing.py FOLDER STEP`."""

import os
import signal
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

from sweeper.sources.readers import gathering
from sweeper.store import evidence, upkeep
from tests.sources.readers.harness import LOG, Watch

# Between two of these nothing reaches the disk, so they are all the points at which a kill can differ.
_STEPS = {"execute", "write", "fsync", "unlink", "__exit__"}


class Killed(BaseException):
    pass


@contextmanager
def small_batches():
    """So that small files are committed in many steps, and merged often."""
    with ExitStack() as stack:
        stack.enter_context(patch.object(gathering, "_BATCH_ROWS", 3))
        stack.enter_context(patch.object(evidence, "SEGMENT_WEIGHT", 1))
        stack.enter_context(patch.object(upkeep, "MERGE_AT", 3))
        yield


def read_until(watch, step, kill=None):
    """Whether it was killed before it had finished."""
    left = step

    def count(frame, event, function):
        nonlocal left
        if event == "c_call" and function.__name__ in _STEPS and frame.f_globals["__name__"] in _WRITERS:
            left -= 1
            if left < 0:
                if kill:
                    kill()
                raise Killed

    with suppress(Killed):
        sys.setprofile(count)
        try:
            watch.read()
        finally:
            sys.setprofile(None)
    return left < 0


_WRITERS = {evidence.__name__, upkeep.__name__, "pathlib"}

if __name__ == "__main__":
    with small_batches():
        read_until(Watch(Path(sys.argv[1]), LOG), int(sys.argv[2]), lambda: os.kill(os.getpid(), signal.SIGKILL))
