"""Evaluates the fleet: reads what is new, builds the model, runs the rules, and decides on remedies."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, partial

from sweeper.config import Config
from sweeper.config.keys import known_keys
from sweeper.config.schema import GivenFolder
from sweeper.core.incidents import Incident, Status, Tracked
from sweeper.core.masking import Masker
from sweeper.core.result import Progress, SourceReport
from sweeper.core.times import Clock, as_utc, show_time, system_clock
from sweeper.detect.blocking import blocked_agents
from sweeper.detect.causes import absorb
from sweeper.detect.resolved import Respected, respect
from sweeper.detect.rules import RuleBook, load_rules
from sweeper.detect.runner import run_rules
from sweeper.detect.settings import check_settings, is_enabled, thresholds
from sweeper.detect.tracking import View, track
from sweeper.live.processes import SystemProcesses
from sweeper.live.seat_book import open_seat_book
from sweeper.model.archive import find_archive, fingerprint_of
from sweeper.model.build import is_large, link, load_facts
from sweeper.model.engine import Engine
from sweeper.model.expectations import load_expectations
from sweeper.model.ledger_facts import add_ledger_facts
from sweeper.model.live.presence import record_presence
from sweeper.model.live.seats import record_seats
from sweeper.model.recognition import recognise
from sweeper.model.window import build_model
from sweeper.recovery.plan import Plan
from sweeper.recovery.review import Review
from sweeper.recovery.routing import Router
from sweeper.recovery.sender import Sender
from sweeper.sources.finding import Source, find_sources
from sweeper.sources.parsing.catalog import Parser, load_parsers
from sweeper.sources.readers.batches import Reading
from sweeper.store import records
from sweeper.store.clock import clock_history
from sweeper.store.ingest import ingest
from sweeper.store.peers import look_at_peers
from sweeper.store.state import LOCK_PATIENCE, State, open_state
from sweeper.store.sweeps import has_live_sweep, load_sources, save_sources


@dataclass(frozen=True)
class Evaluation:
    now: datetime
    agents: int
    sources: list[SourceReport]
    open: list[Tracked]
    closed: list[Tracked]
    plan: Plan
    errors: list[str]
    engine: Engine  # open until the next look


@dataclass(frozen=True)
class Pipeline:
    config: Config
    state: State
    sources: Sequence[Source]
    parsers: Mapping[str, Parser]
    book: RuleBook
    masker: Masker
    clock: Clock
    environment: Mapping[str, str]
    as_of: datetime | None
    progress: Progress
    records: bool  # whether its verdicts go into the ledger
    models: ExitStack  # holds the last evaluation's model open, for the reports

    @property
    def resender(self) -> Sender:
        return Sender(self.state, Router(self.config, self.sources, self.environment), self.masker, self.clock)

    def evaluate(self) -> Evaluation:
        self.models.close()
        evaluation = self.detect(*self.models.enter_context(self.model()))
        if self.records:
            records.save_incidents(self.state, [*evaluation.open, *evaluation.closed])
        return evaluation

    def read(self) -> list[SourceReport]:
        return [ingest(source, self.state, self._reading(source)) for source in self.sources]

    @contextmanager
    def model(self) -> Iterator[tuple[Engine, list[SourceReport]]]:
        now = self.as_of or self.clock()  # taken first: all that happened before it will have been read
        with ExitStack() as stack:
            with ThreadPoolExecutor(1) as pool:  # DuckDB takes a tenth of a second to start
                starting = pool.submit(Engine, now, live=not self.as_of, scratch=self.state.scratch)
                stack.callback(lambda: starting.result().close())
                reports = self.read()
            engine = starting.result()
            archive = find_archive(self.state.model, self.fingerprint) if is_large(self.state) else None
            load, join = partial(self._load, engine, reports), partial(self._link, engine)
            build_model(engine, archive, self.state.model, self.config, load, join)
            yield engine, reports

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.parsers.values(), self.sources, self.config, thresholds(self.config, self.book))

    def _load(self, engine: Engine, reports: list[SourceReport]) -> None:
        load_facts(engine, self.state, self.sources, {report.name: report.problems for report in reports})

    def _link(self, engine: Engine) -> None:
        recognise(engine, self.state, self.sources)
        if engine.live:
            engine.insert("facts.peers", [asdict(peer) for peer in look_at_peers(self.config)])
        add_ledger_facts(engine, self.state, None if self.records else engine.now)
        limits = thresholds(self.config, self.book)
        book = open_seat_book(self.state, writes=self.records)
        look_at_clis = partial(
            record_presence, config=self.config, environment=self.environment, ran_here=book.ran_here
        )
        seat_sessions = partial(record_seats, book=book, processes=SystemProcesses())
        expected = load_expectations(self.config, self.state, self.masker, looks=True, until=self.as_of)
        link(engine, self.parsers.values(), self.config.recovery.sender, limits, look_at_clis, seat_sessions, expected)
        if expected and engine.live and not self._by_hand:
            expected.save(self.state, engine.now)

    @property
    def _by_hand(self) -> bool:
        return any(isinstance(source, GivenFolder) for source in self.config.source)

    def detect(self, engine: Engine, reports: list[SourceReport]) -> Evaluation:
        """Runs the rules, and plans recovery.

        It opens and closes no incident in the ledger: only a sweep does, which also tells people.
        """
        review = Review(engine, self.state if self.records else None, self.config, self.book)
        clock = clock_history(self.state, engine.now) if engine.live else None
        findings = run_rules(engine, self.book, self.config, clock.believed if clock else None)
        found = review.with_holds(absorb(findings.found, self.book))
        everything = [tracked.incident for tracked in found]
        reports = [_with_model(engine, report, everything) for report in reports]
        blind = {report.name for report in reports if report.problems}
        swept, addressed = {report.name for report in reports}, {s.name for s in self.sources if s.config.url}
        known = records.load_incidents(self.state, Status.OPEN) if self.records else []
        view = View(
            engine.now,
            self.config.lookback,
            sources=swept,
            blind=blind,
            failed_rules=findings.failed,
            addressed=addressed,
            peers={str(peer.state) for peer in self.config.peer},
            by_hand=self._by_hand,
            work=review.work_of(tracked.incident for tracked in known),
            switched_off={t.incident.id for t in known if not is_enabled(self.config, t.incident)},
            clock=clock,
        )
        kept = respect(self.state, found, known, view, self.book) if self.records else Respected(found, known, [])
        update = track(kept.found, kept.known, view, self.book, partial(records.has_incident, self.state))

        incidents = [tracked.incident for tracked in update.open]
        own_rules = self.config.rules_path
        # A loop that a person has resolved still blocks sends.
        blocked = blocked_agents(review.agent_ids, [*incidents, *everything], self.book, findings.failed, own_rules)
        plan = review.plan(incidents, blocked, blind)
        current = [replace(t, incident=new) for t, new in zip(update.open, plan.incidents, strict=True)]
        closed = [*update.closed, *kept.closed]
        agents = engine.rows("SELECT count(*) AS n FROM agents WHERE registered")[0]["n"]
        unread = engine.rows("SELECT problem FROM expectations WHERE problem IS NOT NULL")
        errors = [*findings.failed.values(), *(row["problem"] for row in unread)]
        return Evaluation(engine.now, agents, reports, current, closed, plan, errors, engine)

    def _reading(self, source: Source) -> Reading:
        progress = partial(self.progress, source.kind or source.name)
        return Reading(source.path, self.clock, not self.as_of, self.masker, progress, self.state.scratch)


@contextmanager
def open_pipeline(
    config: Config,
    clock: Clock = system_clock,
    environment: Mapping[str, str] = os.environ,
    *,
    as_of: datetime | None = None,
    progress: Progress | None = None,
    patience: float = LOCK_PATIENCE,
) -> Iterator[Pipeline]:
    """Holds the state's lock, so nothing else sends meanwhile."""
    parsers, book = load_parsers(config.parsers_path), load_rules(config.rules_path)
    check_settings(config, book)
    with open_state(config.state_path, patience, environment) as state, ExitStack() as models:
        sources = find_sources(config.source, parsers, {path: kind for _, kind, path in load_sources(state)})
        # A look into the past must not open or close the incidents of a live fleet.
        keeps = not (as_of and has_live_sweep(state))
        if keeps:
            save_sources(state, [(s.name, s.kind, str(s.path)) for s in sources if s.kind])
        masker = Masker(known_keys(config, environment))
        yield Pipeline(
            config, state, sources, parsers, book, masker, clock, environment, as_of, progress or _ignore, keeps, models
        )


def _ignore(name: str, done: int, total: int) -> None:
    """Stands in when nobody shows progress."""


def _with_model(engine: Engine, report: SourceReport, incidents: list[Incident]) -> SourceReport:
    """Adds what only the parser and the rules could tell about a source."""
    parsed = engine.rows("SELECT problem FROM facts.problems WHERE source = ?", report.name)
    ruled = [item.text for i in incidents if report.name in i.sources for item in i.items if item.kind == "source"]
    problems = tuple(dict.fromkeys([*report.problems, *(row["problem"] for row in parsed), *ruled]))
    sql = """
        SELECT agent FROM agents
        WHERE fleet = ? AND registered AND NOT witnessed AND NOT passive AND disabled_since IS NULL
          AND agent NOT IN (FROM facts.own_names)
        ORDER BY agent
    """
    unseen = [row["agent"] for row in engine.rows(sql, report.name)]
    note = f"no transcript was found for {', '.join(unseen)}, so their lost work cannot be proven or re-sent"
    own = engine.rows("FROM sources WHERE source = ?", report.name)[0]
    last_event_at, notes = own["last_event_at"] and as_utc(own["last_event_at"]), [*report.notes, *(own["notes"] or ())]
    if engine.live and last_event_at and last_event_at > engine.now + timedelta(hours=1):
        notes.append(f"its newest event is dated {show_time(last_event_at)}, which has not come yet; check the clock")
    return replace(
        report,
        problems=problems,
        notes=(*notes, note) if unseen else tuple(notes),
        last_event_at=last_event_at,
    )
