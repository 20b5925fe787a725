"""Prints a sweep, to be read at a glance: at 80 columns, with or without colour, on a screen or in cron's mail."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from rich.console import Console

from sweeper.core.incidents import Action, Decision, Incident, Item, SendStatus, Severity
from sweeper.core.result import ExitStatus, SourceReport, SweepResult
from sweeper.core.times import as_utc, show_duration, show_time
from sweeper.core.titles import with_titles
from sweeper.reporting.context import ReportContext, subject_of
from sweeper.reporting.coverage import say_covered, say_gap
from sweeper.reporting.guidance import REMEDY_LABELS, fixes_of, is_command, is_fix
from sweeper.reporting.quantities import count, size
from sweeper.reporting.screen import GREEN, RED, SEVERITY_STYLES, YELLOW, Screen
from sweeper.reporting.sends import Send, group_sends

_MOST_BLOCKS = 10
_MOST_LOUD_LINES = 20
_MOST_QUIET_LINES = 5
_MOST_CLOSED = 10
_MOST_ITEMS = 3
_MOST_FACTS = 4
_SHORTEST_QUOTE = 40  # characters; a shorter match, such as a name, is chance

_OUTCOMES = {
    SendStatus.INTENDED: ("unknown", YELLOW, "no outcome is recorded"),
    SendStatus.SENT: ("sent", GREEN, "not yet seen in a transcript"),
    SendStatus.UNKNOWN: ("unknown", YELLOW, "it may have arrived, so it is not repeated"),
    SendStatus.FAILED: ("FAILED", RED, "it did not arrive"),
    SendStatus.STRANDED: ("FAILED", RED, "the fleet kept a copy that may yet arrive"),
    SendStatus.CONFIRMED: ("confirmed", GREEN, "a turn took it in"),
    SendStatus.COMPLETED: ("completed", GREEN, "a turn took it in and finished"),
    SendStatus.DIED: ("DIED", RED, "a turn took it in and died too"),
}


def print_sweep(result: SweepResult, console: Console) -> None:
    screen, result = Screen(console), with_titles(result, result.titles)
    problems = problems_of(result)
    _summary(screen, result, problems)
    _scope(screen, result)
    _incidents(screen, result, problems)
    _sent(screen, result)
    _closed(screen, result.closed)
    _sources(screen, result.sources)
    _errors(screen, problems)
    if screen.scrolls:
        screen.blank()
        _summary(screen, result, problems)
    screen.show()


def print_changes(result: SweepResult, news: Sequence[Incident], console: Console) -> None:
    """Prints the summary of the whole fleet, and then only the incidents in `news`, and what this sweep did."""
    screen, (result, news) = Screen(console), with_titles((result, news), result.titles)
    problems = problems_of(result)
    _summary(screen, result, problems)
    _scope(screen, result)
    _incidents(screen, replace(result, incidents=tuple(news)), problems)
    if unchanged := len(result.incidents) - len(news):
        screen.blank()
        screen.whole("", f"Unchanged: {count(unchanged, 'open incident')}; see `sweeper incidents`.")
    _sent(screen, result)
    _closed(screen, result.closed)
    _errors(screen, problems)
    screen.blank()
    screen.show()


def problems_of(result: SweepResult) -> list[str]:
    """Lists each thing that made the sweep incomplete, once."""
    return list(dict.fromkeys([*(p for source in result.sources for p in source.problems), *result.errors]))


def print_problem(text: str, console: Console) -> None:
    screen = Screen(console)
    screen.whole("error: ", text, RED)
    screen.show()


def _summary(screen: Screen, result: SweepResult, problems: Sequence[str]) -> None:
    tally = Counter(incident.severity for incident in result.incidents)
    found = ", ".join(f"{tally[severity]} {severity}" for severity in reversed(Severity) if tally[severity])
    if not result.complete:
        seen = f"Found {found}; there may be more." if found else "Lost work may have gone unseen."
        screen.whole("INCOMPLETE: ", f"{count(len(problems), 'error')}. {seen}", RED)
    elif tally[Severity.CRITICAL] or tally[Severity.WARNING]:
        style = RED if tally[Severity.CRITICAL] else YELLOW
        screen.whole(f"{count(len(result.incidents), 'open incident')}: ", f"{found}.", style)
    elif not result.undone:
        screen.whole("All clear: ", f"nothing above info ({found})." if found else "no open incidents.", GREEN)
    add_undone(screen, result.undone)


def add_undone(screen: Screen, ids: Sequence[str]) -> None:
    if ids:
        named = ", ".join(ids[:_MOST_ITEMS]) + (", ..." if len(ids) > _MOST_ITEMS else "")
        text = f"{count(len(ids), 'proven incident')} expired ({named})."
        screen.whole("Work may be undone: ", text, YELLOW)
        screen.whole("", "See `sweeper show ID`. Then `resend` the work, or `resolve` the incident.")


def _scope(screen: Screen, result: SweepResult) -> None:
    swept = f"{count(result.agents, 'agent')} in {count(len(result.sources), 'source')}"
    screen.wrapped("", f"Swept {swept} {'at' if result.live else 'as a copy, as of'} {show_time(result.now)}.")
    if result.full_look_at:
        screen.wrapped("", f"Nothing has changed since {show_time(result.full_look_at)}, so that verdict stands.")
    if result.paused:
        screen.wrapped("Paused: ", "nothing is sent until `sweeper resume`.", YELLOW)
    if result.exit_status is ExitStatus.CLEAR:
        _coverage(screen, result)


def _coverage(screen: Screen, result: SweepResult) -> None:
    _heading(screen, "Covered")
    for sentence in say_covered(result.coverage, result.titles):
        screen.wrapped("  ", sentence, hang=2)
    if any(tally.lost for tally in result.coverage.work):
        screen.wrapped("  ", "No rule reports what is lost, as when it is new or a later fire replaced it.", hang=2)
    if result.coverage.gaps:
        screen.whole("Not covered", style=YELLOW)
    for gap in result.coverage.gaps:
        screen.wrapped("  ", say_gap(gap, result.titles), hang=2)


def _incidents(screen: Screen, result: SweepResult, problems: Sequence[str]) -> None:
    loud = [incident for incident in result.incidents if incident.severity is not Severity.INFO]
    for incident in loud[:_MOST_BLOCKS]:
        _block(screen, incident, result, problems)
    if rest := loud[_MOST_BLOCKS:]:
        _heading(screen, f"{len(rest)} more at warning or above")
        _list(screen, rest, _MOST_LOUD_LINES, problems)
        resends = sum(incident.remedy.action is Action.RESEND for incident in rest)
        if resends and not result.acting:
            screen.wrapped("  ", f"{resends} of these would be re-sent: {_how_to_send(result)}")
    if quiet := [incident for incident in result.incidents if incident.severity is Severity.INFO]:
        _heading(screen, "For information")
        _list(screen, quiet, _MOST_QUIET_LINES, problems)


def _block(screen: Screen, incident: Incident, result: SweepResult, problems: Sequence[str]) -> None:
    screen.blank()
    context = ReportContext(incident, result.now)
    began = f"began {show_duration(context.age)} ago"
    lead = f"{incident.severity.upper()} "
    screen.wrapped(lead, f"{context.subject} ({incident.certainty}, {began})", SEVERITY_STYLES[incident.severity])
    if not _repeats(incident, incident.title, problems):
        screen.wrapped("  ", incident.title)
    _items(screen, incident, result.now, problems)
    for fact in [fact for fact in incident.facts if not is_fix(fact)][:_MOST_FACTS]:
        if not _repeats(incident, fact.value, problems):
            screen.wrapped("  ", f"{fact.label}: {fact.value}", hang=2)
    _remedy(screen, incident, result, problems)
    for fact in fixes_of(incident):
        if is_command(fact):  # One that is wrapped cannot be pasted.
            screen.whole(f"  {fact.label}: ", fact.value, "bold")
        else:
            screen.wrapped("  ", f"{fact.label}: {fact.value}", hang=2)
    _earlier_try(screen, context.last_send, result)
    if incident.report:
        screen.whole("  Report: ", incident.report, "bold")


def _items(screen: Screen, incident: Incident, now: datetime, problems: Sequence[str]) -> None:
    items = [item for item in incident.items if not _repeats(incident, item.text, problems)]
    # Of eleven failed fires, the one worth a line is the one that is to be sent again.
    for item in sorted(items, key=lambda item: not item.owed)[:_MOST_ITEMS]:
        if item.kind == "source":
            screen.whole("    - ", item.text)  # It ends with the fix, which clipping would lose.
        else:
            screen.clipped("    - ", _item(item, now))
    if len(items) > _MOST_ITEMS:
        screen.whole("    ", f"and {len(items) - _MOST_ITEMS:,} more")
    if len(items) < len(incident.items):
        screen.whole("    ", "See the errors below.")


def _item(item: Item, now: datetime) -> str:
    origin = ", ".join(filter(None, [item.sender, _ago(item.time, now) if item.time else None]))
    text = item.text.strip() or item.note or item.id
    return f"{origin}: {text}" if origin else text


def _remedy(screen: Screen, incident: Incident, result: SweepResult, problems: Sequence[str]) -> None:
    lead, remedy = "  Remedy: ", incident.remedy
    reason = "" if _repeats(incident, remedy.reason, problems) else remedy.reason
    screen.wrapped(lead, f"{REMEDY_LABELS[remedy.action]}. {reason}", "bold")
    if remedy.action is Action.RESEND and not result.acting:
        screen.wrapped(" " * len(lead), f"It would be re-sent: {_how_to_send(result)}")
    elif remedy.action is Action.ASK and not result.acting:
        screen.wrapped(" " * len(lead), f"The question would be sent: {_how_to_send(result)}")


def _earlier_try(screen: Screen, last: Send | None, result: SweepResult) -> None:
    # A try from this sweep has its own section.
    if last and all(attempt.send_id != last.first.send_id for attempt in result.sent):
        when, outcome = _ago(last.first.created_at, result.now), _OUTCOMES[last.first.status][2]
        screen.wrapped("  Tried:  ", f"{when} (try {last.number}); {outcome}.", "bold")


def _how_to_send(result: SweepResult) -> str:
    return "sweep with --act to do it." if result.live else "a live sweep with --act would do it."


def _list(screen: Screen, incidents: Sequence[Incident], most: int, problems: Sequence[str]) -> None:
    for incident in incidents[:most]:
        title = "see the errors below" if _repeats(incident, incident.title, problems) else incident.title
        lead = f"  {incident.severity} "
        screen.clipped(lead, f"{subject_of(incident)}: {title}", SEVERITY_STYLES[incident.severity])
    if rest := incidents[most:]:
        rules = Counter(incident.rule for incident in rest).most_common()
        tally = ", ".join(f"{number} {rule}" for rule, number in rules)
        screen.wrapped("  ", f"and {len(rest):,} more ({tally}); --json lists them all.")


def _sent(screen: Screen, result: SweepResult) -> None:
    if result.sent:
        _heading(screen, "Re-sends in this sweep")
    for send in group_sends(result.sent):
        label, style, outcome = _OUTCOMES[send.first.status]
        # The route's own words matter when it failed; for a success they are only "HTTP 200".
        detail = f": {send.first.detail}" if send.first.detail and not send.accepted else ""
        screen.wrapped(_column(label), f"{_describe(send)}; {outcome}{detail}", style)
    _decisions(screen, "Loops that it tried to stop", result.contained)
    _decisions(screen, "Questions and notices in this sweep", result.notices)


def _decisions(screen: Screen, heading: str, decisions: Sequence[Decision]) -> None:
    if decisions:
        _heading(screen, heading)
    for decision in decisions:
        label, style, _ = _OUTCOMES[decision.status or SendStatus.UNKNOWN]
        screen.wrapped(_column(label), f"{decision.agent}, by {decision.route}: {decision.detail}", style)


def _describe(send: Send) -> str:
    again = f" (try {send.number})" if send.number > 1 else ""
    return f"{count(len(send.attempts), 'item')} to {send.first.agent} by {send.first.route}{again}"


def _closed(screen: Screen, closed: Sequence[Incident]) -> None:
    if closed:
        _heading(screen, "Closed in this sweep")
    for incident in closed[:_MOST_CLOSED]:
        screen.wrapped(_column(incident.status), f"{subject_of(incident)}: {incident.resolution or incident.title}")
    if len(closed) > _MOST_CLOSED:
        screen.whole("  ", f"and {len(closed) - _MOST_CLOSED:,} more; --json lists them all.")


def _sources(screen: Screen, sources: Sequence[SourceReport]) -> None:
    if sources:
        _heading(screen, "Sources")
    for source in sources:
        screen.whole("  ", f"{source.kind or 'unrecognised'} {source.path} ({_reading(source)})")
        for note in source.notes:
            screen.whole("    note: ", note)


def _errors(screen: Screen, problems: Sequence[str]) -> None:
    if problems:
        _heading(screen, "Why this sweep is incomplete")
    for problem in problems:
        screen.whole("  error: ", problem, RED)


def _reading(source: SourceReport) -> str:
    parts = [count(source.files, "file")] if source.files or not source.problems else []
    if source.bytes_read:
        parts.append(f"read {size(source.bytes_read)}")
    if source.rows_stored:
        parts.append(count(source.rows_stored, "new row"))
    if not (source.bytes_read or source.rows_stored or source.problems):
        parts.append("nothing new")
    if source.bad_lines:
        parts.append(count(source.bad_lines, "bad line"))
    if source.problems:
        parts.append(count(len(source.problems), "error"))
    return ", ".join(parts)


def _heading(screen: Screen, text: str) -> None:
    screen.blank()
    screen.whole(text, style="bold")


def _column(label: str) -> str:
    return f"  {label:<10}"


def _ago(moment: datetime, now: datetime) -> str:
    return f"{show_duration(as_utc(now) - as_utc(moment))} ago"


def _repeats(incident: Incident, text: str, problems: Sequence[str]) -> bool:
    """Tells whether a text repeats one of the errors.

    A blind source's incident quotes the problems that are listed whole at the end, and may have cut one short.
    """
    if not any(item.kind == "source" for item in incident.items):
        return False
    stem = text.rstrip(".…")
    return any(problem in text or (len(stem) >= _SHORTEST_QUOTE and stem in problem) for problem in problems)
