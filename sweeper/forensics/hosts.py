"""Builds one host's model, from its state or straight from its sources."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from sweeper.alerts.listing import Listed, list_incidents
from sweeper.config import Config
from sweeper.config.keys import known_keys
from sweeper.errors import StateError, UsageError
from sweeper.forensics.catch_up import catch_up, fork_state, present_sources, stored_sources, unparsed
from sweeper.forensics.ledger import load_ledger
from sweeper.forensics.scope import Scope
from sweeper.incidents import DecisionKind
from sweeper.judge import open_judge
from sweeper.live.facts import record_presence
from sweeper.live.processes import Missing, Process, SystemProcesses
from sweeper.masking import Masker
from sweeper.model.build import link, load_facts
from sweeper.model.engine import Engine
from sweeper.parsing.catalog import load_parsers
from sweeper.peers import look_at_peers
from sweeper.recovery.pause import is_paused
from sweeper.recovery.review import settle
from sweeper.result import Progress
from sweeper.sources import Source
from sweeper.store.actions import load_attempts, load_decisions
from sweeper.store.heartbeat import written_here
from sweeper.store.records import save_incidents
from sweeper.store.state import State, read_state
from sweeper.store.sweeps import last_sweep
from sweeper.times import Clock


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


class _Elsewhere(SystemProcesses):
    """Another host's pids mean nothing here, and yesterday's mean nothing now."""

    def find(self, pid: int) -> Process | Missing:
        return Missing.UNKNOWN


@contextmanager
def from_sources(
    config: Config, scope: Scope, scratch: Path, clock: Clock, progress: Progress | None
) -> Iterator[tuple[Host, Engine]]:
    """One look, into a state that is thrown away. It sends nothing, and tells nobody."""
    private = replace(config, state=str(scratch))
    with open_judge(private, clock, as_of=scope.as_of, progress=progress) as judge:
        if judge.sources and all(source.problem for source in judge.sources):
            raise UsageError("; ".join(source.problem or "" for source in judge.sources))
        with judge.model() as (engine, reports):
            save_incidents(judge.state, judge.verdict(engine, reports).open)
            incidents, sources = _with_ledger(engine, judge.state), tuple(judge.sources)
            host = Host(
                config.host, config, engine.now, engine.live, None, None, True, False, sources, incidents, judge.masker
            )
            yield host, engine


@contextmanager
def from_state(config: Config, scope: Scope, scratch: Path, clock: Clock) -> Iterator[tuple[Host, Engine]]:
    parsers = load_parsers(config.parsers_path)
    folder, masker = config.state_path.absolute(), Masker(known_keys(config, os.environ))
    with ExitStack() as models:
        with ExitStack() as reading:  # the ledger is let go before anything is asked, however long that may take
            state = reading.enter_context(read_state(folder))
            if (last := last_sweep(state)) is None:
                raise StateError(f"{folder}: no sweep has finished here yet; wait for the first one")
            local, live = written_here(folder), last[1] and not scope.as_of
            fresh = scope.fresh and local and last[1]
            now = scope.as_of or (clock() if fresh else last[0])
            sources, evidence = stored_sources(state, parsers), state
            problems = unparsed(sources)
            if fresh:
                sources, evidence = (
                    present_sources(sources, parsers),
                    reading.enter_context(fork_state(state, scratch / "fork")),
                )
                problems |= catch_up(evidence, sources, masker, clock)
            engine = models.enter_context(closing(Engine(now, live=live, scratch=scratch)))
            load_facts(engine, evidence, sources, problems, None if local else _Elsewhere())
            if live and local:
                engine.insert("facts.peers", [asdict(peer) for peer in look_at_peers(config)])
            look_at_clis = partial(record_presence, config=config) if fresh else None
            link(engine, parsers.values(), config.recovery.sender, look_at_clis)
            if not scope.as_of:
                settle(engine, load_attempts(state), load_decisions(state, DecisionKind.DONE))
            incidents = _with_ledger(engine, state)
        paused = is_paused(folder)
        yield (
            Host(config.host, config, now, live, folder, last[0], local, paused, tuple(sources), incidents, masker),
            engine,
        )


def _with_ledger(engine: Engine, state: State) -> tuple[Listed, ...]:
    listed = tuple(list_incidents(state, None, engine.now))
    load_ledger(engine, state, listed)
    return listed
