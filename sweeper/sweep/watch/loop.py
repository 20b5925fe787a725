"""The watch itself: waits for a file event, a pass or a signal, and outlives whatever goes wrong in one of them."""

import time
import traceback
from collections.abc import Callable
from functools import partial

import schedule
from rich.console import Console

from sweeper.alerts.delivery_worker import DeliveryWorker
from sweeper.alerts.self_alert import alert_of_hang, at_a_terminal, with_self_alert
from sweeper.config import Config
from sweeper.core.errors import SweeperError, first_line
from sweeper.core.result import SweepResult
from sweeper.core.time_limit import time_limit
from sweeper.core.times import show_duration
from sweeper.reporting.changes import tell_changes
from sweeper.reporting.progress import reading_progress
from sweeper.reporting.quantities import count
from sweeper.reporting.screen import Screen
from sweeper.reporting.terminal import print_problem, print_sweep
from sweeper.store.lock import BusyError
from sweeper.sweep.watch.events import FileEvents
from sweeper.sweep.watch.pacing import Budget
from sweeper.sweep.watch.signals import Requests
from sweeper.sweep.watch.watcher import Watcher

_TICK = 1.0  # seconds; alerts that are due go out this often
_SETTLE = 0.05  # seconds; a line in the log comes with a row in a database and another in a transcript


class Watch:
    def __init__(self, load: Callable[[], Config], act: bool, requests: Requests, out: Console, err: Console) -> None:
        self._load, self._act, self._requests, self._out, self._err = load, act, requests, out, err
        self._watcher = Watcher(load(), act)
        self._events, self._worker = FileEvents(requests.bell.ring), DeliveryWorker()
        self._budget, self._passes = Budget(time.monotonic()), schedule.Scheduler()
        self._said: dict[str, str | None] = {}

    def run(self) -> None:
        try:
            self._begin()
            while not self._requests.stop:
                self._step()
        finally:
            self._events.close()
            self._worker.close()
        self._say("Stopped.")

    def _begin(self) -> None:
        """Starts the watch. A state that cannot be used is an error now, while a person is there to see it."""
        self._follow()
        config = self._watcher.config
        try:
            with time_limit(config.time_limit, partial(alert_of_hang, config)), reading_progress(self._err) as progress:
                work = partial(self._watcher.on_pass, progress)
                result = with_self_alert(work, config, attended=at_a_terminal())
        except BusyError as error:
            result = None
            self._complain("sweep", str(error))
        if result:
            print_sweep(result, self._out)
            self._out.line()
            tell_changes(result, Console(quiet=True), watch=True)
            self._worker.poke(config, swept=True)
        self._keep_time()
        self._say(f"Watching {self._scope()}.")

    def _step(self) -> None:
        requests, watch = self._requests, self._watcher.config.watch
        if requests.reload:
            requests.reload = False
            self._reload()
        elif rest := self._budget.rest(time.monotonic(), watch.max_load):
            time.sleep(min(rest, _TICK))
        else:
            keep_to_interval(self._passes, watch.interval.total_seconds())
            self._passes.run_pending()
            survey = self._watcher.survey
            if any(map(survey.may_matter, {*self._events.take(), *survey.stirred()})) and not requests.stop:
                self._attempt(self._watcher.on_files)
            if requests.bell.wait(_TICK):
                time.sleep(_SETTLE)
        self._worker.poke(self._watcher.config)
        for problem in self._worker.problems():
            self._complain("alerts", problem)

    def _keep_time(self) -> None:
        self._passes.clear()
        self._passes.every(round(self._watcher.config.watch.interval.total_seconds())).seconds.do(self._pass)

    def _pass(self) -> None:
        self._attempt(self._watcher.on_pass)
        self._follow()

    def _follow(self) -> None:
        self._complain("events", self._events.follow(self._watcher.survey))

    def _attempt(self, work: Callable[[], SweepResult | None]) -> None:
        config, began = self._watcher.config, time.monotonic()
        try:
            with time_limit(config.time_limit, partial(alert_of_hang, config)):
                result = with_self_alert(work, config, attended=False)
        except SweeperError as error:
            self._complain("sweep", f"{error}. The watch goes on")
        except Exception as error:  # the next sweep may not meet it, and nobody else is watching
            if self._complain("sweep", f"a sweep failed ({first_line(error)}); report this. The watch goes on"):
                traceback.print_exc()
        else:
            if result:
                self._worker.poke(config, swept=True)
                tell_changes(result, self._out, watch=True)
                if self._said.pop("sweep", None):
                    self._say("Sweeps work again.")
        self._budget.spend(began, time.monotonic(), config.watch.max_load)

    def _reload(self) -> None:
        try:
            self._watcher = Watcher(self._load(), self._act)
        except SweeperError as error:
            print_problem(f"{error} (the watch goes on with the config that it had)", self._err)
            return
        self._keep_time()
        self._pass()
        self._say(f"Reloaded the config. Watching {self._scope()}.")

    def _scope(self) -> str:
        config = self._watcher.config
        acts = "re-sending proven loss" if self._act or config.recovery.enabled else "sending nothing without --act"
        return (
            f"{count(len(config.source), 'source')}, with a pass every {show_duration(config.watch.interval)}, {acts}"
        )

    def _complain(self, topic: str, problem: str | None) -> bool:
        """Prints a problem once, and not at every pass. Returns whether it was new."""
        new = problem != self._said.get(topic)
        self._said[topic] = problem
        if new and problem:
            print_problem(problem, self._err)
        return new

    def _say(self, text: str) -> None:
        screen = Screen(self._out)
        screen.whole("", text)
        screen.show()


def keep_to_interval(passes: schedule.Scheduler, interval: float) -> None:
    """Runs a pass at once if the next is more than an interval away.

    schedule goes by the local clock. When that is put back, as summer time ends, it would wait to catch up.
    """
    if (passes.idle_seconds or 0) > interval + _TICK:
        passes.run_all()
