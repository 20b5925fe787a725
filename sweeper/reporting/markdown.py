"""Renders an incident as Markdown, fit to paste into a bug report, and the fleet in brief. The wording is in `*.md.j2`.

All that may hold the fleet's words is set as code, the one place where no mention, link, image or HTML is live.
"""

import re
from collections.abc import Sequence
from datetime import datetime

from sweeper.core.incidents import Incident
from sweeper.core.resources import own_version
from sweeper.core.safe_text import one_line, visible
from sweeper.reporting.context import ReportContext
from sweeper.reporting.guidance import Origin
from sweeper.reporting.pages.fleet import HostView, left_undone, rates_of, responses, rows_of
from sweeper.reporting.pages.reproduce import reproducing_sql
from sweeper.reporting.templates import render
from sweeper.reporting.timeline import build_timeline

# Tried in turn until it fits: the most items, the most entries of the timeline, and the longest text.
_ECONOMIES = ((200, 400, 20_000), (30, 60, 2000), (10, 30, 500), (5, 10, 200), (1, 2, 100))


def render_markdown(
    incident: Incident, now: datetime, host: str | None = None, limit: int | None = None, item_count: int | None = None
) -> str:
    """Renders an incident alone, leaving parts out until it fits in `limit` bytes. `item_count` is for a cut list."""
    return render_context(ReportContext(incident, now, Origin(host or "")), limit, item_count)


def render_context(context: ReportContext, limit: int | None = None, item_count: int | None = None) -> str:
    """Renders an incident as Markdown. With a model behind it, it also gives the tokens burnt and the query."""
    context = context.shown
    incident, timeline = context.incident, build_timeline(context.incident)
    for most_items, most_entries, longest in _ECONOMIES:
        head = most_entries // 2
        skipped = max(len(timeline) - most_entries, 0)
        text = render(
            "incident.md.j2",
            context=context,
            incident=incident,
            now=context.now,
            host=context.origin.host,
            impact=context.impact,
            decisions=list({(d.kind, d.detail): d for d in context.decisions}.values())[-most_entries:],
            query=fenced(reproducing_sql(context), "sql") if context.activity else None,
            version=own_version(),
            items=sorted(incident.items, key=lambda item: not item.owed)[:most_items],
            item_count=item_count or len(incident.items),
            timeline=[*timeline[:head], None, *timeline[head + skipped :]] if skipped else timeline,
            skipped=skipped,
            code=lambda text, longest=longest: inline(_shorten(text, longest)),
            block=lambda text, longest=longest: fenced(_shorten(text, longest)),
        )
        text = re.sub(r"\n*\Z", "\n", text, count=1)
        if limit is None or len(text.encode()) <= limit:
            break
    return text


def render_summary(hosts: Sequence[HostView]) -> str:
    current, closed = rows_of(hosts)
    return render(
        "fleet.md.j2",
        hosts=hosts,
        current=current,
        closed=closed,
        rates=rates_of(hosts),
        response=responses(hosts)[0],
        undone=left_undone([*current, *closed]),
        code=lambda text: inline(_shorten(text, 500)),
    )


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max(3, _longest_run(text) + 1)
    return f"{fence}{language}\n{visible(text).strip(chr(10))}\n{fence}"


def inline(text: str) -> str:
    line, ticks = one_line(text) or " ", "`" * (_longest_run(text) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def _longest_run(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)


def _shorten(text: str, longest: int) -> str:
    # GitHub reads a run of over 80 backticks as text, so a span that needed one would not be code.
    text = re.sub(r"`{20}(?=`)", r"\g<0> ", text)
    return text if len(text) <= longest else f"{text[:longest]}… (cut)"
