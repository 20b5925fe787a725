"""What wakes a watch: a file event, SIGHUP, or a request to stop."""

import os
import queue
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_GRACE = 8.0  # seconds for a sweep to finish; Docker waits 10


class Bell:
    """Safe to ring from a signal handler, which a threading.Event is not."""

    def __init__(self) -> None:
        self._rings: queue.SimpleQueue[None] = queue.SimpleQueue()

    def ring(self) -> None:
        if self._rings.empty():
            self._rings.put(None)

    def wait(self, seconds: float | None = None) -> bool:
        with suppress(queue.Empty):
            self._rings.get(timeout=seconds)
            return True
        return False


class Requests:
    def __init__(self) -> None:
        self.bell = Bell()
        self.stop = self.reload = False


@contextmanager
def listening() -> Iterator[Requests]:
    """Turns signals into requests while the block runs.

    A sweep that is under way may finish, so that no send is left in doubt. Asking twice stops it at once.
    """
    requests, stopping, stopped = Requests(), Bell(), Bell()

    def handle(number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            requests.reload = True
        elif requests.stop:
            os._exit(0)
        else:
            requests.stop = True
            stopping.ring()
        requests.bell.ring()

    def enforce() -> None:
        stopping.wait()
        if not stopped.wait(_GRACE):
            os._exit(0)  # the state survives this at any point

    threading.Thread(target=enforce, daemon=True).start()
    previous = {number: signal.signal(number, handle) for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)}
    try:
        yield requests
    finally:
        stopped.ring()
        stopping.ring()
        for number, handler in previous.items():
            signal.signal(number, handler)
