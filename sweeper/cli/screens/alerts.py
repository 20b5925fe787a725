"""Prints incidents, silences and channels on a terminal."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from rich.console import Console

from sweeper.alerts.checks import ChannelStatus, Check
from sweeper.core.incidents import Incident, Status
from sweeper.core.times import show_duration, show_time
from sweeper.core.titles import Titles, with_titles
from sweeper.reporting.context import ReportContext, subject_of
from sweeper.reporting.quantities import count
from sweeper.reporting.screen import GREEN, RED, SEVERITY_STYLES, YELLOW, Screen
from sweeper.store.silences import Silence

_INDENT = " " * 10


def print_incidents(
    listed: Sequence[ReportContext], swept_at: datetime | None, now: datetime, console: Console
) -> None:
    screen = Screen(console)
    still_open = sum(context.incident.status is Status.OPEN for context in listed)
    closed = f" and {len(listed) - still_open:,} closed" if len(listed) > still_open else ""
    # An empty list from a sweeper that has stopped must not read as good news.
    as_of = f", as of the sweep {show_duration(now - swept_at)} ago" if swept_at else ", and no sweep has ended yet"
    screen.wrapped("", f"{count(still_open, 'open incident')}{closed}{as_of}.")
    for context in listed:
        screen.blank()
        _incident(screen, context.shown)
    screen.show()


def _incident(screen: Screen, context: ReportContext) -> None:
    incident, now = context.incident, context.now
    if incident.closed_at:
        screen.whole(f"{incident.status:<10}", f"{subject(incident)}, {show_duration(now - incident.closed_at)} ago")
        screen.clipped(_INDENT, incident.title)
        screen.wrapped(_INDENT, incident.resolution)
        return
    lead, age = f"{incident.severity.upper():<10}", show_duration(context.age)
    screen.wrapped(lead, f"{subject(incident)} ({incident.certainty}, {age})", SEVERITY_STYLES[incident.severity])
    screen.wrapped(_INDENT, incident.title)
    screen.wrapped(_INDENT, f"Remedy: {incident.remedy.action}. {incident.remedy.reason}")
    if given := context.acknowledged:
        note = f": {given.note}" if given.note else "."
        screen.wrapped(_INDENT, f"Acknowledged by {given.by} {show_duration(now - given.at)} ago{note}")
    if silence := context.silenced:
        screen.wrapped(_INDENT, f"Silenced for {show_duration(silence.until - now)} more: {silence.reason}")


def subject(incident: Incident, titles: Titles | None = None) -> str:
    return f"{incident.id} {subject_of(with_titles(incident, titles or {}))}"


def scope(silence: Silence) -> str:
    parts = (("incident", silence.incidents), ("rule", silence.rules), ("agent", silence.agents))
    return " and ".join(f"{noun} {', '.join(names)}" for noun, names in parts if names) or "everything"


def print_silences(silences: Sequence[Silence], now: datetime, console: Console) -> None:
    screen = Screen(console)
    if not silences:
        screen.whole("No silence is in force.")
    for silence in silences:
        left = show_duration(silence.until - now)
        screen.wrapped(f"{silence.id}  ", f"{scope(silence)}, until {show_time(silence.until)} ({left} more)", "bold")
        screen.wrapped(" " * 8, f"By {silence.by}: {silence.reason}")
    screen.show()


def print_checks(checks: Sequence[Check], console: Console) -> None:
    screen = Screen(console)
    for check in checks:
        if check.problem:
            screen.whole("FAILED  ", f"{check.name}: {check.problem}", RED)
        else:
            screen.whole("sent    ", f"{check.name} ({check.detail})", GREEN)
    screen.show()


def print_channels(statuses: Sequence[ChannelStatus], now: datetime, console: Console) -> None:
    screen = Screen(console)
    for status in statuses:
        facts = [f"{status.waiting:,} waiting" if status.waiting else "nothing waiting"]
        if status.refused:
            facts.append(f"{status.refused:,} refused")
        if status.last_sent_at:
            facts.append(f"last sent {show_duration(now - status.last_sent_at)} ago")
        if status.retry_at and status.retry_at > now:
            facts.append(f"next try in {show_duration(status.retry_at - now)}")
        where = f"{status.kind} at {status.server}" if status.server else status.kind
        line = f"{status.name} ({where}): {', '.join(facts)}"
        screen.whole(f"{status.condition:<6}", line, RED if status.problem else GREEN)
        if status.problem:
            screen.wrapped(" " * 6, status.problem)
    screen.show()


def print_lines(lines: Iterable[str], console: Console, lead: str = "") -> None:
    screen = Screen(console)
    if lines := list(lines):
        for line in lines:
            screen.whole(lead, line, YELLOW)
        screen.show()
