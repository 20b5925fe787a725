"""Renders self-contained HTML pages: one for each incident, and one for the fleet. The wording is in the templates."""

from collections.abc import Sequence

from sweeper.reporting.context import ReportContext
from sweeper.reporting.pages import fleet
from sweeper.reporting.pages.health import CELLS
from sweeper.reporting.pages.lanes import LANE_HEIGHT, lay_out_lanes
from sweeper.reporting.pages.milestones import milestones_of
from sweeper.reporting.pages.pictures import pictures_for
from sweeper.reporting.pages.reproduce import reproducing_command
from sweeper.reporting.sends import group_sends
from sweeper.reporting.templates import render
from sweeper.reporting.timeline import build_timeline
from sweeper.store.report_files import Stamp, page_name


def render_incident(
    context: ReportContext, stamp: Stamp | None = None, *, linked: bool = True, prefix: str = ""
) -> str:
    """Renders an incident's page.

    `linked` says that the fleet's page and the other incidents' lie beside it, with `prefix` to their names.
    """
    context = context.shown
    lanes = lay_out_lanes(context)
    return render(
        "incident.html",
        stamp=stamp or Stamp("", context.now),
        linked=linked,
        heir_page=page_name(context.merged_into, prefix) if linked and context.merged_into else None,
        context=context,
        incident=context.incident,
        now=context.now,
        impact=context.impact,
        lanes=lanes,
        milestones=milestones_of(lanes.shapes) if lanes else [],
        pictures=pictures_for(context),
        timeline=build_timeline(context.incident),
        sends=group_sends(context.incident.actions),
        command=reproducing_command(context),
        LANE_HEIGHT=LANE_HEIGHT,
    )


def render_fleet(hosts: Sequence[fleet.HostView], stamp: Stamp | None = None) -> str:
    now, (current, closed) = max(host.now for host in hosts), fleet.rows_of(hosts)
    undone = fleet.left_undone([*current, *closed])
    return render(
        "fleet.html",
        stamp=stamp or Stamp("", now),
        hosts=hosts,
        now=now,
        current=current,
        undone=undone,
        closed=[row for row in closed if not any(row is other for other in undone)],
        responses=fleet.responses(hosts),
        rates=fleet.rates_of(hosts),
        troubled=fleet.troubled(current),
        agents=fleet.agents_of([*current, *closed]),
        strips_of=fleet.strips_of,
        cell_of=fleet.cell_of,
        CELLS=CELLS,
    )
