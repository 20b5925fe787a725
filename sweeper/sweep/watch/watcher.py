"""Decides what each pass and each file event calls for: nothing, reading what is new, or a whole sweep."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from sweeper.config import Config
from sweeper.core.errors import StateError
from sweeper.core.incidents import Action, SendStatus
from sweeper.core.result import Progress, SourceReport, SweepResult
from sweeper.core.times import Clock, system_clock
from sweeper.detect.rules import load_rules
from sweeper.detect.settings import check_settings
from sweeper.live.fleet_processes import YOUNG, fleet_processes
from sweeper.live.turn_state import HEAD_START
from sweeper.sources.parsing.catalog import load_parsers
from sweeper.store.evidence import segment_names
from sweeper.store.pause import is_paused
from sweeper.store.peers import look_at_peers
from sweeper.store.silences import active_silences
from sweeper.store.state import read_state
from sweeper.sweep.run import read_new, sweep
from sweeper.sweep.watch.pacing import Deadlines, waits_of
from sweeper.sweep.watch.survey import Survey, take_survey

_CLOCK_JUMP = 5.0  # seconds
_IDLE_SHARE = 0.005  # of a core, for sweeps that nothing calls for
_UNCONFIRMED = (SendStatus.INTENDED, SendStatus.SENT, SendStatus.UNKNOWN, SendStatus.FAILED)


@dataclass(frozen=True)
class Surroundings:
    clock: Clock = system_clock
    monotonic: Callable[[], float] = time.monotonic
    cpu: Callable[[], float] = time.process_time
    processes: Callable[[], frozenset[int]] = fleet_processes


@dataclass(frozen=True)
class _Swept:
    result: SweepResult
    began: datetime
    began_monotonic: float
    cost: float  # seconds of CPU
    evidence: int


class Watcher:
    """For one config. It holds the state only while it reads or sweeps."""

    def __init__(self, config: Config, act: bool, around: Surroundings) -> None:
        self.config, self._act, self._around = config, act, around
        self._parsers = load_parsers(config.parsers_path)
        book = load_rules(config.rules_path)
        check_settings(config, book)
        self._waits = waits_of(book, config)
        self.survey = take_survey(config, self._parsers)
        self._deadlines = Deadlines()
        self._processes = around.processes()
        self._newcomers = Deadlines()
        self._silent_peers: list[bool] = []
        self._restraints: set[str] = set()
        self._last: _Swept | None = None
        self._owed = True  # set while it works, so that after a failure the next pass sweeps

    def on_files(self) -> SweepResult | None:
        return self._sweep() if self._has_news() else None

    def on_pass(self, progress: Progress | None = None) -> SweepResult | None:
        """Looks at everything that could change a verdict, and sweeps unless none of it has changed."""
        now, last = self._around.clock(), self._last
        reasons = [self._process_ended(now), self._peer_changed(now), self._restraint_changed(now)]
        if self._owed or any(reasons) or last is None or self._is_due(last, now):
            self._resurvey()
        elif not self._has_news():
            return None
        return self._sweep(progress)

    def _is_due(self, last: _Swept, now: datetime) -> bool:
        elapsed = self._around.monotonic() - last.began_monotonic
        watch = self.config.watch
        return (
            # It is now or a whole pass later.
            elapsed + watch.interval.total_seconds() / 2 >= watch.max_skip.total_seconds()
            or elapsed * _IDLE_SHARE >= last.cost
            or abs((now - last.began).total_seconds() - elapsed) > _CLOCK_JUMP
            or self._deadlines.passed(self._waits, last.began, now)
            # A CLI that was restarted writes nothing, and can be given work once the fleet's head start is over.
            or self._newcomers.passed([HEAD_START - YOUNG], last.began, now)
            or any(i.next_try_at and last.began < i.next_try_at <= now for i in last.result.incidents)
            or _recovering(last.result, now - self.config.recovery.confirm_within)
        )

    def _process_ended(self, now: datetime) -> bool:
        before, self._processes = self._processes, self._around.processes()
        if self._processes - before:
            self._newcomers.note(now)
        if ended := before - self._processes:
            self._deadlines.note(now)
        return bool(ended)

    def _peer_changed(self, now: datetime) -> bool:
        before, self._silent_peers = self._silent_peers, [peer.is_silent(now) for peer in look_at_peers(self.config)]
        return before != self._silent_peers

    def _restraint_changed(self, now: datetime) -> bool:
        """Re-sends wait for `sweeper resume`, and alerts for the end of a silence."""
        before, self._restraints = self._restraints, {"paused"} if is_paused(self.config.state_path) else set()
        with suppress(StateError), read_state(self.config.state_path) as state:  # a sweep will say what is wrong
            self._restraints |= {silence.id for silence in active_silences(state, now)}
        return before != self._restraints

    def _resurvey(self) -> Survey:
        """Comes before the reading, so that whatever is written meanwhile shows in the next one. Returns the old."""
        before, self.survey = self.survey, take_survey(self.config, self._parsers)
        return before

    def _has_news(self) -> bool:
        before, last = self._resurvey(), self._last
        if self.survey.problems != before.problems:
            return True
        if not before.has_news(self.survey):
            return False
        if self._owed or not last:
            return True
        self._owed = True
        reports = read_new(self.config, clock=self._around.clock)
        self._owed = self._evidence() != last.evidence or _troubles(reports) != _troubles(last.result.sources)
        return self._owed

    def _sweep(self, progress: Progress | None = None) -> SweepResult:
        self._owed, last = True, self._last
        began, began_monotonic, cpu = self._around.clock(), self._around.monotonic(), self._around.cpu()
        result = sweep(self.config, act=self._act, deliver=False, clock=self._around.clock, progress=progress)
        self._last = _Swept(result, began, began_monotonic, self._around.cpu() - cpu, self._evidence())
        if not last:
            self._note_history(result)
        elif last.evidence != self._last.evidence:
            self._deadlines.note(began)
        # Trouble that has just begun, such as a locked database, may be over by the next pass.
        self._owed = not result.complete and (not last or last.result.complete)
        return result

    def _note_history(self, first: SweepResult) -> None:
        """What happened before the watch began is as old as its file, though no newer than the fleet's last event."""
        if events := [source.last_event_at for source in first.sources if source.last_event_at]:
            written = (datetime.fromtimestamp(mtime / 1e9, UTC) for _, mtime, _ in self.survey.files.values())
            self._deadlines.note(*events, *(min(moment, max(events)) for moment in written))

    def _evidence(self) -> int:
        """Stands for all that is stored. What a reading returns will not do: another command may have read it first."""
        with read_state(self.config.state_path) as state:
            return hash(segment_names(state))


def _recovering(result: SweepResult, since: datetime) -> bool:
    """A re-send waits on things that no file shows, such as a dialog closing or a server coming back."""
    return result.acting and any(
        (incident.remedy.action in (Action.RESEND, Action.ASK, Action.WAIT) and not incident.next_try_at)
        or any(attempt.status in _UNCONFIRMED and attempt.created_at > since for attempt in incident.actions)
        for incident in result.incidents
    )


def _troubles(reports: Sequence[SourceReport]) -> list[object]:
    return [(report.name, report.problems, report.bad_lines) for report in reports]
