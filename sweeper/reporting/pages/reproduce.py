"""Writes the `sweeper query` that shows an incident's own rows. The SQL is in `reports/queries/`."""

from collections.abc import Iterable
from itertools import groupby
from string import Template

from sweeper.core.resources import builtin_folder, read_sql
from sweeper.core.safe_text import visible
from sweeper.core.times import naive
from sweeper.reporting.context import ReportContext
from sweeper.reporting.pages.activity import Activity, began

_MOST_IDS = 20


def reproducing_sql(context: ReportContext) -> str:
    incident, activity = context.incident, context.activity or Activity()
    return _template(_choose(context, activity)).substitute(
        incident=_literal(incident.id),
        agents=_listed(incident.agent_ids),
        sources=_listed(incident.sources),
        messages=_listed(work.id for work in activity.work),
        series=_listed(hour.series for hour in activity.hours),
        claims=_listed(claim.id for claim in activity.claims),
        since=_literal(f"{naive(began(incident)):%Y-%m-%d %H:%M:%S}"),
    )


def reproducing_command(context: ReportContext) -> str:
    """Writes the command, for a POSIX shell. A value never holds a line break, so none can end the here-document."""
    return f"{context.origin.command('query', '-')} <<'SQL'\n{reproducing_sql(context)}\nSQL"


def _choose(context: ReportContext, activity: Activity) -> str:
    """Picks a query by what the model still holds, so that the query has rows to give."""
    wanted, kinds = context.origin.display_of(context.incident).query, {mark.kind for mark in activity.marks}
    subjects = {lane.id for lane in activity.lanes if lane.subject}
    restarted = any(mark.kind == "restart" and mark.lane in subjects for mark in activity.marks)
    choices = {
        "sources": wanted == "sources" and not context.incident.closed_at and context.incident.sources,
        "claims": wanted == "claims" and activity.claims,
        "bridges": wanted == "bridges" and subjects and not context.incident.closed_at,
        "restarts": wanted == "restarts" and restarted,
        "waits": "wait" in kinds,
        "work": not all(work.stored for work in activity.work),
        "messages": activity.work,
        "wakes": activity.hours,
    }
    return next((name for name, fits in choices.items() if fits), "incident")


def _template(name: str) -> Template:
    return Template(read_sql(builtin_folder("reports") / "queries" / f"{name}.sql").strip())


def _listed(values: Iterable[str]) -> str:
    return ",\n  ".join(map(_literal, list(dict.fromkeys(values))[:_MOST_IDS]))


def _literal(text: str) -> str:
    """Quotes text for SQL. What a page would spell out, or a terminal act on, is written by its number."""
    parts = []
    for plain, run in groupby(text, lambda char: char.isprintable() and visible(char) == char):
        if plain:
            parts.append("'" + "".join(run).replace("'", "''") + "'")
        else:
            parts += [f"chr({0xFFFD if 0xD800 <= ord(char) <= 0xDFFF else ord(char)})" for char in run]
    return " || ".join(parts) or "''"
