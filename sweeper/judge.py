"""One look at the fleet: reads what is new, builds the model, runs the rules, and decides on remedies."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from sweeper.config import Config
from sweeper.detect.causes import absorb
from sweeper.detect.rules import RuleBook
from sweeper.detect.runner import run_rules
from sweeper.detect.tracking import View, track
from sweeper.incidents import Attempt, Incident, Status
from sweeper.ingest import ingest
from sweeper.masking import Masker
from sweeper.model.build import link, load_facts
from sweeper.model.engine import Engine
from sweeper.parsing.catalog import Parser
from sweeper.readers.batches import Reading
from sweeper.recovery.confirm import confirm
from sweeper.recovery.facts import sightings
from sweeper.recovery.plan import Order, plan
from sweeper.result import Progress, SourceReport
from sweeper.sources import Source
from sweeper.store import records
from sweeper.store.actions import load_attempts, save_attempts
from sweeper.store.records import Tracked
from sweeper.store.state import State
from sweeper.times import Clock


@dataclass(frozen=True)
class Verdict:
    now: datetime
    agents: int
    sources: list[SourceReport]
    open: list[Tracked]
    closed: list[Tracked]
    attempts: list[Attempt]
    orders: list[Order]
    errors: list[str]


@dataclass(frozen=True)
class Judge:
    config: Config
    state: State
    sources: Sequence[Source]
    parsers: Mapping[str, Parser]
    book: RuleBook
    masker: Masker
    clock: Clock
    as_of: datetime | None
    progress: Progress
    records: bool  # whether its verdicts go into the ledger

    def look(self) -> Verdict:
        now = self.as_of or self.clock()  # taken first: all that happened before it will have been read
        reports = [ingest(source, self.state, self._reading(source)) for source in self.sources]
        with closing(Engine(now, live=not self.as_of, scratch=self.state.scratch)) as engine:
            load_facts(engine, self.state, self.sources, {report.name: report.problems for report in reports})
            link(engine, self.parsers.values(), self.config.recovery.sender)
            return self._verdict(engine, reports)

    def _reading(self, source: Source) -> Reading:
        progress = partial(self.progress, source.kind or source.name)
        return Reading(source.path, self.clock, not self.as_of, self.masker, progress, self.state.scratch)

    def _verdict(self, engine: Engine, reports: list[SourceReport]) -> Verdict:
        findings = run_rules(engine, self.book, self.config)
        found = absorb(findings.found, self.book)
        reports = [_with_model(engine, report, [tracked.incident for tracked in found]) for report in reports]
        blind = {report.name for report in reports if report.problems}
        view = View(engine.now, self.config.lookback, {report.name for report in reports}, blind, findings.failed)
        known = records.load_incidents(self.state, Status.OPEN) if self.records else []
        update = track(found, known, view, self.book, partial(records.has_incident, self.state))

        stored = load_attempts(self.state) if self.records else []
        attempts = confirm(stored, sightings(engine))
        incidents = [tracked.incident for tracked in update.open]
        looping = self._looping(engine, incidents, findings.failed)
        planned = plan(engine, incidents, attempts, self.config.recovery, looping=looping, blind=blind)
        current = [replace(t, incident=incident) for t, incident in zip(update.open, planned.incidents, strict=True)]
        if self.records:
            records.save_incidents(self.state, [*current, *update.closed])
            save_attempts(self.state, [new for new, old in zip(attempts, stored, strict=True) if new != old])
        agents = engine.rows("SELECT count(*) AS n FROM agents WHERE registered")[0]["n"]
        errors = list(findings.failed.values())
        return Verdict(engine.now, agents, reports, current, update.closed, attempts, planned.orders, errors)

    def _looping(self, engine: Engine, incidents: list[Incident], failed: Mapping[str, str]) -> set[str]:
        """The agents that nothing may be sent to. If a rule that would know did not run, that is all of them."""
        blocking = {name for name, rule in self.book.rules.items() if rule.header.blocks_sends}
        if any(name in blocking or name in self.book.broken for name in failed):
            return {row["agent_id"] for row in engine.rows("SELECT agent_id FROM agents")}
        return {agent_id for incident in incidents if incident.rule in blocking for agent_id in incident.agent_ids}


def _with_model(engine: Engine, report: SourceReport, incidents: list[Incident]) -> SourceReport:
    """Adds what only the parser and the rules could tell about a source."""
    parsed = engine.rows("SELECT problem FROM facts.problems WHERE source = ?", report.name)
    ruled = [item.text for i in incidents if report.name in i.sources for item in i.items if item.kind == "source"]
    problems = tuple(dict.fromkeys([*report.problems, *(row["problem"] for row in parsed), *ruled]))
    sql = """
        SELECT agent FROM agents
        WHERE fleet = ? AND registered AND transcripts_since IS NULL AND disabled_since IS NULL
          AND agent NOT IN (FROM facts.own_names)
        ORDER BY agent
    """
    unseen = [row["agent"] for row in engine.rows(sql, report.name)]
    note = f"no transcript was found for {', '.join(unseen)}, so their lost work cannot be proven or re-sent"
    return replace(report, problems=problems, notes=report.notes + (note,) * bool(unseen))
