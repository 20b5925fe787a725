"""Reports each agent's state now, and who waits on whom. The fields are those of --json."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

import msgspec

from sweeper.core.incidents import Severity, Status
from sweeper.core.undone import undone_among
from sweeper.forensics.model import Model, own_sql
from sweeper.forensics.verdicts import Piece, Verdict, verdicts_on


@dataclass(frozen=True)
class AgentStatus:
    host: str
    agent_id: str
    agent: str
    title: str | None
    system: str | None
    state: str
    since: datetime | None
    detail: str | None
    last_active_at: datetime | None
    recent: bool  # active within the look-back, counted from the fleet's last activity
    incidents: tuple[str, ...] = ()  # the ids of its open ones


@dataclass(frozen=True)
class Wait(Piece):
    """One wait: `sender` is waiting on `agent`."""

    verdict: Verdict


@dataclass(frozen=True)
class OpenIncident:
    host: str
    id: str
    rule: str
    severity: Severity
    agent: str | None
    title: str


@dataclass(frozen=True)
class PeerStatus:
    peer: str
    last_sweep_at: datetime | None
    problem: str | None
    silent: bool


@dataclass(frozen=True)
class FleetStatus:
    agents: tuple[AgentStatus, ...]
    waits: tuple[Wait, ...]  # oldest first
    incidents: tuple[OpenIncident, ...]  # as the last sweep left them, but for those whose work has been closed since
    peers: tuple[PeerStatus, ...]
    gaps: tuple[str, ...]
    undone: tuple[str, ...] = ()  # the ids of the proven losses that expired, with work that may still be undone


_PEERS = """
    SELECT peer, last_sweep_at, problem, coalesce(abs(epoch(now - last_sweep_at)) > max_silence_s, true) AS silent
    FROM peers JOIN hosts USING (host) ORDER BY peer
"""


def fleet_status(model: Model, zone: tzinfo = UTC) -> FleetStatus:
    lookback = model.hosts[0].config.lookback
    model.engine.db.execute(own_sql("views.sql"))
    closed = {
        (row["host"], row["work_id"]) for row in model.rows("SELECT host, work_id FROM work WHERE stage = 'closed'")
    }
    still_open = [
        (host.name, entry.incident)
        for host in model.hosts
        for entry in host.incidents
        if entry.incident.status is Status.OPEN and host.has_opened(entry.incident)
        if not (entry.incident.items and all((host.name, item.id) in closed for item in entry.incident.items))
    ]
    agents = [
        row | {"incidents": [i.id for host, i in still_open if host == row["host"] and row["agent_id"] in i.agent_ids]}
        for row in model.rows(own_sql("status.sql"), lookback=lookback)
    ]
    pieces = model.load(Piece, own_sql("unfinished.sql"), lookback=lookback)
    verdicts = verdicts_on(model, pieces, zone)
    waits = [Wait(**vars(piece), verdict=verdicts[piece.host, piece.id]) for piece in pieces]
    return FleetStatus(
        agents=msgspec.convert(agents, tuple[AgentStatus, ...]),
        waits=tuple(waits),
        incidents=tuple(OpenIncident(host, i.id, i.rule, i.severity, i.agent, i.title) for host, i in still_open),
        peers=tuple(model.load(PeerStatus, _PEERS)),
        gaps=tuple(model.gaps()),
        undone=tuple(
            incident.id
            for host in model.hosts
            for incident in undone_among([entry.incident for entry in host.incidents])
            if incident.closed_at and host.now - host.config.retention <= incident.closed_at <= host.now
        ),
    )
