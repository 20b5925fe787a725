"""Picks the few events that tell an incident's story, for the top of its page."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from statistics import median

from sweeper.reporting.pages.lanes import Shape

_TOLD = {
    "work": "work",
    "unseen": "work",
    "claim": "claim",
    "question": "question",
    "death": "death",
    "silent": "death",
    "restart": "restart",
    "restart-between": "restart",
    "fire-lost": "fire",
    "fire-resent": "fire",
    "found": "found",
    "resend": "resend",
    "try": "try",
    "closed": "closed",
}


@dataclass(frozen=True)
class Milestone:
    """The first event of its kind."""

    first: Shape
    last: Shape | None  # if it happened again
    period: timedelta | None  # if it happened again and again, at a steady pace


def milestones_of(shapes: Sequence[Shape]) -> list[Milestone]:
    """Picks the milestones. `shapes` are in the order of time, and so is the answer."""
    kinds = defaultdict(list)
    for shape in shapes:
        if shape.own and shape.subject and shape.form in _TOLD:
            kinds[_TOLD[shape.form]].append(shape)
    if "death" in kinds:  # the restart that follows tells no more, and its time is less certain
        kinds.pop("restart", None)
    return [
        Milestone(alike[0], alike[-1] if len(alike) > 1 else None, _period(alike) if kind != "work" else None)
        for kind, alike in kinds.items()
    ]


def _period(alike: Sequence[Shape]) -> timedelta | None:
    """Finds how often an event repeats. Each schedule keeps its own time, so only the first one's fires count."""
    first = alike[0]
    own = [shape for shape in alike if not first.form.startswith("fire") or shape.text == first.text]
    times = [time for shape in own if (time := shape.end or shape.start)]
    gaps = [(after - before).total_seconds() for before, after in pairwise(times)]
    if len(gaps) < 2 or not (usual := median(gaps)) or any(abs(gap - usual) > usual / 4 for gap in gaps):
        return None
    return timedelta(seconds=usual)
