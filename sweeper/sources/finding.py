"""Turns the paths that a person gave into sources, each with the parser that recognises it."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from sweeper.config import SourceConfig
from sweeper.core.documents import suggest
from sweeper.core.errors import ConfigError
from sweeper.sources.parsing.catalog import Parser
from sweeper.sources.parsing.nested import nested_folders


@dataclass(frozen=True)
class Source:
    name: str  # part of every id that comes from it
    path: Path
    parser: Parser | None
    config: SourceConfig
    problem: str | None = None  # why it cannot be read at all

    @property
    def kind(self) -> str | None:
        return self.parser.kind if self.parser else None

    @property
    def route(self) -> str | None:
        """The name of the route that speaks its fleet's API."""
        return self.parser.spec.route if self.parser else None


def find_sources(
    configs: Iterable[SourceConfig], parsers: Mapping[str, Parser], known: Mapping[str, str]
) -> list[Source]:
    """Identifies the config's sources, and those nested in them.

    `known` gives the kind of each path that was swept before, so that one which vanishes keeps its evidence.

    Fleets come first. A transcript read after the store holds every delivery that the store speaks of.
    """
    found: dict[tuple[Path, str | None], Source] = {}
    for config in configs:
        source = _identify(config, parsers, known)
        found.setdefault((source.path, source.kind), source)
    for source in list(found.values()):
        for nested in _nested(source, parsers):
            found.setdefault((nested.path, nested.kind), nested)
    return sorted(found.values(), key=lambda source: not (source.parser and source.parser.spec.tables))


def _identify(config: SourceConfig, parsers: Mapping[str, Parser], known: Mapping[str, str]) -> Source:
    if config.kind and config.kind not in parsers:
        raise ConfigError(f"source {config.path} has the unknown kind {config.kind!r}; {suggest(config.kind, parsers)}")
    path = Path(os.path.realpath(config.path))
    problem = _unreadable(path)
    if (shown := os.fsencode(path).decode(errors="backslashreplace")) != str(path):
        path, problem = Path(shown), f"{shown}: its name is not UTF-8; rename it"
    fitting = [] if problem else [parser for parser in parsers.values() if is_recognised(parser, path)]
    expected = parsers.get(config.kind or known.get(str(path), ""))
    parser = expected if expected and (config.kind or expected in fitting or not fitting) else next(iter(fitting), None)
    if not problem and parser not in fitting and (fitting or not parser or not _has(path, parser.spec.unused)):
        problem = _unrecognised(path, parser, fitting, parsers)
    name = config.name or default_name(parser.kind if parser else "unknown", str(path))
    return Source(name, path, parser, config, problem)


def _unreadable(path: Path) -> str | None:
    try:
        with os.scandir(path):
            return None
    except FileNotFoundError:
        return f"{path}: no such folder; check the path, or remove this source"
    except NotADirectoryError:
        return f"{path}: is a file; give the folder of the install that holds it"
    except OSError as error:
        return f"{path}: cannot be read ({error.strerror}); run sweeper as the fleet's user"


def is_recognised(parser: Parser, path: Path) -> bool:
    return _has(path, parser.spec.recognise)


def _has(path: Path, marks: Iterable[str]) -> bool:
    return any(next(path.glob(mark), None) for mark in marks)


def _unrecognised(path: Path, wanted: Parser | None, fitting: list[Parser], parsers: Mapping[str, Parser]) -> str:
    if wanted and fitting:
        return f"{path}: is a {fitting[0].kind} folder, not a {wanted.kind} one; correct its kind"
    if wanted:
        return f"{path}: is not a {wanted.kind} folder (it has no {wanted.spec.recognise[0]}); check the path"
    marks = ", ".join(f"{parser.kind} has {parser.spec.recognise[0]}" for parser in parsers.values())
    return f"{path}: is not a folder that sweeper knows; give an install's top folder ({marks})"


def _nested(source: Source, parsers: Mapping[str, Parser]) -> Iterator[Source]:
    """Yields the transcript folders that a fleet keeps inside its own, or names."""
    for kind, path in nested_folders(source.path, source.parser.spec) if source.parser and not source.problem else ():
        if kind in parsers and is_recognised(parsers[kind], path):
            yield _identify(SourceConfig(path=str(path), kind=kind), parsers, {})


def default_name(kind: str, path: str) -> str:
    return f"{kind}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:6]}"
