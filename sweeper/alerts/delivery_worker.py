"""Runs each channel's delivery in a thread of its own, so that one that hangs delays no other, and no sweep."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import partial
from importlib import import_module
from urllib.parse import quote

import filelock

from sweeper.alerts.delivery import LONGEST_PAUSE, PATIENCE, Delivery, Surroundings
from sweeper.alerts.ping import ping, ping_due
from sweeper.config import Config
from sweeper.config.alerts import AlertConfig, named_alerts
from sweeper.core.errors import SweeperError, first_line
from sweeper.core.times import Clock, system_clock
from sweeper.store.outbox import Outbox
from sweeper.store.state import State, edit_state

Job = Callable[[State], datetime | None]  # returns when it is next due

_PING = "the ping"  # no channel has a space in its name
_LONGEST_ROUND = PATIENCE.total_seconds() + 15  # for a last try to end
_LOCK_PATIENCE = 5.0
_AFTER_FAULT = timedelta(minutes=1)


class DeliveryWorker:
    """Delivers each channel's outbox in the background. One thread at a time may call its methods."""

    def __init__(
        self,
        clock: Clock = system_clock,
        environment: Mapping[str, str] = os.environ,
        sleep: Callable[[float], None] = time.sleep,
        lingers: bool = True,
    ) -> None:
        self._around, self._lingers = Surroundings(clock, environment, sleep), lingers
        self._threads: dict[str, threading.Thread] = {}
        self._wanted: set[str] = set()
        self._due: dict[str, datetime | None] = {}
        self._faults: list[str] = []

    def poke(self, config: Config, swept: bool = False) -> None:
        """Starts whatever is due, and returns at once. It reads the ledger only when `swept` says there may be news."""
        jobs: dict[str, Job] = {n: partial(self._deliver, config, n, a) for n, a in named_alerts(config.alert).items()}
        if config.monitoring.pings and self._lingers:
            jobs[_PING] = partial(self._ping, config)
        if swept and jobs:
            self._find_due(config, list(jobs))
        now = self._around.clock()
        for name, job in jobs.items():
            if name in self._threads and self._threads[name].is_alive():
                continue
            if name in self._wanted or ((due := self._due.get(name)) and not now < due <= now + LONGEST_PAUSE):
                for library in ("httpx", "jinja2"):  # two threads that import one at once can each see half of it
                    import_module(library)
                self._wanted.discard(name)
                self._threads[name] = threading.Thread(target=self._run, args=(config, name, job), daemon=True)
                self._threads[name].start()

    def problems(self) -> list[str]:
        """Returns its own faults since the last call. A channel's are in the ledger, for a sweep to report."""
        return [self._faults.pop(0) for _ in range(len(self._faults))]

    def close(self, patience: float = 2.0) -> None:
        """Stops, waiting at most `patience`. What is still on its way then stays in the outbox."""
        deadline = time.monotonic() + patience
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))

    def _find_due(self, config: Config, names: list[str]) -> None:
        now = self._around.clock()
        try:
            with edit_state(config.state_path) as state:
                self._wanted |= {name for name in names if name != _PING and Outbox(state, name).backlog().depth}
                if _PING in names and (due := ping_due(state, now)) and due <= now:
                    self._wanted.add(_PING)
                elif _PING in names:
                    self._due[_PING] = due
        except SweeperError as error:
            self._faults.append(str(error))

    def _run(self, config: Config, name: str, job: Job) -> None:
        try:
            with edit_state(config.state_path) as state:
                self._due[name] = job(state)
        except Exception as error:  # nothing else would hear of it, in a thread
            self._faults.append(f"alert {name}: could not be delivered ({first_line(error)}); its alerts are kept")
            self._due[name] = self._around.clock() + _AFTER_FAULT

    def _deliver(self, config: Config, name: str, alert: AlertConfig, state: State) -> datetime | None:
        # A sweep, a watch and `sweeper ack` may all be here at once.
        lock = filelock.FileLock(state.folder / f"alert-{quote(name, safe='')}.lock", timeout=_LOCK_PATIENCE)
        try:
            with lock:
                return Delivery(alert, Outbox(state, name), config, self._around, self._lingers).run()
        except filelock.Timeout:
            return self._around.clock()

    def _ping(self, config: Config, state: State) -> datetime | None:
        now = self._around.clock()
        if (due := ping_due(state, now)) and due <= now:
            ping(state, config.monitoring, self._around)
        return ping_due(state, now)


def deliver_now(config: Config, around: Surroundings, patience: float = _LONGEST_ROUND) -> list[str]:
    """Runs one round of every channel, for a command that is about to end.

    Returns the faults that are not a channel's.
    """
    worker = DeliveryWorker(around.clock, around.environment, around.sleep, lingers=False)
    worker.poke(config, swept=True)
    worker.close(patience)
    return worker.problems()
