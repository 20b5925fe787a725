"""Prints, for `--quiet` and `watch`, only what has changed since they last printed.

Each keeps its own note of that, so neither a watch nor a sweep run by hand swallows cron's mail.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path

import msgspec
from rich.console import Console

from sweeper.core.documents import write_text
from sweeper.core.incidents import Incident
from sweeper.core.result import SweepResult
from sweeper.reporting.guidance import Origin, needs_person
from sweeper.reporting.mail import send_mail
from sweeper.reporting.terminal import print_changes, problems_of


@dataclass(frozen=True)
class _Told:
    incidents: dict[str, str] = field(default_factory=dict)  # how each open one stood
    problems: frozenset[str] = frozenset()


def tell_changes(result: SweepResult, console: Console, *, mail: bool = False, watch: bool = False) -> None:
    """Tells what has changed since the last telling.

    With `mail`, what needs a person is mailed at once. It is printed if that fails.
    """
    note = Path(result.state, "told-watch.json" if watch else "told.json" if result.live else "told-as-of.json")
    before = _recall(note)
    now = _Told(
        {incident.id: _fingerprint(incident) for incident in result.incidents},
        # A count or a line number that moves on is the same problem.
        frozenset(_without_counts(problem) for problem in problems_of(result)),
    )
    if now != before or result.sent or result.closed or result.notices or result.contained:
        news = [i for i in result.incidents if now.incidents[i.id] != before.incidents.get(i.id)]
        origin = Origin(live=result.live, acting=result.acting, paused=result.paused)
        urgent = now.problems - before.problems or any(needs_person(incident, origin) for incident in news)
        if not (mail and urgent and _mail(result, news)):
            print_changes(result, news, console)
    if now != before:
        with suppress(OSError):  # then it is told again
            write_text(note, msgspec.json.encode(now).decode())


def _mail(result: SweepResult, news: list[Incident]) -> bool:
    text = StringIO()
    print_changes(result, news, Console(file=text, width=80, color_system=None))
    return send_mail(f"sweeper on {result.host} needs a person", text.getvalue())


def _fingerprint(incident: Incident) -> str:
    """Sums up what would be news of an incident.

    One more failed fire of the same schedule is no news. A new severity, remedy or outcome of a re-send is.
    """
    return " ".join(
        [incident.severity, incident.certainty, incident.remedy.action, *(a.status for a in incident.actions)]
    )


def _without_counts(problem: str) -> str:
    file, _, cause = problem.encode(errors="replace").decode().partition(": ")
    return f"{file}: {re.sub(r'[0-9]+', '', cause)}"


def _recall(note: Path) -> _Told:
    try:
        return msgspec.json.decode(note.read_bytes(), type=_Told)
    except (OSError, msgspec.DecodeError):
        return _Told()
