"""Writes the messages that agents get. The macros in model/sql/macros.sql know them by their wording."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sweeper.core.incidents import Incident
from sweeper.core.resources import template_environment
from sweeper.core.times import show_time
from sweeper.recovery.plan import Notice, PlannedSend

if TYPE_CHECKING:
    import jinja2


@dataclass(frozen=True)
class Enclosure:
    planned_send: PlannedSend
    body: str  # the original, whole, from the source
    how_to_answer: str = ""  # in the terms of the agent's fleet, if it has one


@dataclass(frozen=True)
class Message:
    agent: str
    text: str
    markers: tuple[str, ...]  # the text opens with the first, in brackets
    parent_ref: str | None = None  # the fleet's id for the message that this repeats
    enclosures: tuple[Enclosure, ...] = ()  # none in a notice, which re-sends nothing
    incidents: tuple[Incident, ...] = ()  # what it is about


def write_message(enclosures: Sequence[Enclosure], incidents: Sequence[Incident] = ()) -> Message:
    """Writes a re-send.

    All that one agent is owed goes in one message: a second would land in the turn that the first began.
    """
    sends = [enclosure.planned_send for enclosure in enclosures]
    return Message(
        agent=sends[0].agent.agent,
        text=_template().render(enclosures=enclosures).removesuffix("\n"),
        markers=tuple(send.marker for send in sends),
        parent_ref=next((send.work.ref for send in sends if send.work.ref), None),
        enclosures=tuple(enclosures),
        incidents=tuple(incident for incident in incidents if any(incident.id == send.incident_id for send in sends)),
    )


def write_notice(agent: str, notices: Sequence[Notice], incidents: Sequence[Incident] = ()) -> Message:
    lines = [
        *(f"[{notice.marker}] {notice.text}" for notice in notices),
        "(From sweeper, which looks for lost work. Do not answer sweeper: nobody reads that.)",
    ]
    about = tuple(incident for incident in incidents if any(incident.id == n.incident_id for n in notices))
    return Message(agent, "\n".join(lines), tuple(notice.marker for notice in notices), incidents=about)


def write_pointer(message: Message, command: str) -> str:
    """Writes the line that goes in front of a message which may be cut on its way. `command` prints it whole."""
    return f"[{message.markers[0]}] This message may reach you cut short. Before you act, read it whole: `{command}`"


@functools.cache
def _template() -> "jinja2.Template":
    environment = template_environment(Path(__file__).parent)
    environment.filters["time"] = show_time
    return environment.get_template("message.txt.j2")
