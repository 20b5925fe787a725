"""All that is said of one incident, in any form of report."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from sweeper.alerts.acknowledgements import Acknowledgement
from sweeper.alerts.silences import Silence
from sweeper.incidents import Decision, Incident
from sweeper.reporting.pages.activity import Activity
from sweeper.reporting.pages.impact import Impact, impact_of
from sweeper.reporting.titles import Titles, with_titles


@dataclass(frozen=True)
class Origin:
    """Where the incidents come from, and how their sweep stood."""

    host: str = ""
    live: bool = True  # False for a copy, or a look into the past
    acting: bool | None = None  # None where it is not known
    paused: bool = False
    arguments: tuple[str, ...] = ()  # those that point another command at the same evidence


@dataclass(frozen=True)
class ReportContext:
    incident: Incident
    now: datetime
    origin: Origin = Origin()
    activity: Activity | None = None  # None where there was no model to draw from
    decisions: tuple[Decision, ...] = ()
    acknowledged: Acknowledgement | None = None
    silenced: Silence | None = None
    titles: Titles = field(default_factory=dict)

    @property
    def shown(self) -> "ReportContext":
        """As people read it."""
        items = tuple(replace(item, kind=self.kinds.get(item.id) or item.kind) for item in self.incident.items)
        return with_titles(replace(self, incident=replace(self.incident, items=items), titles={}), self.titles)

    @property
    def end(self) -> datetime:
        return self.incident.closed_at or self.now

    @cached_property
    def kinds(self) -> dict[str, str | None]:
        """By item. An incident may list a prompt or a result as a message."""
        return {work.id: work.kind for work in self.activity.work} if self.activity else {}

    @cached_property
    def impact(self) -> Impact:
        return impact_of(self.incident, self.activity or Activity(), self.now)


def index_decisions(decisions: Iterable[Decision]) -> Callable[[Incident], tuple[Decision, ...]]:
    """Gives an incident's own decisions, oldest first. Work keeps its decisions when incidents are merged."""
    by_id = defaultdict(list)
    for decision in decisions:
        for key in {decision.incident_id, decision.item_id} - {""}:
            by_id[key].append(decision)

    def of(incident: Incident) -> tuple[Decision, ...]:
        found = {d for key in (incident.id, *(item.id for item in incident.items)) for d in by_id.get(key, ())}
        return tuple(sorted(found, key=lambda decision: (decision.created_at, decision.key)))

    return of
