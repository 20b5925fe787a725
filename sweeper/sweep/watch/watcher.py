"""Decides what each pass and each file event calls for: nothing, reading what is new, or a whole sweep."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from sweeper.config import Config
from sweeper.core.errors import StateError
from sweeper.core.incidents import Action, SendStatus
from sweeper.core.result import Progress, SourceReport, SweepResult
from sweeper.core.send_statuses import UNCONFIRMED
from sweeper.core.times import Clock, is_within, system_clock
from sweeper.detect.rules import load_rules
from sweeper.detect.settings import check_settings
from sweeper.live.fleet_processes import fleet_processes
from sweeper.sources.parsing.catalog import load_parsers
from sweeper.store.evidence import segment_names
from sweeper.store.state import read_state
from sweeper.store.verdict import SweepVerdict
from sweeper.sweep.run import read_new, sweep
from sweeper.sweep.standing import current_verdict, settings_of
from sweeper.sweep.watch.pacing import is_time_to_look
from sweeper.sweep.watch.survey import Survey, take_survey

_UNFINISHED = UNCONFIRMED | {SendStatus.FAILED}


class Watcher:
    """Decides when to sweep, for one config. It holds the state only while it reads or sweeps."""

    def __init__(self, config: Config, act: bool, clock: Clock = system_clock) -> None:
        self.config, self._act, self._clock = config, act, clock
        self._parsers = load_parsers(config.parsers_path)
        check_settings(config, load_rules(config.rules_path))
        self.survey = take_survey(config, self._parsers)
        self._seen = self._lasting = fleet_processes(self._parsers.values())
        self._changed_at = clock()  # when the fleet's evidence or processes last did
        self._last: SweepResult | None = None
        self._evidence = frozenset[str]()  # all that the last sweep judged
        self._owed = True  # set while it works, so that after a failure the next pass sweeps

    def on_files(self) -> SweepResult | None:
        return self._sweep() if self._has_news() else None

    def on_pass(self, progress: Progress | None = None) -> SweepResult | None:
        """Sweeps unless the last verdict stands."""
        self._note_processes()
        if self._owed or not (verdict := self._verdict()) or self._is_due(verdict, self._clock()):
            self._resurvey()
        elif not self._has_news():
            return None
        return self._sweep(progress)

    def _verdict(self) -> SweepVerdict | None:
        with suppress(StateError), read_state(self.config.state_path) as state:  # a sweep will say what is wrong
            verdict = current_verdict(self.config, state, self._clock())
            if verdict and verdict.basis.settings == settings_of(self.config, self._act, os.environ):
                return verdict
        return None

    def _is_due(self, verdict: SweepVerdict, now: datetime) -> bool:
        result, watch = verdict.result, self.config.watch
        # It is now or a whole pass later.
        if now - result.now + watch.interval / 2 >= min(watch.max_skip, self.config.full_look_every):
            return True
        return not verdict.settled and (
            is_time_to_look(self._changed_at, result.now, now)
            or any(i.next_try_at and result.now < i.next_try_at <= now for i in result.incidents)
            or _recovering(result, now, self.config.recovery.confirm_within)
        )

    def _note_processes(self) -> None:
        """Notes a change among the fleet's lasting processes.

        A CLI that is killed or restarted writes nothing. Hooks and scripts come and go between two passes.
        """
        seen = fleet_processes(self._parsers.values())
        if (lasting := seen & self._seen) != self._lasting:
            self._changed_at = self._clock()
        self._seen, self._lasting = seen, lasting

    def _resurvey(self) -> Survey:
        """Comes before the reading, so that whatever is written meanwhile shows in the next one. Returns the old."""
        before, self.survey = self.survey, take_survey(self.config, self._parsers)
        return before

    def _has_news(self) -> bool:
        """Tells whether the sources have news.

        A fleet writes much that is no evidence, so what has changed is read before it is judged.
        """
        before, last = self._resurvey(), self._last
        if self.survey.problems != before.problems:
            return True
        if not before.has_news(self.survey):
            return False
        if self._owed or not last:
            return True
        self._owed = True
        reports = read_new(self.config, clock=self._clock)
        self._owed = self._stored() != self._evidence or _troubles(reports) != _troubles(last.sources)
        return self._owed

    def _sweep(self, progress: Progress | None = None) -> SweepResult:
        self._owed, last = True, self._last
        result = sweep(self.config, act=self._act, deliver=False, clock=self._clock, progress=progress)
        if (evidence := self._stored()) != self._evidence:
            self._changed_at = result.now
        self._last, self._evidence = result, evidence
        # Trouble that has just begun, such as a locked database, may be over by the next pass.
        self._owed = not result.complete and (not last or last.complete)
        return result

    def _stored(self) -> frozenset[str]:
        """Names all the evidence. What a reading returns will not do: another command may have read it first."""
        with read_state(self.config.state_path) as state:
            return segment_names(state)


def _recovering(result: SweepResult, now: datetime, patience: timedelta) -> bool:
    """Tells whether a re-send waits on what no file shows, such as a dialog closing or a server coming back."""
    return result.acting and any(
        (incident.remedy.action in (Action.RESEND, Action.ASK, Action.WAIT) and not incident.next_try_at)
        or any(a.status in _UNFINISHED and is_within(patience, a.created_at, now) for a in incident.actions)
        for incident in result.incidents
    )


def _troubles(reports: Sequence[SourceReport]) -> list[object]:
    return [(report.name, report.problems, report.bad_lines) for report in reports]
