"""Lays out the swim lanes. Across is in per cent and down is in pixels, so that text keeps its size on a phone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from sweeper.reporting.context import ReportContext
from sweeper.reporting.pages.activity import Activity, Lane, Mark, began
from sweeper.reporting.pages.axis import Axis
from sweeper.reporting.sends import group_sends

LANE_HEIGHT = 46
MISHAPS = ("watchdog", "crash", "respawn")
_SCHEDULER, _SWEEPER = Lane("\0scheduler", "scheduler"), Lane("\0sweeper", "sweeper")
_REPEATED = 1.0  # per cent; closer than this, like background shapes cannot be told apart


@dataclass(frozen=True)
class Shape:
    """One thing that is drawn. `form` picks its drawing and its words, and its line of the legend."""

    form: str
    x: float
    y: int
    x2: float  # where a span ends
    y2: int  # where an arrow ends
    start: datetime | None
    end: datetime | None = None
    who: str = ""
    whom: str = ""
    state: str = ""
    text: str = ""
    number: int | None = None
    own: bool = True
    subject: bool = True  # it befell an agent that the incident is about, or it is sweeper's
    cause: str = ""


@dataclass(frozen=True)
class Lanes:
    lanes: list[Lane]
    axis: Axis
    shapes: list[Shape] = field(default_factory=list)  # in the order of time

    @property
    def height(self) -> int:
        return LANE_HEIGHT * len(self.lanes)


def lay_out_lanes(context: ReportContext) -> Lanes | None:
    """Lays out an incident's lanes, or returns None where the model has nothing to show."""
    activity = context.activity or Activity()
    marks = [mark for mark in activity.marks if (mark.start or mark.end or context.end) <= context.end]
    if not marks and not activity.claims:
        return None
    scheduler = [_SCHEDULER] if any(mark.kind == "fire" for mark in marks) else []
    lanes = Lanes([*scheduler, *activity.lanes, _SWEEPER], Axis(_landmarks(context, marks)))
    pen = _Pen(lanes, context)
    shapes = [*pen.waits(marks), *(shape for mark in marks for shape in pen.mark(mark)), *pen.claims(), *pen.sweeper()]
    distinct = {(s if s.own else (s.form, s.y, s.y2, s.x // _REPEATED, s.x2 // _REPEATED)): s for s in shapes}
    lanes.shapes.extend(sorted(distinct.values(), key=_sort_key))
    return lanes


def _sort_key(shape: Shape) -> tuple[int, int]:
    """Orders shapes by time. Within a second, a message is sent, then taken in, and then worked on."""
    time = shape.start or shape.end
    return int(time.timestamp()) if time else 0, {"work": 0, "unseen": 0, "delivery": 1, "replay": 1}.get(shape.form, 2)


def _landmarks(context: ReportContext, marks: list[Mark]) -> list[datetime]:
    incident, start = context.incident, began(context.incident)
    times = [start, incident.since, context.end]
    for mark in marks:
        if mark.own or (mark.kind == "restart" and mark.state in MISHAPS):
            times += filter(None, (mark.start, mark.last, mark.end))
    for attempt in incident.actions:
        times += filter(None, (attempt.created_at, attempt.confirmed_at, attempt.ended_at))
    return [time for time in times if start <= time <= max(context.end, start)]


class _Pen:
    def __init__(self, lanes: Lanes, context: ReportContext) -> None:
        self._axis, self._context = lanes.axis, context
        work = context.activity.work if context.activity else ()
        self._jobs = {piece.id for piece in work if piece.kind == "result" and not piece.stored}
        self._subjects = {lane.id for lane in lanes.lanes if lane.subject}
        self._lanes = {lane.id: (n * LANE_HEIGHT + LANE_HEIGHT // 2, lane.name) for n, lane in enumerate(lanes.lanes)}

    def mark(self, mark: Mark) -> Iterator[Shape]:
        if mark.kind == "turn":
            yield from self._turn(mark)
        elif mark.kind == "restart":
            yield from self._restart(mark)
        elif mark.kind == "message" and mark.id in self._jobs:  # the agent started it, so the arrow points away
            job = replace(mark, lane=mark.origin or mark.lane, state="job")
            yield from self._draw("work", job, mark.start, mark.start, mark.lane)
        elif mark.kind == "message" and self._context.kinds.get(mark.id or "") == "expectation":  # nothing was sent
            yield from self._draw("work", replace(mark, state="expected"), mark.start, mark.start, mark.origin)
        elif mark.kind == "message":
            form = "message" if not mark.own else "unseen" if mark.state in ("unseen", "withdrawn") else "work"
            yield from self._draw(form, mark, mark.start, mark.start, mark.origin)
        elif mark.kind == "fire":
            yield from self._draw(f"fire-{mark.state}", mark, mark.start, mark.start, _SCHEDULER.id)
        elif mark.kind == "delivery":
            yield from self._draw("delivery" if mark.number == 1 else "replay", mark, mark.start, mark.start)
        else:
            yield from self._draw({"wait": "question"}.get(mark.kind, mark.kind), mark, mark.start, mark.end)

    def waits(self, marks: list[Mark]) -> Iterator[Shape]:
        """Draws one span for each sender, or several if it was answered in between.

        A result's recipient waits for it.
        """
        senders = {mark.id: mark.origin for mark in marks if mark.kind == "message" and mark.origin}
        results = {item_id for item_id, kind in self._context.kinds.items() if kind == "result"}
        senders |= {mark.id: mark.lane for mark in marks if mark.kind == "message" and mark.id in results}
        spans: dict[str, list[list[datetime]]] = {}
        for wait in sorted(self._context.impact.waits, key=lambda wait: wait.since):
            if lane := senders.get(wait.item_id):
                own = spans.setdefault(lane, [])
                if own and wait.since <= own[-1][1]:
                    own[-1][1] = max(own[-1][1], wait.until)
                else:
                    own.append([wait.since, wait.until])
        for lane, own in spans.items():
            for since, until in own:
                yield from self._draw("waiting", Mark("wait", lane, since, own=True), since, until)

    def claims(self) -> Iterator[Shape]:
        for claim in self._context.activity.claims if self._context.activity else ():
            lane = next((key for key, (_, name) in self._lanes.items() if name == claim.agent), "")
            mark = Mark("wait", lane, claim.claimed_at, state=claim.kind, text=claim.ref, own=True)
            if claim.claimed_at:
                yield from self._draw("claim", mark, claim.claimed_at, claim.released_at)

    def sweeper(self) -> Iterator[Shape]:
        incident = self._context.incident
        own = Mark("wait", _SWEEPER.id, None, state=incident.status, own=True)
        yield from self._draw("found", own, incident.opened_at, incident.opened_at)
        for send in group_sends(incident.actions):
            attempt = send.first
            mark = Mark("message", attempt.agent_id, None, state=attempt.status, number=send.number, own=True)
            form = "resend" if send.accepted else "try"
            yield from self._draw(form, mark, attempt.created_at, attempt.created_at, _SWEEPER.id)
        if incident.closed_at:
            yield from self._draw("closed", own, incident.closed_at, incident.closed_at)

    def _restart(self, mark: Mark) -> Iterator[Shape]:
        """Draws a restart. A routine one is drawn only if it may explain something."""
        form, exact = "restart" if mark.state in MISHAPS else "start", mark.start == mark.end
        if form == "restart" or (mark.lane in self._subjects and (exact or mark.state != "start")):
            yield from self._draw(form if exact else f"{form}-between", mark, mark.start, mark.end)

    def _turn(self, mark: Mark) -> Iterator[Shape]:
        """Draws a turn, solid for as long as it showed life. It ended, if it did, somewhere in the dotted part."""
        last = mark.end if mark.state in ("completed", "stopped") else mark.last
        yield from self._draw("turn" if mark.own else "other-turn", mark, mark.start, last or mark.start)
        if mark.state in ("died", "failed"):
            yield from self._draw("death", mark, mark.last, max(filter(None, (mark.last, mark.end)), default=None))
        elif mark.state == "open":
            yield from self._draw("silent", mark, mark.last, mark.end)

    def _draw(
        self, form: str, mark: Mark, start: datetime | None, end: datetime | None, origin: str | None = None
    ) -> Iterator[Shape]:
        """Makes a shape, unless its lane is not shown. With no start or no end, it runs to the edge."""
        if mark.lane in self._lanes and (start is None or start <= self._axis.end):
            y2, whom = self._lanes[mark.lane]
            y, who = self._lanes.get(origin or "", (y2, "" if origin else whom))
            x, x2 = self._axis.x(start) if start else 0.0, self._axis.x(end or self._axis.end)
            own = mark.own or form.startswith(("restart", "death"))
            yield Shape(
                form,
                x,
                y,
                x2=max(x, x2),
                y2=y2,
                start=start,
                end=end,
                who=who,
                whom=whom,
                state=mark.state or "",
                text=mark.text or "",
                number=mark.number,
                own=own,
                subject=mark.lane in self._subjects or mark.own,
                cause=mark.cause or "",
            )
