"""Works out the fleet page's figures, over one host or several."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from statistics import median

from sweeper.core.incidents import Incident, Severity, Status
from sweeper.core.result import Coverage, GapKind
from sweeper.core.titles import Titles, in_prose, label, split_title, with_titles
from sweeper.core.undone import undone_among
from sweeper.reporting.coverage import say_covered, say_gap
from sweeper.reporting.guidance import Origin, merged_into, needs_person
from sweeper.reporting.pages.health import CELLS, AgentHealth, Health, Rate
from sweeper.store.listing import Listed
from sweeper.store.report_files import page_name

_MOST_AGENTS = 60


@dataclass(frozen=True)
class HostView:
    origin: Origin
    now: datetime
    listed: Sequence[Listed]
    health: Health
    problems: tuple[str, ...] = ()  # beside those of its sources: a broken rule, or sweeps that have stopped
    prefix: str = ""  # of its pages' names, where there are several hosts
    coverage: Coverage = Coverage()  # noqa: RUF009
    titles: Titles = field(default_factory=dict)

    @property
    def covered(self) -> list[str]:
        return say_covered(self.coverage, self.titles)

    @property
    def not_covered(self) -> list[str]:
        return [say_gap(gap, self.titles) for gap in self.coverage.gaps]

    @property
    def blind_spots(self) -> list[str]:
        """What sweeper could not see. Each makes a clean bill of health worth less."""
        current = (entry.incident for entry in self.listed if not entry.incident.closed_at)
        ruled = (item.text for incident in current for item in incident.items if item.kind == "source")
        read = (problem for source in self.health.sources for problem in source.problems)
        return list(dict.fromkeys([*self.problems, *read, *ruled]))

    @property
    def unwitnessed(self) -> list[str]:
        return [name for gap in self.coverage.gaps if gap.kind is GapKind.NO_TRANSCRIPT for name in gap.names]


@dataclass(frozen=True)
class Row:
    entry: Listed
    host: HostView

    @property
    def title(self) -> str:
        return in_prose(self.entry.incident.title, self.host.titles)

    @property
    def page(self) -> str:
        return page_name(self.entry.incident.id, self.host.prefix)

    @property
    def headline(self) -> tuple[str, str]:
        return split_title(self.title)

    @property
    def needs_person(self) -> bool:
        return needs_person(self.entry.incident, self.host.origin)

    @property
    def heir(self) -> tuple[str, str] | None:
        """The id and the page of the incident that took it in."""
        heir = merged_into(self.entry.incident)
        return (heir, page_name(heir, self.host.prefix)) if heir else None

    @property
    def agents(self) -> dict[str, str]:
        """The agents that it befell and those that wait for them, each with how it is shown."""
        incident = self.entry.incident
        senders = (item.sender for item in incident.items if item.kind != "wake")
        names = (*(incident.agent or "").split(", "), *senders)
        return {name: label(name, self.host.titles) for name in names if name}


@dataclass(frozen=True)
class Spread:
    count: int
    median_s: float
    worst_s: float


@dataclass(frozen=True)
class Response:
    rule: str | None  # None for all rules together
    detect: Spread | None  # from the start of the trouble until a sweep found it
    recover: Spread | None  # from its start until it was resolved


@dataclass(frozen=True)
class Band:
    """A stretch of a strip in which the agent had an incident."""

    first: int
    last: int
    severity: Severity
    title: str


@dataclass(frozen=True)
class Strip:
    agent: AgentHealth
    bands: list[Band]
    worst: Severity | None  # of its open incidents
    state: str


def rows_of(hosts: Iterable[HostView]) -> tuple[list[Row], list[Row]]:
    """Lists the open incidents, gravest and then newest first; and the closed, newest first."""
    rows = [Row(entry, host) for host in hosts for entry in host.listed]
    rows.sort(key=lambda row: row.entry.incident.closed_at or row.entry.incident.since, reverse=True)
    current = [row for row in rows if row.entry.incident.status is Status.OPEN]
    current.sort(key=lambda row: -row.entry.incident.severity.rank)
    return current, [row for row in rows if row.entry.incident.status is not Status.OPEN]


def left_undone(rows: Sequence[Row]) -> list[Row]:
    """Lists the proven losses that expired, but for those whose work another incident has since taken up."""
    undone = {
        (host, incident.id)
        for host in {row.host.origin.host for row in rows}
        for incident in undone_among([row.entry.incident for row in rows if row.host.origin.host == host])
    }
    return [row for row in rows if (row.host.origin.host, row.entry.incident.id) in undone]


def agents_of(rows: Iterable[Row]) -> dict[str, str]:
    """Returns the name of each agent that has an incident or waits on one, and how it is shown."""
    return dict(sorted({name: shown for row in rows for name, shown in row.agents.items()}.items()))


def troubled(current: Iterable[Row]) -> int:
    """Counts how many agents have an open incident at warning or above."""
    loud = (row for row in current if row.entry.incident.severity is not Severity.INFO)
    return len({(row.host.origin.host, agent_id) for row in loud for agent_id in row.entry.incident.agent_ids})


def rates_of(hosts: Iterable[HostView]) -> list[tuple[str, Rate]]:
    """Lists each schedule with its host, worst first."""
    rates = [(host.origin.host, rate) for host in hosts for rate in with_titles(host.health.schedules, host.titles)]
    return sorted(
        rates, key=lambda pair: (pair[1].delivered / pair[1].judged if pair[1].judged else 1, -pair[1].judged)
    )


def responses(hosts: Iterable[HostView]) -> list[Response]:
    """Works out the response times of all rules together, and then of each.

    Notes need no response, and a merged incident is counted in its heir.
    """
    incidents = (entry.incident for host in hosts for entry in host.listed)
    loud = [i for i in incidents if i.severity is not Severity.INFO and i.status is not Status.MERGED]
    rules = [rule for rule, _ in Counter(sorted(incident.rule for incident in loud)).most_common()]

    def response(rule: str | None) -> Response:
        own = [incident for incident in loud if rule in (None, incident.rule)]
        resolved = (i.closed_at - i.since for i in own if i.closed_at and i.status is Status.RESOLVED)
        return Response(rule, _spread(i.opened_at - i.since for i in own), _spread(resolved))

    return [response(rule) for rule in (None, *rules)]


def strips_of(host: HostView) -> tuple[list[Strip], int]:
    """Returns the agents' strips, those in trouble first, and the number of agents that are left out."""
    incidents = defaultdict(list)
    for entry in host.listed:
        if entry.incident.severity is not Severity.INFO:
            for agent_id in entry.incident.agent_ids:
                incidents[agent_id].append(entry.incident)
    strips = [_strip(host, agent, incidents[agent.id]) for agent in host.health.agents]
    strips.sort(key=lambda s: (-(s.worst.rank if s.worst else 0), not s.bands, not s.agent.cells))
    return strips[:_MOST_AGENTS], max(len(strips) - _MOST_AGENTS, 0)


def cell_of(health: Health, moment: datetime) -> int:
    return int((moment - health.start).total_seconds() // health.step_s)


def _strip(host: HostView, agent: AgentHealth, incidents: list[Incident]) -> Strip:
    bands = {}
    for incident in sorted(incidents, key=lambda incident: incident.severity.rank):
        first = max(cell_of(host.health, incident.since), 0)
        last = min(cell_of(host.health, incident.closed_at or host.now), CELLS - 1)
        if first <= last:
            bands[first, last] = Band(first, last, incident.severity, in_prose(incident.title, host.titles))
    current = (incident.severity for incident in incidents if incident.status is Status.OPEN)
    # Between two restarts a looping agent looks idle, or busy.
    telling = [i for i in incidents if i.status is Status.OPEN and host.origin.display_of(i).agent_state]
    state = agent.state
    if telling and state in ("idle", "busy"):
        told = host.origin.display_of(telling[0]).agent_state
        state = told if telling[0].certainty == "proven" else f"maybe {told}"
    ordered = sorted(bands.values(), key=lambda band: band.severity.rank)
    return Strip(agent, ordered, max(current, key=lambda severity: severity.rank, default=None), state)


def _spread(spans: Iterable[timedelta]) -> Spread | None:
    seconds = [max(span.total_seconds(), 0) for span in spans]
    return Spread(len(seconds), median(seconds), max(seconds)) if seconds else None
