"""Draws the picture that fits an incident's rule. Any other rule, a user's included, has the swim lanes alone."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby

from sweeper.core.incidents import Item
from sweeper.reporting.context import ReportContext
from sweeper.reporting.pages.activity import Activity, Claim, Hour, Mark

_MOST_BARS, _MOST_PANELS = 12, 4
_WORST_FIRST = ("lost", "resent", "unknown", "delivered", "unwanted")


@dataclass(frozen=True)
class Picture:
    template: str
    parts: list[object]
    left_out: int = 0


@dataclass(frozen=True)
class Repeat:
    item: Item
    deliveries: int


@dataclass(frozen=True)
class Cell:
    hour: datetime
    state: str  # of the fire that fared worst
    counts: dict[str, int]


@dataclass(frozen=True)
class Grid:
    agent: str
    schedule: str
    days: list[date]
    cells: list[Cell]
    counts: dict[str, int]


@dataclass(frozen=True)
class Station:
    name: str
    time: datetime
    phase: str  # of the stretch that leads to it: held, orphaned or ahead


@dataclass(frozen=True)
class Life:
    claim: Claim
    stations: list[Station]

    @property
    def phases(self) -> list[str]:
        return [station.phase for station in self.stations[1:]]


def pictures_for(context: ReportContext) -> list[Picture]:
    drawn = (draw(context, context.activity or Activity()) for draw in _BY_RULE.get(context.incident.rule, ()))
    return [picture for picture in drawn if picture.parts]


def watchdog_restarts(activity: Activity) -> list[Mark]:
    subjects = {lane.id for lane in activity.lanes if lane.subject}
    found = (m for m in activity.marks if m.kind == "restart" and m.state == "watchdog" and m.lane in subjects)
    return sorted(found, key=lambda mark: mark.id or "")


def _depths(_: ReportContext, activity: Activity) -> Picture:
    restarts = [mark for mark in watchdog_restarts(activity) if mark.number is not None]
    return Picture("depths", list(restarts[:_MOST_BARS]), max(len(restarts) - _MOST_BARS, 0))


def _repeats(context: ReportContext, activity: Activity) -> Picture:
    counts = {work.id: work.deliveries for work in activity.work if work.deliveries > 1}
    repeats = [Repeat(item, counts[item.id]) for item in context.incident.items if item.id in counts]
    repeats.sort(key=lambda repeat: -repeat.deliveries)
    return Picture("repeats", list(repeats[:_MOST_BARS]), max(len(repeats) - _MOST_BARS, 0))


def _grids(context: ReportContext, activity: Activity) -> Picture:
    grids = [_grid(list(hours), context.end.date()) for _, hours in groupby(activity.hours, lambda hour: hour.series)]
    return Picture("fires", list(grids[:_MOST_PANELS]), max(len(grids) - _MOST_PANELS, 0))


def _grid(hours: list[Hour], last_day: date) -> Grid:
    cells, totals = [], Counter[str]()
    for start, alike in groupby(hours, lambda hour: hour.hour):
        counts: dict[str, int] = {hour.state: hour.fires for hour in alike}
        cells.append(Cell(start, min(counts, key=_WORST_FIRST.index), counts))
        totals.update(counts)
    first, last = cells[0].hour.date(), max(cells[-1].hour.date(), last_day)
    days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
    return Grid(hours[-1].agent, hours[-1].schedule, days, cells, {s: totals[s] for s in _WORST_FIRST if totals[s]})


def _lives(context: ReportContext, activity: Activity) -> Picture:
    lives = [life for claim in activity.claims if len((life := _life(claim, context)).stations) > 1]
    return Picture("claims", list(lives[:_MOST_PANELS]), max(len(lives) - _MOST_PANELS, 0))


def _life(claim: Claim, context: ReportContext) -> Life:
    end = min(claim.released_at or context.end, context.end)
    signs = (claim.touched_at, claim.active_at if claim.kind == "task" else None)
    alive = max(
        (t for t in signs if t and claim.claimed_at and claim.claimed_at < t < (claim.gone_at or end)), default=None
    )
    last = "released" if claim.released_at == end else "closed" if context.incident.closed_at else "now"
    times = {"claimed": claim.claimed_at, "alive": alive, "gone": claim.gone_at, last: end}
    if last == "now":
        times["frees"] = claim.frees_at
    stations = []
    for name, time in sorted(((name, time) for name, time in times.items() if time), key=lambda pair: pair[1]):
        if time <= end or name == "frees":
            phase = "ahead" if time > end else "held" if name in ("claimed", "alive", "gone") else "orphaned"
            stations.append(Station(name, time, phase))
    return Life(claim, stations)


_BY_RULE: dict[str, tuple[Callable[[ReportContext, Activity], Picture], ...]] = {
    "duplicate_delivery": (_repeats,),
    "ignored_setting": (_depths,),
    "instant_no_receipt_wake": (_grids,),
    "lost_wake": (_grids,),
    "orphaned_claim": (_lives,),
    "replay_amplification": (_depths, _repeats),
}
