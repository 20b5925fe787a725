"""Reads what the sources have gained since the last sweep, into a private fork of the state."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sweeper.config import SourceConfig
from sweeper.core.masking import Masker
from sweeper.core.times import Clock
from sweeper.sources.finding import Source, find_sources
from sweeper.sources.parsing.catalog import Parser
from sweeper.sources.readers.batches import Reading
from sweeper.store.ingest import ingest
from sweeper.store.state import State
from sweeper.store.sweeps import load_sources


def stored_sources(state: State, parsers: Mapping[str, Parser]) -> list[Source]:
    """Lists the sources as the ledger names them. It looks at no folder, since they may be another host's."""
    return [
        Source(name, Path(path), parsers.get(kind), SourceConfig(path=path, kind=kind, name=name))
        for name, kind, path in load_sources(state)
    ]


def unparsed(sources: Sequence[Source]) -> dict[str, tuple[str, ...]]:
    """Returns a problem for each source whose parser is not loaded now: it would seem to hold nothing."""
    fix = "give the --config whose parsers_dir has it"
    return {
        source.name: (f"{source.path}: was swept with the parser {source.config.kind!r}, which is not here; {fix}",)
        for source in sources
        if source.config.kind and not source.parser
    }


def present_sources(stored: Sequence[Source], parsers: Mapping[str, Parser]) -> list[Source]:
    """Lists the stored sources in reading order, each with its problem, and the folders now nested in them."""
    found = find_sources([source.config for source in stored if source.parser], parsers, {})
    return [*found, *(source for source in stored if not source.parser)]


def catch_up(
    state: State, fork: State, sources: Sequence[Source], masker: Masker, clock: Clock
) -> dict[str, tuple[str, ...]]:
    """Returns the problems of each source, which name the evidence of `state` and not the links to it."""

    def problems(source: Source) -> tuple[str, ...]:
        report = ingest(
            source,
            fork,
            Reading(root=source.path, clock=clock, live=True, masker=masker, progress=_unshown, scratch=fork.scratch),
        )
        return tuple(problem.replace(str(fork.evidence), str(state.evidence)) for problem in report.problems)

    return {source.name: problems(source) for source in sources if source.parser}


def _unshown(done: int, total: int) -> None:
    """Shows no progress. What one sweep's interval adds is too little for a progress bar."""
