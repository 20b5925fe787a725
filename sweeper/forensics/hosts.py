"""Builds one host's model, from its state or straight from its sources."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from sweeper.config import Config
from sweeper.config.keys import known_keys
from sweeper.core.errors import StateError, UsageError
from sweeper.core.incidents import Incident
from sweeper.core.masking import Masker
from sweeper.core.result import Progress
from sweeper.core.times import Clock
from sweeper.detect.rules import load_rules
from sweeper.detect.settings import check_settings, thresholds
from sweeper.forensics.catch_up import catch_up, present_sources, stored_sources, unparsed
from sweeper.forensics.ledger import load_ledger
from sweeper.forensics.scope import Scope
from sweeper.live.processes import Missing, Process, SystemProcesses
from sweeper.live.seat_book import open_seat_book
from sweeper.model.archive import Archive, find_archive, fingerprint_of
from sweeper.model.build import link, load_facts
from sweeper.model.engine import Engine
from sweeper.model.expectations import load_expectations
from sweeper.model.ledger_facts import add_ledger_facts, closings
from sweeper.model.live.presence import record_presence
from sweeper.model.live.seats import record_seats
from sweeper.model.window import attach_stored, build_model
from sweeper.sources.finding import Source
from sweeper.sources.parsing.catalog import Parser, load_parsers
from sweeper.store.fork import fork_state
from sweeper.store.heartbeat import written_here
from sweeper.store.listing import Listed, list_incidents
from sweeper.store.pause import is_paused
from sweeper.store.peers import look_at_peers
from sweeper.store.records import save_incidents
from sweeper.store.state import State, read_state
from sweeper.store.sweeps import last_sweep
from sweeper.store.upkeep import expired_to
from sweeper.sweep.pipeline import open_pipeline
from sweeper.sweep.standing import current_verdict, files_are_unchanged

ARCHIVE = "archive"  # the folder, in a host's scratch, for its copy of the archive
_MOMENT = timedelta(seconds=30)  # for which even unsettled work is taken as a sweep left it


@dataclass(frozen=True)
class Host:
    name: str
    config: Config
    now: datetime  # the time that its model is judged by
    live: bool  # False for a copy, or a look into the past
    state: Path | None  # None where its sources were read directly
    swept_at: datetime | None  # the time that its last sweep judged by
    local: bool  # whether its sources' paths are this machine's
    paused: bool
    sources: tuple[Source, ...]
    incidents: tuple[Listed, ...]  # the open ones first, gravest first; then the closed, newest first
    masker: Masker
    judged_at: datetime | None = None  # set if nothing has changed since that time, whose model it has
    expired_to: datetime | None = None  # evidence that was read by this time may have expired

    def has_opened(self, incident: Incident) -> bool:
        """Tells whether an incident had opened by the host's time. A live one has, though a wrong clock dated it."""
        return self.live or incident.opened_at <= self.now


class _Elsewhere(SystemProcesses):
    """Another host's pids mean nothing here, and yesterday's mean nothing now."""

    def find(self, pid: int) -> Process | Missing:
        return Missing.UNKNOWN


@contextmanager
def from_sources(
    config: Config, scope: Scope, scratch: Path, clock: Clock, progress: Progress | None
) -> Iterator[tuple[Host, Engine]]:
    """Evaluates the sources once, into a state that is thrown away. It sends nothing, and tells nobody."""
    private = replace(config, state=str(scratch))
    with open_pipeline(private, clock, as_of=scope.as_of, progress=progress) as pipeline:
        if pipeline.sources and all(source.problem for source in pipeline.sources):
            raise UsageError("; ".join(source.problem or "" for source in pipeline.sources))
        with pipeline.model() as (engine, reports):
            save_incidents(pipeline.state, pipeline.detect(engine, reports).open)
            incidents, sources = _with_ledger(engine, pipeline.state), tuple(pipeline.sources)
            host = Host(
                config.host,
                config,
                engine.now,
                engine.live,
                None,
                None,
                True,
                False,
                sources,
                incidents,
                pipeline.masker,
            )
            yield host, engine


@contextmanager
def from_state(config: Config, scope: Scope, scratch: Path, clock: Clock) -> Iterator[tuple[Host, Engine]]:
    parsers, book = load_parsers(config.parsers_path), load_rules(config.rules_path)
    check_settings(config, book)
    limits = thresholds(config, book)
    folder, masker = config.state_path.absolute(), Masker(known_keys(config, os.environ))
    with ExitStack() as models:
        with read_state(folder) as state:  # the ledger is let go before anything is asked, however long that may take
            if (last := last_sweep(state)) is None:
                raise StateError(f"{folder}: no sweep has finished here yet; wait for the first one")
            (swept_at, was_live), local = last, written_here(folder)
            fresh = scope.fresh and local and was_live
            host = Host(
                config.host,
                config,
                now=scope.as_of or (clock() if fresh else swept_at),
                live=was_live and not scope.as_of,
                state=folder,
                swept_at=swept_at,
                local=local,
                paused=is_paused(folder),
                sources=tuple(stored_sources(state, parsers)),
                incidents=(),
                masker=masker,
                expired_to=expired_to(state),
            )
            fingerprint = fingerprint_of(parsers.values(), host.sources, config, limits)
            archived = not (scope.as_of or scope.whole)
            archive = find_archive(state.model, fingerprint, copy_to=scratch / ARCHIVE) if archived else None
            if archive and not fresh and all(closing["closed_at"] < archive.now for closing in closings(state)):
                host = dataclasses.replace(host, now=archive.now, live=archive.live)
                engine = models.enter_context(closing(Engine(host.now, live=host.live, scratch=scratch)))
                attach_stored(engine, archive, scratch / ARCHIVE)
            elif archive and fresh and _stands(archive, config, state, host.now):
                host = dataclasses.replace(host, judged_at=archive.now)
                engine = models.enter_context(closing(Engine(host.now, live=host.live, scratch=scratch)))
                attach_stored(engine, archive, scratch / ARCHIVE)
            else:
                if fresh:
                    host = dataclasses.replace(host, sources=tuple(present_sources(host.sources, parsers)))
                engine = models.enter_context(closing(Engine(host.now, live=host.live, scratch=scratch)))
                _build(engine, host, state, archive, parsers, limits, clock if fresh else None, scratch, scope.as_of)
            host = dataclasses.replace(host, incidents=_with_ledger(engine, state))
        yield host, engine


def _stands(archive: Archive, config: Config, state: State, now: datetime) -> bool:
    """Tells whether reading the sources and judging them would give the stored model again."""
    verdict = current_verdict(config, state, now)
    if not (verdict and verdict.result.complete and verdict.result.now == archive.now):
        return False
    return (verdict.settled or now - archive.now < _MOMENT) and files_are_unchanged(verdict)


def _build(
    engine: Engine,
    host: Host,
    state: State,
    archive: Archive | None,
    parsers: Mapping[str, Parser],
    limits: str,
    clock: Clock | None,
    scratch: Path,
    as_of: datetime | None,
) -> None:
    """Builds a host's model. With a `clock` it first reads what is new, and also looks at the CLIs."""

    def join() -> None:
        add_ledger_facts(engine, state, as_of)
        if host.live and host.local:
            engine.insert("facts.peers", [asdict(peer) for peer in look_at_peers(host.config)])
        book = open_seat_book(state, writes=False)
        look_at_clis = partial(record_presence, config=host.config, ran_here=book.ran_here) if clock else None
        seat_sessions = partial(record_seats, book=book, processes=SystemProcesses() if clock else None)
        looks = bool(clock) or not host.live
        expected = load_expectations(host.config, state, host.masker, looks=looks, local=host.local, until=as_of)
        link(engine, parsers.values(), host.config.recovery.sender, limits, look_at_clis, seat_sessions, expected)

    problems = unparsed(host.sources)
    with fork_state(state, scratch / "fork") if clock else nullcontext(state) as evidence:
        problems |= catch_up(state, evidence, host.sources, host.masker, clock) if clock else {}
        load = partial(load_facts, engine, evidence, host.sources, problems, None if host.local else _Elsewhere())
        build_model(engine, archive, scratch / ARCHIVE, host.config, load, join)


def _with_ledger(engine: Engine, state: State) -> tuple[Listed, ...]:
    listed = tuple(list_incidents(state, None, engine.now))
    load_ledger(engine, state, listed)
    return listed
