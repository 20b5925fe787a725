"""Spares a large fleet the full look when its last hours hold nothing new. docs/performance.md explains.

A glance decides nothing. Either the last full look stands as it is, or there is another. So what a glance gets wrong
for want of history can cost time, or delay an old matter until the next full look, but never an alarm or a send.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from sweeper.detect.causes import absorb
from sweeper.detect.runner import run_rules
from sweeper.incidents import Action, Certainty, Incident, Item, Severity
from sweeper.judge import Judge
from sweeper.model.build import is_large
from sweeper.model.engine import Engine, builtin_sql
from sweeper.recovery.facts import AgentFacts
from sweeper.recovery.pause import is_paused
from sweeper.result import SourceReport, SweepResult, add_reads
from sweeper.store.actions import load_attempts
from sweeper.store.holds import load_holds
from sweeper.times import as_utc, naive

VIEW = timedelta(hours=7)  # a little beyond the oldest work that is re-sent by default
_EDGE = timedelta(minutes=30)  # an item this near the start of the view may have lost its evidence to it
# What a verdict takes from the ledger.
_LEDGER = (
    "SELECT * FROM incidents WHERE status = 'open'",
    *(f"SELECT * FROM {table}" for table in ("actions", "decisions", "holds", "resolutions")),
)

Mark = tuple[str, ...]


@dataclass(frozen=True)
class _FullLook:
    result: SweepResult
    witnessed: frozenset[str]
    grounds: str  # a digest of all that it rested on, but for the evidence


@dataclass(frozen=True)
class Glance:
    result: SweepResult | None = None  # None calls for a full look
    reads: tuple[SourceReport, ...] = ()


def glance(judge: Judge, *, acting: bool) -> Glance:
    last = _last_look(judge, acting=acting)
    if last is None:
        return Glance()
    since = judge.clock() - VIEW
    with judge.model(since) as (engine, reports):
        if _damage(reports) != _damage(last.result.sources) or not _is_calm(judge, engine, last, since):
            return Glance(None, tuple(reports))
        events = {row["source"]: row["last_event_at"] for row in engine.rows("FROM sources")}
    sources = (_refreshed(old, new, events[new.name]) for old, new in zip(last.result.sources, reports, strict=True))
    paused = is_paused(judge.state.folder)
    return Glance(replace(last.result, now=engine.now, sources=tuple(sources), paused=paused))


def after_full_look(
    judge: Judge, glanced: Glance, result: SweepResult, agents: Mapping[str, AgentFacts]
) -> SweepResult:
    """Keeps it for later glances, and credits it with what the glance before it read."""
    if not judge.as_of and is_large(judge.state):
        standing = replace(result, closed=(), sent=(), notices=(), contained=(), full_look_at=result.now)
        witnessed = frozenset(agent_id for agent_id, agent in agents.items() if agent.witnessed)
        look = msgspec.json.encode(_FullLook(standing, witnessed, _grounds(judge))).decode()
        with judge.state.transaction() as ledger:
            ledger.execute("DELETE FROM full_look")
            ledger.execute("INSERT INTO full_look VALUES (?)", (look,))
    return replace(result, sources=add_reads([glanced.reads, result.sources]))


def _last_look(judge: Judge, *, acting: bool) -> _FullLook | None:
    """If it may still stand, as far as can be told without the evidence."""
    row = judge.state.ledger.execute("SELECT look FROM full_look").fetchone()
    if judge.as_of or not row:
        return None
    try:
        last = msgspec.json.decode(row[0], type=_FullLook)
    except msgspec.DecodeError:  # another version wrote it
        return None
    result, now = last.result, judge.clock()
    stands = (
        timedelta() <= now - result.now < judge.config.full_look_every
        and result.complete
        and result.acting == acting
        and not _is_recovering(judge, result, now)
        and last.grounds == _grounds(judge)
    )
    return last if stands else None


def _is_recovering(judge: Judge, result: SweepResult, now: datetime) -> bool:
    """Whatever may be sent, or was lately, is judged in full."""
    config = judge.config
    oldest = now - max(VIEW, config.recovery.max_age)
    tells = any(keys.tell_correspondents for keys in (config.recovery, *config.agents.values()))
    return (
        (result.acting and tells)
        or any(i.remedy.action in (Action.RESEND, Action.WAIT, Action.CONTAIN) for i in result.incidents)
        or (result.acting and any(i.remedy.action is Action.ASK for i in result.incidents))
        or any(_may_be_sent(i, item) and (item.time or now) >= oldest for i in result.incidents for item in i.items)
        or any(attempt.created_at >= oldest for attempt in load_attempts(judge.state))
        or bool(load_holds(judge.state))
    )


def _may_be_sent(incident: Incident, item: Item) -> bool:
    """Proven loss becomes owed once its agent can work again, and nothing that a glance compares changes with that."""
    lost = incident.certainty is Certainty.PROVEN and incident.severity is not Severity.INFO
    return item.owed or (lost and item.kind in ("message", "wake"))


def _grounds(judge: Judge) -> str:
    parsers = [judge.parsers[kind] for kind in sorted(judge.parsers)]
    files = [*(rule.path for rule in judge.book.rules.values()), *(step for p in parsers for step in p.steps)]
    parts = [
        judge.config,
        [(source.name, source.path, source.kind) for source in judge.sources],
        [parser.spec for parser in parsers],
        sorted(judge.book.broken),
        list(map(Path.read_bytes, files)),
        [judge.state.ledger.execute(sql).fetchall() for sql in _LEDGER],
    ]
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()


def _damage(reports: Iterable[SourceReport]) -> list[object]:
    return [(report.name, report.problems, report.bad_lines) for report in reports]


def _is_calm(judge: Judge, engine: Engine, last: _FullLook, since: datetime) -> bool:
    if engine.rows(builtin_sql("loose_ends.sql"), sorted(last.witnessed), naive(last.result.now)):
        return False
    findings = run_rules(engine, judge.book, judge.config)
    found = _marks([tracked.incident for tracked in absorb(findings.found, judge.book)])
    known = _marks(last.result.incidents)
    recent = {mark for mark, time in known.items() if time >= since + _EDGE}
    return not findings.failed and recent <= found.keys() <= known.keys()


def _marks(incidents: Collection[Incident]) -> dict[Mark, datetime]:
    """What the incidents say, item by item, and when each was last news."""
    return {
        (i.rule, i.severity, i.certainty, i.agent or "", item_id): time or i.last_at
        for i in incidents
        for item_id, time in [*((item.id, item.time) for item in i.items), ("", i.last_at)]
    }


def _refreshed(old: SourceReport, new: SourceReport, last_event_at: datetime | None) -> SourceReport:
    newest = as_utc(last_event_at) if last_event_at else old.last_event_at
    return replace(new, notes=old.notes, last_event_at=newest)
