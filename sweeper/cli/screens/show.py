"""Prints the explanation of one incident."""

import re

from rich.console import Console

from sweeper.cli.screens.heading import BOUND_NOTE, Files, Setting, quotation
from sweeper.core.times import show_time
from sweeper.core.titles import with_titles
from sweeper.forensics.citations import Citation
from sweeper.forensics.show import Exhibit, Explanation, RawLine
from sweeper.reporting.context import ReportContext
from sweeper.reporting.quantities import count
from sweeper.reporting.screen import GREEN, SEVERITY_STYLES, YELLOW, Screen

_MOST_ITEMS = 8
_MOST_EXHIBITS = 12
_LONGEST_CITED = 260  # characters
_PROSE = re.compile(r'(?<=")[^"]*\w \w')  # the first value in a line of JSON that is more than an id


def print_explanation(shown: Explanation, setting: Setting, console: Console, *, in_full: bool = False) -> None:
    shown = with_titles(shown, setting.model.titles)
    screen, files, incident = Screen(console), Files(), shown.incident
    context = ReportContext(incident, setting.model.now, acknowledged=shown.acknowledged, silenced=shown.silenced)
    _heading(screen, context, shown.host, setting)
    _section(screen, "Why it fired")
    screen.wrapped("  ", incident.meaning)
    for fact in incident.facts:
        screen.wrapped("  ", f"{fact.label}: {fact.value}", hang=2)
    _items(screen, context, setting, in_full=in_full)
    _evidence(screen, shown, setting, files, in_full=in_full)
    _section(screen, "What sweeper did")
    for doing in shown.doings:
        what = ", ".join(filter(None, (doing.route and f"by {doing.route}", doing.status)))
        text = ": ".join(filter(None, (what, doing.detail)))
        screen.wrapped(f"  {show_time(doing.time, setting.zone)[:19]} {doing.kind:<8} ", text, "cyan")
    screen.wrapped("  ", shown.why)
    if incident.advice and not incident.closed_at:
        _section(screen, "What to do")
        for paragraph in re.split(r"\n\s*\n|\n(?=\s*(?:-|\d+\.) )", incident.advice):
            screen.wrapped("  ", paragraph)
    screen.blank()
    if any(exhibit.evidence.time is None for exhibit in shown.exhibits):
        screen.wrapped("", BOUND_NOTE)
    files.explain(screen)
    if incident.report:
        screen.whole("Report: ", incident.report, "dim")
    screen.show()


def _heading(screen: Screen, context: ReportContext, host: str, setting: Setting) -> None:
    incident, zone = context.incident, setting.zone
    where = f", {host}" if setting.several_hosts else ""
    lead, style = (
        (incident.status, GREEN) if incident.closed_at else (incident.severity, SEVERITY_STYLES[incident.severity])
    )
    screen.wrapped(f"{lead.upper()} ", f"{incident.id} {context.subject}{where} ({incident.certainty})", style)
    screen.wrapped("", incident.title)
    life = (("Began", incident.since), ("first seen", incident.opened_at), ("closed", incident.closed_at))
    screen.wrapped("", f"{'; '.join(f'{word} {show_time(at, zone)}' for word, at in life if at)}. {setting.as_of()}")
    if given := context.acknowledged:
        screen.wrapped("", f"Acknowledged by {given.by} at {show_time(given.at, zone)}. {given.note}")
    if silence := context.silenced:
        screen.wrapped("", f"Silenced until {show_time(silence.until, zone)}: {silence.reason}")


def _section(screen: Screen, title: str) -> None:
    screen.blank()
    screen.whole(title, style="bold")


def _items(screen: Screen, context: ReportContext, setting: Setting, *, in_full: bool) -> None:
    incident = context.incident
    if not incident.items:
        return
    _section(screen, f"The work ({count(len(incident.items), 'item')})")
    sql = "SELECT work_id, kind FROM work WHERE work_id IN (SELECT unnest($ids))"
    kinds = {row["work_id"]: row["kind"] for row in setting.model.rows(sql, ids=[item.id for item in incident.items])}
    # What is owed matters most, and then the newest.
    ranked = sorted(incident.items, key=lambda item: item.owed)[0 if in_full else -_MOST_ITEMS :]
    for item in (item for item in incident.items if item in ranked):
        sender = f" from {item.sender}" if item.sender else ""
        when = f" at {show_time(item.time, setting.zone)}" if item.time else ""
        screen.wrapped("  owed " if item.owed else "  - ", f"{kinds.get(item.id, item.kind)}{sender}{when}", YELLOW)
        (screen.whole if in_full else screen.wrapped)("    ", quotation(item.text, None if in_full else 140))
        screen.wrapped("    ", item.note)
    if len(ranked) < len(incident.items):
        screen.whole("  ", f"And {len(incident.items) - len(ranked):,} more; --all lists them.")
    if context.has_work:
        screen.whole("  ", f"The life of each: {setting.command('trace', incident.id)}")


def _evidence(screen: Screen, shown: Explanation, setting: Setting, files: Files, *, in_full: bool) -> None:
    if not shown.exhibits:
        return
    _section(screen, "Evidence")
    left_out = 0 if in_full else max(0, len(shown.exhibits) - _MOST_EXHIBITS)
    first, day = _MOST_EXHIBITS // 3, None
    for number, exhibit in enumerate(shown.exhibits):
        if left_out and number == first:
            screen.whole("  ", f"... {left_out:,} more; --all shows them ...")
        if first <= number < first + left_out:
            continue
        cited = exhibit.evidence
        if (moment := cited.time or cited.earliest or cited.latest) and setting.day(moment) != day:
            screen.whole(f"  {(day := setting.day(moment))}", style="dim")
        column, bound = setting.when(cited.time or cited.earliest, cited.time or cited.latest)
        place = files.cite(Citation(cited.source, cited.locator, None))
        screen.wrapped(f" {column} ", f"{bound}{cited.note} [{place}]", "cyan")
        _lines(screen, exhibit, in_full=in_full)


def _lines(screen: Screen, exhibit: Exhibit, *, in_full: bool) -> None:
    for line in exhibit.lines or [RawLine(0, exhibit.evidence.excerpt, cited=True)]:
        lead, style = f"  {'>' if line.cited else ' '}{line.line or '':>7} | ", "bold" if line.cited else "dim"
        gist = _gist(line, exhibit.evidence.excerpt)
        if in_full:
            screen.whole(lead, line.text, style)
        elif line.cited and not line.text.startswith("{"):
            screen.wrapped(lead, gist if len(gist) <= _LONGEST_CITED else f"{gist[:_LONGEST_CITED]}...", style)
        else:
            screen.clipped(lead, gist, style)
    if exhibit.problem:
        screen.wrapped(" " * 11, f"(Only the stored excerpt: {exhibit.problem}.)")


def _gist(line: RawLine, excerpt: str) -> str:
    """Returns the part of a line that is worth showing.

    A line of JSON begins with ids, and what it says is far to the right.
    """
    if not line.text.startswith("{"):
        return line.text
    start = line.text.find(excerpt[:20]) if line.cited and excerpt else -1
    if start < 0 and (prose := _PROSE.search(line.text[:20_000])):
        start = prose.start()
    return f"...{line.text[start:]}" if start > 30 else line.text
