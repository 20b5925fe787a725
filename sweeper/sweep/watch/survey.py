"""The sources' files as they stand, known by size, time and inode alone."""

import fnmatch
import functools
import heapq
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from sweeper.config import Config
from sweeper.sources.finding import Source, find_sources
from sweeper.sources.parsing.catalog import Parser
from sweeper.sources.parsing.patterns import compile_pattern
from sweeper.sources.parsing.spec import LogSpec, StreamSpec, TableSpec
from sweeper.sweep.file_stats import Stat, stat_file, stat_files

_MOST_PEEKED = 1 << 20  # bytes
_LONGEST_LINE = 4096  # that is looked back for
_MOST_POLLED = 50  # files
_WILD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Folder:
    path: Path
    deep: bool  # its subfolders matter too
    inode: int  # a folder that is replaced must be watched anew


@dataclass(frozen=True)
class Survey:
    files: Mapping[str, Stat]
    problems: frozenset[str]
    folders: frozenset[Folder]
    names: frozenset[str]  # patterns for the last part of any file's path
    logs: Mapping[str, tuple[bytes, ...]]  # for each live log, texts of which any line that counts has one

    def may_matter(self, path: str) -> bool:
        """Tells whether a file that has changed since this survey may hold news."""
        if path in self.logs:
            return not self._gained_only_routine(path)
        return any(fnmatch.fnmatchcase(path.rpartition("/")[2], name) for name in self.names)

    def stirred(self) -> Iterator[str]:
        """Yields those of the newest files that have changed. macOS may give no event for a file that is held open."""
        return (path for path in self._newest if stat_file(path) != self.files[path])

    @functools.cached_property
    def _newest(self) -> list[str]:
        return heapq.nlargest(_MOST_POLLED, self.files, key=lambda path: self.files[path][1])

    def has_news(self, later: "Survey") -> bool:
        changed = {path for path, _ in self.files.items() ^ later.files.items()}
        return not all(path in self.logs and self._gained_only_routine(path) for path in changed)

    def _gained_only_routine(self, path: str) -> bool:
        """Tells whether a log has gained only routine lines.

        An open dashboard writes to the log every second, and none of that is evidence.
        """
        size, _, inode, _ = self.files[path]
        try:
            with Path(path).open("rb") as log:
                stat = os.fstat(log.fileno())
                if stat.st_ino != inode or not size < stat.st_size <= size + _MOST_PEEKED:
                    return False
                log.seek(start := max(0, size - _LONGEST_LINE))
                unfinished = log.read(size - start).rpartition(b"\n")[2]
                gained = unfinished + log.read(_MOST_PEEKED)
        except OSError:
            return False
        return not any(needle in gained for needle in self.logs[path])


def places_of(sources: Iterable[Source]) -> dict[str, list[str]]:
    """Gives the globs of the files that are read below each source's folder."""
    places: dict[str, list[str]] = {}
    for source in sources:
        specs = source.parser.spec.streams.values() if source.parser else ()
        places.setdefault(str(source.path), []).extend({glob for spec in specs for glob in _globs(spec)})
    return places


def take_survey(config: Config, parsers: Mapping[str, Parser]) -> Survey:
    sources = find_sources(config.source, parsers, {})
    places = places_of(sources)
    files = stat_files(places)
    problems = {source.problem for source in sources if source.problem}
    folders = {folder for root, globs in places.items() for folder in _folders(Path(root), globs)}
    names = {glob.rpartition("/")[2] for globs in places.values() for glob in globs}
    logs = {
        str(source.path / name): spec
        for source in sources
        for spec in (source.parser.spec.logs.values() if source.parser else ())
        for name in spec.files
    }
    present = {
        path: tuple(_needle(line.pattern) for line in spec.lines.values())
        for path, spec in logs.items()
        if path in files
    }
    return Survey(files, frozenset(problems), frozenset(folders), frozenset(names), present)


@functools.cache
def _needle(pattern: str) -> bytes:
    return compile_pattern(pattern).needle.encode()


def _globs(spec: StreamSpec) -> tuple[str, ...]:
    if isinstance(spec, TableSpec):
        return spec.database, f"{spec.database}-wal"
    return (*spec.files, *spec.archives) if isinstance(spec, LogSpec) else spec.files


def _folders(root: Path, globs: Iterable[str]) -> Iterator[Folder]:
    """Yields the folders to watch, which are only those where the files are.

    An install also holds its agents' checkouts, which would use up the watches.
    """
    for glob in globs:
        parts = glob.split("/")[:-1]
        plain = list(takewhile(lambda part: not _WILD.search(part), parts))
        try:
            yield Folder(path := root.joinpath(*plain), plain != parts, path.stat().st_ino)
        except OSError:
            continue  # a pass will notice when it appears
