"""Prints a timeline: one line for each event."""

from rich.console import Console

from sweeper.cli.screens.heading import BOUND_NOTE, Files, Setting
from sweeper.cli.screens.notes import add_gaps
from sweeper.cli.screens.trace import STEP_STYLES
from sweeper.core.times import show_time
from sweeper.core.titles import in_prose, with_titles
from sweeper.forensics.timeline import Event, Timeline
from sweeper.reporting.quantities import count
from sweeper.reporting.screen import Screen

_STYLES = STEP_STYLES | {"restart": "red", "bridge": "red", "incident": "bold yellow", "log": "dim", "turn": "dim"}
_MOST_NAMES = 6


def print_timeline(timeline: Timeline, setting: Setting, console: Console, *, cited: bool = False) -> None:
    screen, files, day = Screen(console), Files(), None
    timeline = with_titles(timeline, setting.model.titles)
    screen.wrapped("", f"{_scope(timeline, setting)} {setting.as_of()}")
    for event in timeline.events:
        if (moment := event.earliest or event.latest) and setting.day(moment) != day:
            screen.blank()
            screen.whole(day := setting.day(moment), style="bold")
        column, bound = setting.when(event.earliest, event.latest)
        lead = f"{column} {event.event.replace('_', ' '):<10} "
        text = f"{bound}{_whose(event, timeline, setting)}{_text(event, setting)}"
        (screen.wrapped if cited else screen.clipped)(lead, text, _STYLES.get(event.event, "cyan"))
        if cited and event.evidence:
            screen.whole(f"{'':<{len(lead)}}[", f"{files.cite(event.evidence)}]")
    bounded = any(setting.when(event.earliest, event.latest)[1] for event in timeline.events)
    if bounded or cited or timeline.gaps:
        screen.blank()
    if bounded:
        screen.wrapped("", BOUND_NOTE)
    files.explain(screen)
    add_gaps(screen, timeline.gaps)
    screen.show()


def _scope(timeline: Timeline, setting: Setting) -> str:
    names = list(dict.fromkeys(agent.agent for agent in timeline.agents))
    who = ", ".join(names) if len(names) <= _MOST_NAMES else count(len(timeline.agents), "agent")
    ends = (("since", timeline.since), ("until", timeline.until))
    period = "".join(f" {word} {show_time(moment, setting.zone)}" for word, moment in ends if moment)
    if timeline.total > len(timeline.events):
        return f"{who}: the last {len(timeline.events):,} of {timeline.total:,} events{period}; --limit shows more."
    return f"{who}: {count(timeline.total, 'event')}{period}."


def _text(event: Event, setting: Setting) -> str:
    if event.event == "incident":
        return in_prose(event.text or "", setting.model.titles)
    return (event.text or "") if event.event in ("log", "prompt") else setting.titled(event.text)


def _whose(event: Event, timeline: Timeline, setting: Setting) -> str:
    if len(timeline.agents) == 1:
        return ""
    host = f"{event.host}/" if setting.several_hosts else ""
    return f"[{host}{event.agent or 'fleet'}] "
