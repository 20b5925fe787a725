"""Ends a sweep that hangs, so that it cannot block the next one for ever. The state survives a kill at any point."""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from sweeper.core.result import ExitStatus
from sweeper.core.times import show_duration

_GRACE = 10  # seconds
_LAST_WORDS = 30  # seconds
_LONGEST_ALARM = 2**31 - 1


@contextmanager
def time_limit(limit: timedelta, on_expiry: Callable[[], None] | None = None) -> Iterator[None]:
    """Ends the whole process, since a call that is stuck in a library or on a dead mount cannot be interrupted."""
    timer = threading.Timer(limit.total_seconds(), _give_up, [limit, on_expiry])
    timer.daemon = True
    timer.start()
    # The timer needs the interpreter, which the stuck call may be holding. This signal's default action does not.
    signal.alarm(min(math.ceil(limit.total_seconds()) + _GRACE, _LONGEST_ALARM))
    try:
        yield
    finally:
        signal.alarm(0)
        timer.cancel()


def _give_up(limit: timedelta, on_expiry: Callable[[], None] | None) -> None:
    message = (
        f"error: the sweep was still running after {show_duration(limit)}, and was ended; the next goes on from "
        "what it had read. Look for a stuck disk or mount, or raise time_limit\n"
    )
    try:
        os.write(2, message.encode())
        if on_expiry:  # it may hang on the same mount
            signal.alarm(_LAST_WORDS + _GRACE)
            last_words = threading.Thread(target=on_expiry, daemon=True)
            last_words.start()
            last_words.join(_LAST_WORDS)
    finally:
        os._exit(ExitStatus.INCOMPLETE)
