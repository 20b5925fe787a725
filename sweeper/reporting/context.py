"""The view of one incident that the terminal, the pages, Markdown and alerts share."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property

from sweeper.core.incidents import Decision, Fact, Incident
from sweeper.core.times import as_utc
from sweeper.core.titles import Titles, split_title, with_titles
from sweeper.core.undone import is_left_undone
from sweeper.reporting import guidance
from sweeper.reporting.guidance import Origin
from sweeper.reporting.pages.activity import Activity
from sweeper.reporting.pages.impact import Impact, impact_of
from sweeper.reporting.sends import Send, group_sends
from sweeper.store.acknowledgements import Acknowledgement
from sweeper.store.listing import Listed
from sweeper.store.silences import Silence


@dataclass(frozen=True)
class ReportContext:
    incident: Incident
    now: datetime
    origin: Origin = field(default_factory=Origin)
    activity: Activity | None = None  # None where there was no model to draw from
    decisions: tuple[Decision, ...] = ()
    acknowledged: Acknowledgement | None = None
    silenced: Silence | None = None
    titles: Titles = field(default_factory=dict)

    @staticmethod
    def of(entry: Listed, now: datetime, titles: Titles) -> "ReportContext":
        """Makes the view of an incident from the ledger alone."""
        return ReportContext(
            entry.incident, now, acknowledged=entry.acknowledged, silenced=entry.silenced, titles=titles
        )

    @property
    def shown(self) -> "ReportContext":
        """A copy as people read it, with titles and the model's kinds of work."""
        items = tuple(replace(item, kind=self.kinds.get(item.id) or item.kind) for item in self.incident.items)
        return with_titles(replace(self, incident=replace(self.incident, items=items), titles={}), self.titles)

    @property
    def end(self) -> datetime:
        return self.incident.closed_at or self.now

    @property
    def age(self) -> timedelta:
        """How long ago the trouble began."""
        return as_utc(self.now) - as_utc(self.incident.since)

    @property
    def duration(self) -> timedelta:
        """How long the trouble lasted, or has lasted so far."""
        return as_utc(self.end) - as_utc(self.incident.since)

    @property
    def subject(self) -> str:
        return subject_of(self.incident)

    @property
    def has_work(self) -> bool:
        return guidance.has_work(self.incident)

    @property
    def last_send(self) -> Send | None:
        return next(reversed(group_sends(self.incident.actions)), None)

    @property
    def needs_person(self) -> bool:
        return guidance.needs_person(self.incident, self.origin)

    @property
    def steps(self) -> list[guidance.Step]:
        return guidance.steps_for(self.incident, self.origin, self.decisions)

    @property
    def left_undone(self) -> bool:
        return is_left_undone(self.incident)

    @property
    def merged_into(self) -> str | None:
        return guidance.merged_into(self.incident)

    @property
    def headline(self) -> tuple[str, str]:
        return split_title(self.incident.title)

    @property
    def facts(self) -> list[Fact]:
        """The rule's facts, but for the steps. A rule's last word was given while the work still waited."""
        waits = self.impact.waits
        over = self.incident.closed_at or (waits and all(wait.ended_by for wait in waits))
        labels = self.origin.display_of(self.incident).past_labels if over else {}
        return [
            replace(fact, label=labels.get(fact.label, fact.label))
            for fact in self.incident.facts
            if not guidance.is_fix(fact)
        ]

    @cached_property
    def kinds(self) -> dict[str, str | None]:
        """The model's kind of work, by item. An incident may list a prompt or a result as a message."""
        return {work.id: work.kind for work in self.activity.work} if self.activity else {}

    @cached_property
    def impact(self) -> Impact:
        return impact_of(self.incident, self.activity or Activity(), self.now)


def subject_of(incident: Incident) -> str:
    """Names an incident by its rule and its agents."""
    return f"{incident.rule} on {incident.agent}" if incident.agent else incident.rule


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
