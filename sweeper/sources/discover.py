"""Finds the fleets and transcripts on this machine. Each parser names the usual places of its kind."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sweeper.config import SourceConfig
from sweeper.core.clis import Cli, cli_named
from sweeper.core.documents import anchor
from sweeper.core.errors import UsageError
from sweeper.sources.finding import find_sources, is_recognised
from sweeper.sources.parsing.catalog import Parser
from sweeper.sources.parsing.spec import PortSpec

_WORKING_DIRECTORY = re.compile(r"WorkingDirectory(?:\s*=\s*|</key>\s*<string>)([^\n<]+)")


@dataclass(frozen=True)
class Found:
    kind: str
    path: Path
    url: str | None = None
    route: str | None = None  # as its parser names it

    @property
    def cli(self) -> Cli | None:
        """The CLI whose home it is, or None for a fleet."""
        return cli_named(self.kind)


def discover(home: Path, environment: Mapping[str, str], parsers: Mapping[str, Parser]) -> list[Found]:
    found = (_identify(path, parsers) for path in _places(home, environment, parsers))
    return list(dict.fromkeys(one for one in found if isinstance(one, Found)))


def unswept(swept: Iterable[Path], environment: Mapping[str, str], parsers: Mapping[str, Parser]) -> list[Path]:
    """Lists the fleets and CLI homes in the usual places that are not among `swept`. It reads no file of theirs."""
    places = _places(Path(environment["HOME"]), environment, parsers) if environment.get("HOME") else ()
    known, found = set(swept), []
    with suppress(OSError):  # a home that may not be read is another user's
        for path in dict.fromkeys(Path(os.path.realpath(place)) for place in places):
            if path not in known and any(is_recognised(parser, path) for parser in parsers.values()):
                found.append(path)
    return found


def recognise(path: Path, parsers: Mapping[str, Parser]) -> Found:
    """Identifies a folder that a person named, or raises."""
    found = _identify(path, parsers)
    if isinstance(found, str):
        raise UsageError(found)
    return found


def _identify(path: Path, parsers: Mapping[str, Parser]) -> Found | str:
    # A fleet's own transcript folders come with it, and need no entry.
    real = Path(os.path.realpath(path))
    source = next(s for s in find_sources([SourceConfig(path=str(real))], parsers, {}) if s.path == real)
    if source.problem or not source.parser:
        return source.problem or ""
    return Found(source.parser.kind, real, _url(source.parser.spec.port, real), source.route)


def _places(home: Path, environment: Mapping[str, str], parsers: Mapping[str, Parser]) -> Iterator[Path]:
    """Lists the folders that may hold an install, the fleets' before the CLIs'."""
    for parser in sorted(parsers.values(), key=lambda parser: cli_named(parser.kind) is not None):
        install = parser.spec.install
        for service in sorted(path for pattern in install.services for path in home.glob(pattern)):
            with suppress(OSError, ValueError):
                if named := _WORKING_DIRECTORY.search(service.read_text(encoding="utf-8")):
                    yield anchor(named[1].strip().replace("%h", "~"), home)
        for pattern in install.places:
            yield from sorted(home.glob(pattern))
        yield from (anchor(environment[name], Path.cwd()) for name in install.variables if environment.get(name))


def _url(spec: PortSpec | None, root: Path) -> str | None:
    # Only the port is taken: agents can write to the log, and the signed messages must stay on this machine.
    port = (_logged_port(spec, root) or _default_port(spec, root)) if spec else None
    return f"http://127.0.0.1:{port}" if port else None


def _logged_port(spec: PortSpec, root: Path) -> int | None:
    """Finds the port that the server logged at its last start."""
    with suppress(OSError):
        for path in sorted(root.glob(spec.logs), key=os.path.getmtime, reverse=True):
            said = [port for part in _ends(path, spec.ends) for port in re.findall(spec.pattern.encode(), part)]
            if said and said[-1].isdigit():
                return int(said[-1])
    return None


def _default_port(spec: PortSpec, root: Path) -> int | None:
    name = spec.default_in
    # The usual folder may be a link to another disk.
    return spec.default if not name or root.name == name or str(root) == os.path.realpath(Path.home() / name) else None


def _ends(path: Path, length: int | None) -> list[bytes]:
    """Reads so many bytes from each end of a file, or else all of it."""
    with path.open("rb") as log:
        start = log.read(length)
        log.seek(max(log.tell(), os.fstat(log.fileno()).st_size - (length or 0)))
        return [start, log.read(length)]
