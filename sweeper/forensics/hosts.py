"""Builds one host's model, from its state or straight from its sources."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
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
from sweeper.model.kept import Kept, attach_kept, copy_kept, find_kept, recipe_of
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

KEPT = "kept"  # the folder, in a host's scratch, for its copy of a kept model
_BETWEEN_SWEEPS = timedelta(hours=1)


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
    kept: bool = False  # its model is the one that its last full look kept
    behind: bool = False  # and was used in place of reading what is new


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
            sources = stored_sources(state, parsers)
            kept = _usable_look(state, recipe_of(parsers.values(), config), config, scope, clock() if fresh else None)
            if kept and copy_kept(kept, state, scratch / KEPT):
                engine = models.enter_context(closing(Engine(kept.now, live=kept.live, scratch=scratch)))
                attach_kept(engine, kept, scratch / KEPT)
            else:
                kept, evidence, problems = None, state, unparsed(sources)
                now = scope.as_of or (clock() if fresh else last[0])
                if fresh:
                    sources = present_sources(sources, parsers)
                    evidence = reading.enter_context(fork_state(state, scratch / "fork"))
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
        host = Host(
            config.host, config, engine.now, engine.live, folder, last[0], local, is_paused(folder), tuple(sources),
            incidents, masker, kept is not None, bool(kept and fresh),
        )  # fmt: skip
        yield host, engine


def _usable_look(state: State, recipe: str, config: Config, scope: Scope, present: datetime | None) -> Kept | None:
    """`present` is given where the sources could be read afresh instead."""
    kept = None if scope.as_of else find_kept(state, recipe)
    if not kept or any(done.created_at >= kept.now for done in load_decisions(state, DecisionKind.DONE)):
        return None
    if present is None:
        return kept
    sent_since = any(attempt.created_at >= kept.now for attempt in load_attempts(state))
    recent = timedelta() <= present - kept.now < config.full_look_every + _BETWEEN_SWEEPS
    return kept if scope.quick and recent and not sent_since else None


def _with_ledger(engine: Engine, state: State) -> tuple[Listed, ...]:
    listed = tuple(list_incidents(state, None, engine.now))
    load_ledger(engine, state, listed)
    return listed
