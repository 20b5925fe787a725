"""Looks at this machine for what no file of a source says. Only a live sweep may; in a copy there are no answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from sweeper.core.bounded_http import call
from sweeper.core.errors import first_line
from sweeper.live.processes import Missing, Process, ProcessTable
from sweeper.model.engine import Engine, Row
from sweeper.model.scripts import Script
from sweeper.sources.finding import Source
from sweeper.sources.readers.small_files import LARGEST_FILE

_DAEMON_PATIENCE = 5.0  # seconds
_Probe = Callable[[Row], Row | None]


def answer_questions(script: Script, processes: ProcessTable) -> None:
    """Adds the answers to a parser's questions.

    A parser's step asks by creating `ask_<name>`. Later steps find the answers in `<name>`.
    """
    probes: Mapping[str, tuple[str, _Probe]] = {
        "processes": (
            "pid BIGINT, running BOOLEAN, started_at TIMESTAMP, command VARCHAR",
            lambda asked: _process(processes, asked["pid"]),
        ),
        "mentions": ("path VARCHAR, text VARCHAR, found BOOLEAN", lambda asked: _mention(asked["path"], asked["text"])),
    }
    for name, (columns, probe) in probes.items():
        if script.makes(f"ask_{name}") and not script.makes(name):
            script.add_call(partial(_answer, name, columns, probe), reads=[f"ask_{name}"], writes=name)


def _answer(name: str, columns: str, probe: _Probe, engine: Engine) -> None:
    engine.db.execute(f"CREATE OR REPLACE TABLE {name} ({columns})")
    asked = engine.rows(f"SELECT DISTINCT * FROM ask_{name}") if engine.live else []
    engine.insert(name, [answer for row in asked if None not in row.values() and (answer := probe(row))])


def _process(processes: ProcessTable, pid: int) -> Row | None:
    found = processes.find(pid)
    if isinstance(found, Process):
        command = " ".join(found.command).encode(errors="replace").decode()
        return {"pid": pid, "running": True, "started_at": found.started, "command": command or None}
    return {"pid": pid, "running": False} if found is Missing.GONE else None


def _mention(path: str, text: str) -> Row | None:
    """Tells whether a file holds a text. Nothing else of it is kept: such files hold keys."""
    file = Path(path)
    try:
        if not file.is_file():
            return None
        with file.open("rb") as handle:
            return {"path": path, "text": text, "found": text.encode() in handle.read(LARGEST_FILE)}
    except (OSError, ValueError):
        return None


def silent_daemons(sources: Sequence[Source]) -> Iterator[Row]:
    """Yields the rows of `facts.daemons`. Only an address that the config gives is ever asked."""
    for source in sources:
        if source.config.url and source.parser and source.parser.spec.health:
            url = source.config.url.rstrip("/") + source.parser.spec.health
            if trouble := _ask(url) and _ask(url):
                shown = url.rpartition("@")[2]  # without a password
                untimed = dict.fromkeys(("time", "earliest", "latest"))
                evidence = {"source": shown, "locator": "GET", "excerpt": trouble, **untimed}
                problem = f"does not answer at {shown} ({trouble})"
                yield {"source": source.name, "name": "server", "problem": problem, "evidence": evidence}


def _ask(url: str) -> str | None:
    """Asks a server whether it runs, and returns the problem if not.

    Any answer but a proxy's word that nothing is behind it shows a running server.
    """
    import httpx  # a sweep with no address needs none

    try:
        status = call("GET", url, _DAEMON_PATIENCE).response.status_code
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        return first_line(error)
    return f"HTTP {status}" if status in (502, 503, 504) else None
