"""Lays out a time axis in per cent. Long silences are folded, so that a busy minute is not lost in a day."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise

_MOST_FOLDS = 3
_FOLD_WIDTH = 14.0
_SHORTEST_FOLD = 60.0
_EDGE = 3.0  # keeps a mark at either end inside the picture
_STEPS = (1, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 172800, 604800)
_ROOM = {True: 24.0, False: 11.0}  # what a label needs, on a phone and on a wide screen


@dataclass(frozen=True)
class Fold:
    x: float
    width: float
    length: timedelta


@dataclass(frozen=True)
class Tick:
    x: float
    label: str
    major: bool  # a phone shows only these


class Axis:
    """An axis from the first of `moments` to the last. It folds only between two of them."""

    def __init__(self, moments: Iterable[datetime]) -> None:
        times = sorted({moment.timestamp() for moment in moments})
        if times[-1] - times[0] < 10:
            times.insert(0, times[-1] - 10)
        self.start, self.end = (datetime.fromtimestamp(time, UTC) for time in (times[0], times[-1]))
        folds, drawn = _choose_folds(times)
        margin = max(drawn * 0.06, 2.0)  # of time to scale on either side of a fold
        self._times = [times[0], *(t for a, b in sorted(folds) for t in (a + margin, b - margin)), times[-1]]
        self._scale = (100 - 2 * _EDGE - _FOLD_WIDTH * len(folds)) / (drawn + 2 * margin * len(folds))
        self._xs, self.folds = [_EDGE], []
        for place, (a, b) in enumerate(pairwise(self._times)):
            if place % 2:
                self.folds.append(Fold(round(self._xs[-1], 2), _FOLD_WIDTH, timedelta(seconds=b - a)))
            self._xs.append(self._xs[-1] + (_FOLD_WIDTH if place % 2 else (b - a) * self._scale))

    def x(self, moment: datetime) -> float:
        """Places a moment on the axis. What lies outside the axis is put at its edge."""
        time = moment.timestamp()
        if not self._times[0] - 0.001 <= time <= self._times[-1] + 0.001:
            return 0.0 if time < self._times[0] else 100.0
        place = min(max(bisect_right(self._times, time), 1), len(self._times) - 1)
        (a, b), (left, right) = self._times[place - 1 : place + 1], self._xs[place - 1 : place + 1]
        return round(left + (right - left) * (time - a) / (b - a), 2)

    def ticks(self) -> list[Tick]:
        step = next((s for s in _STEPS if s * self._scale >= _ROOM[False]), int(_ROOM[False] / self._scale) + 1)
        ticks: list[Tick] = []
        for place, time in enumerate(self._candidates(step)):
            moment = datetime.fromtimestamp(time, UTC)
            x = self.x(moment)
            edge = place < 2

            def fits(major: bool, x: float = x) -> bool:
                # A label at an edge is set inwards, and so reaches further.
                rivals = (tick.x for tick in ticks if tick.major or not major)
                return all(abs(x - o) >= _ROOM[major] * (1 if _EDGE < o < 100 - _EDGE else 1.3) for o in rivals)

            if edge or fits(False):
                ticks.append(Tick(x, self._label(moment, step), edge or fits(True)))
        return sorted(ticks, key=lambda tick: tick.x)

    def _candidates(self, step: int) -> Iterator[float]:
        yield from (self._times[0], self._times[-1])
        for a, b in zip(self._times[::2], self._times[1::2], strict=True):
            yield from range((int(a) // step + 1) * step, int(b) + 1, step)

    def _label(self, moment: datetime, step: int) -> str:
        """Labels a tick. A second line gives the day, where there is more than one."""
        clock = f"{moment:%H:%M:%S}" if step < 60 else f"{moment:%H:%M}"
        return clock if self.start.date() == self.end.date() else f"{clock}\n{moment:%b} {moment.day}"


def _choose_folds(times: list[float]) -> tuple[list[tuple[float, float]], float]:
    """Returns the gaps to fold, and the seconds that are left. A gap is folded only if it would crush the rest."""
    gaps = sorted(pairwise(times), key=lambda gap: gap[0] - gap[1])[:_MOST_FOLDS]
    drawn = left = times[-1] - times[0]
    folded = 0
    for count, (a, b) in enumerate(gaps, start=1):
        left -= b - a
        if b - a >= _SHORTEST_FOLD and left >= 1 and b - a > left * (1.5 if left >= 30 else 50):
            folded, drawn = count, left
    return gaps[:folded], drawn
