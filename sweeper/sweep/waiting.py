"""`--wait`: sweeps again for as long as something is pending, and sleeps in between with the state's lock free."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from sweeper.alerts.self_alert import within_time
from sweeper.config import Config
from sweeper.core.clis import cli_named
from sweeper.core.result import Progress, SweepResult
from sweeper.core.time_limit import time_limit
from sweeper.recovery.pending import Pending
from sweeper.recovery.sender import has_stirred
from sweeper.sources.parsing.catalog import load_parsers
from sweeper.store.lock import BusyError
from sweeper.sweep.run import sweep_round
from sweeper.sweep.timing import Timing
from sweeper.sweep.watch.survey import Survey, take_survey

_NAP = timedelta(seconds=10)
_LONGEST_REST = timedelta(minutes=10)  # a CLI that is killed in its turn changes no file
# Rounds that send nothing may take this long, and beyond that this share of the time.
_BURST, _SHARE = timedelta(seconds=20), 0.05


class WaitingSweep:
    """A sweep that waits for its sends, in rounds.

    Each round is a whole sweep, with its reports and alerts, under the config as it then stands.
    """

    def __init__(
        self,
        load: Callable[[], Config],
        *,
        act: bool,
        timing: Timing,
        progress: Progress | None = None,
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        self._load, self._timing, self._config = load, timing, load()
        self._sweep = partial(sweep_round, act=act, clock=timing.clock, progress=progress, environment=environment)
        self._parsers = load_parsers(self._config.parsers_path)
        self._started_at, self._slept, self._wasted = timing.clock(), timedelta(), timedelta()
        self._pending, self._sends = Pending(), 0

    def rounds(self, wait: timedelta) -> Iterator[SweepResult]:
        """Yields each round's result as soon as it is known."""
        survey = self._survey()  # before the reading, so that what is written meanwhile shows in the next one
        yield self._round()
        took = timedelta()  # not the first round's time, which may have gone on a long first read
        while self._rest(survey, until=wait - took):
            began, sends = self._elapsed(), self._sends
            self._config = self._load()
            with suppress(BusyError):  # another sweep is at work, and what is pending here stays so
                fresh = self._survey()
                yield self._round()
                survey = fresh
            took = self._elapsed() - began
            if self._sends == sends:
                self._wasted += took

    def _round(self) -> SweepResult:
        work = partial(self._sweep, self._config, sends_made=self._sends)
        done = within_time(work, self._config)
        self._pending, self._sends = done.pending, self._sends + done.sends
        return done.result

    def _rest(self, survey: Survey, until: timedelta) -> bool:
        """Sleeps until another round is called for. False if there is to be none."""
        pending, began = self._pending, self._elapsed()
        due = began + self._time_to(pending.due_at) if pending.due_at else timedelta.max
        if began >= until or not (pending.agents or due <= until):
            return False
        due = min(due, began + _LONGEST_REST) if pending.agents else due
        while (left := until - self._elapsed()) > timedelta():
            self._slept += (nap := min(left, _NAP))
            self._timing.sleep(nap.total_seconds())
            affordable = self._wasted <= _BURST + self._elapsed() * _SHARE
            if affordable and (self._elapsed() >= due or self._has_news(survey)):
                break
        return self._elapsed() <= until + _NAP  # later than that, the machine was asleep, and the next sweep is due

    def _has_news(self, survey: Survey) -> bool:
        """Tells whether there is news of an agent that is waited on.

        One with no transcript, such as a bb thread, may show in any source.
        """
        agents = self._pending.agents
        with time_limit(self._config.time_limit):
            if any(map(has_stirred, agents)):
                return True
        return not all(agent.transcript and cli_named(agent.cli) for agent in agents) and survey.has_news(
            self._survey()
        )

    def _survey(self) -> Survey:
        with time_limit(self._config.time_limit):
            return take_survey(self._config, self._parsers)

    def _time_to(self, moment: datetime) -> timedelta:
        return moment - self._timing.clock()

    def _elapsed(self) -> timedelta:
        """Returns how long it has waited. A clock that is put back must not stretch the wait."""
        return max(-self._time_to(self._started_at), self._slept)
