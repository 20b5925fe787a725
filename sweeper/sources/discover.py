"""Finds the fleets and transcripts on this machine. It looks in the usual places, and a parser says what is there."""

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

_PINKY = "*[Pp][Ii][Nn][Kk][Yy]*"
_IN_HOME = (
    *(f"{folder}{_PINKY}" for folder in ("", "src/", "code/", "dev/", "git/", "[Pp]rojects/", "repos/", "work/")),
    *(".bb", ".bb-dev", ".bb-dev/*", ".agents/skills/*", ".claude", ".claude-*", ".codex"),
)
_VARIABLES = ("BB_DATA_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME")
_SERVICES = (f".config/systemd/user/{_PINKY}.service", f"Library/LaunchAgents/{_PINKY}.plist")
_WORKING_DIRECTORY = re.compile(r"WorkingDirectory(?:\s*=\s*|</key>\s*<string>)([^\n<]+)")
_LISTENS = re.compile(rb"(?:  Host: |Uvicorn running on http://)\S+:(\d{2,5})\b")
_BB_LISTENS = re.compile(rb'(?m)^(?=.*"msg": ?"Server listening").*"port": ?(\d{2,5})\b')
_LOG_END = 4 << 20  # bytes


@dataclass(frozen=True)
class Found:
    kind: str
    path: Path
    url: str | None = None

    @property
    def cli(self) -> Cli | None:
        """None for a fleet."""
        return cli_named(self.kind)


def discover(home: Path, environment: Mapping[str, str], parsers: Mapping[str, Parser]) -> list[Found]:
    found = (_identify(path, parsers) for path in _places(home, environment))
    return list(dict.fromkeys(one for one in found if isinstance(one, Found)))


def unswept(swept: Iterable[Path], environment: Mapping[str, str], parsers: Mapping[str, Parser]) -> list[Path]:
    """The fleets and CLI homes in the usual places that are not among `swept`. It reads no file of theirs."""
    places = _places(Path(environment["HOME"]), environment) if environment.get("HOME") else ()
    known, found = set(swept), []
    with suppress(OSError):  # a home that may not be read is another user's
        for path in dict.fromkeys(Path(os.path.realpath(place)) for place in places):
            if path not in known and any(is_recognised(parser, path) for parser in parsers.values()):
                found.append(path)
    return found


def recognise(path: Path, parsers: Mapping[str, Parser]) -> Found:
    """For a folder that a person named."""
    found = _identify(path, parsers)
    if isinstance(found, str):
        raise UsageError(found)
    return found


def _identify(path: Path, parsers: Mapping[str, Parser]) -> Found | str:
    # A fleet's own transcript folders come with it, and need no entry.
    real = Path(os.path.realpath(path))
    source = next(s for s in find_sources([SourceConfig(path=str(real))], parsers, {}) if s.path == real)
    if source.problem or not source.kind:
        return source.problem or ""
    return Found(source.kind, real, _url(source.kind, real))


def _url(kind: str, root: Path) -> str | None:
    if kind == "bb" and (port := _bb_port(root)):
        return f"http://127.0.0.1:{port}"
    # ~/.bb may be a link to another disk.
    if kind == "bb" and (root.name == ".bb" or str(root) == os.path.realpath(Path.home() / ".bb")):
        return "http://127.0.0.1:38886"
    return _pinkybot_url(root) if kind == "pinkybot" else None


def _places(home: Path, environment: Mapping[str, str]) -> Iterator[Path]:
    for service in sorted(path for pattern in _SERVICES for path in home.glob(pattern)):
        with suppress(OSError, ValueError):
            if named := _WORKING_DIRECTORY.search(service.read_text(encoding="utf-8")):
                yield anchor(named[1].strip().replace("%h", "~"), home)
    for pattern in _IN_HOME:
        yield from sorted(home.glob(pattern))
    yield from (anchor(environment[name], Path.cwd()) for name in _VARIABLES if environment.get(name))


def _bb_port(root: Path) -> int | None:
    """The one that the server logged at its last start."""
    with suppress(OSError):
        for log in sorted(root.glob("logs/server*.log"), key=os.path.getmtime, reverse=True):
            if said := _BB_LISTENS.findall(log.read_bytes()):
                return int(said[-1])
    return None


def _pinkybot_url(root: Path) -> str:
    """Where the daemon last said that it listens. Its log is too long to read whole, so only the ends are."""
    said = []
    with suppress(OSError), (root / "logs" / "api.log").open("rb") as log:
        said += _LISTENS.findall(log.read(_LOG_END))
        log.seek(max(log.tell(), os.fstat(log.fileno()).st_size - _LOG_END))
        said += _LISTENS.findall(log.read(_LOG_END))
    # Only the port is taken: agents can write to the log, and the signed messages must stay on this machine.
    return f"http://127.0.0.1:{int(said[-1]) if said else 8888}"
