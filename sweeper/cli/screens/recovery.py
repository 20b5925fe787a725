"""Prints the answers of `owed`, `resend`, `contain`, `release` and `actions`."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from rich.console import Console

from sweeper.core.safe_text import encodable, visible
from sweeper.core.send_statuses import TROUBLED
from sweeper.core.times import show_duration, show_time
from sweeper.recovery.history import Entry
from sweeper.reporting.quantities import count
from sweeper.reporting.screen import Screen

if TYPE_CHECKING:
    from sweeper.sweep.by_hand import Resend
    from sweeper.sweep.control import Outcome
    from sweeper.sweep.owed import OwedWork

_ORIGINS = {"wake": "schedule", "expectation": "expected by"}


def print_owed(owed_work: "OwedWork", now: datetime, console: Console) -> None:
    name, open_items = owed_work.agent.agent, owed_work.open_items
    if not open_items:
        _line(console, f"{name} owes nothing{' that can be seen' if owed_work.problems else ''}.")
        return
    waiting = sorted({item.sender for item in open_items if item.sender and item.kind == "message"})
    who = f" Waiting: {', '.join(waiting)}." if waiting else ""
    _line(console, f"{name} owes {count(len(open_items), 'item')}.{who}")
    for item in open_items:
        screen = Screen(console)
        screen.blank()
        origin = f"{_ORIGINS.get(item.kind, 'from')} {item.sender}"
        screen.whole(
            f"{item.id}  ",
            f"{origin}, {show_time(item.time)} ({show_duration(now - item.time)} ago)",
            "bold",
        )
        screen.wrapped("  ", " ".join(filter(None, [item.note and f"What happened: {item.note}.", item.withheld])))
        screen.show()
        _quote(console, item.text)
    _line(console, "\nCheck first whether each is already done. To close one: sweeper done ID")


def print_resend(resend: "Resend", console: Console, *, act: bool) -> None:
    _line(console, f"To {resend.agent}:")
    _quote(console, resend.text)
    screen = Screen(console)
    screen.blank()
    for route in resend.routes:
        screen.wrapped("Route     ", f"{route.name} is {route.condition}: {route.detail}", "bold")
    if not resend.routes:
        screen.wrapped("Route     ", "none fits this agent; see `routes` in the config", "bold")
    for reason in resend.overridden:
        screen.wrapped("Warning   ", reason, "yellow")
    for reason in resend.refused:
        screen.wrapped("Refused   ", reason, "red")
    for attempt in {attempt.send_id: attempt for attempt in resend.sent}.values():
        style = "red" if attempt.status in TROUBLED else "green"
        screen.wrapped(f"{attempt.status.capitalize():<10}", f"by {attempt.route}: {attempt.detail}", style)
    if not act and not resend.refused:
        screen.whole("", "Nothing was sent. To send this, add --act.")
    screen.show()


def print_outcome(outcome: "Outcome", console: Console, *, act: bool) -> None:
    screen = Screen(console)
    if outcome.problem:
        screen.wrapped("", f"sweeper could not {outcome.call}: {outcome.problem.rstrip('.')}.")
    elif act:
        screen.wrapped("", f"Done: the fleet took the call to {outcome.call}.")
    else:
        screen.wrapped("", f"This would {outcome.call}. Add --act to do it.")
    screen.show()


def print_history(entries: Sequence[Entry], console: Console, *, left_out: int, paused: bool) -> None:
    screen = Screen(console)
    if left_out:
        screen.whole("", f"({left_out} earlier; see them with --limit 0)")
    for entry in entries:
        what = " ".join(filter(None, [entry.kind, f"(try {entry.number})" if entry.number else "", entry.status]))
        facts = [entry.agent, entry.route and f"by {entry.route}", entry.marker]
        facts.append(entry.incident_id and f"incident {entry.incident_id}")
        style = "red" if entry.status in TROUBLED else "bold"
        screen.whole(f"{show_time(entry.time)}  {what}  ", ", ".join(filter(None, facts)), style)
        screen.wrapped("    ", entry.detail)
    if not entries:
        screen.whole("", "Nothing has been sent or refused.")
    if paused:
        screen.whole("Paused. ", "Nothing is sent until: sweeper resume", "yellow")
    screen.show()


def _quote(console: Console, text: str) -> None:
    _line(console, "\n".join(f"  | {line}".rstrip() for line in visible(text).split("\n")))


def _line(console: Console, text: str) -> None:
    console.print(
        encodable(visible(text), console.encoding), markup=False, highlight=False, emoji=False, soft_wrap=True
    )
