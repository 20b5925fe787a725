"""Writes the message that an agent gets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sweeper.incidents import Incident
from sweeper.recovery.plan import Order
from sweeper.times import show_time


@dataclass(frozen=True)
class Enclosure:
    order: Order
    body: str  # the original, whole, from the source
    stored: str = ""  # the same as the fleet keeps it, which may hold more, such as attachments


@dataclass(frozen=True)
class Letter:
    agent: str
    text: str
    markers: tuple[str, ...]  # the text opens with the first, in brackets
    parent_ref: str | None = None  # the fleet's id for the message that this repeats
    enclosures: tuple[Enclosure, ...] = ()  # none in a notice, which re-sends nothing
    incidents: tuple[Incident, ...] = ()  # what it is about


def write_letter(enclosures: Sequence[Enclosure], incidents: Sequence[Incident] = ()) -> Letter:
    """All that one agent is owed goes in one message: a second would land in the turn that the first began."""
    import jinja2  # most sweeps send nothing

    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["time"] = show_time
    template = environment.from_string(Path(__file__).with_name("letter.txt.j2").read_text(encoding="utf-8"))
    orders = [enclosure.order for enclosure in enclosures]
    return Letter(
        agent=orders[0].agent.agent,
        text=template.render(enclosures=enclosures).removesuffix("\n"),
        markers=tuple(order.marker for order in orders),
        parent_ref=next((order.work.ref for order in orders if order.work.ref), None),
        enclosures=tuple(enclosures),
        incidents=tuple(incidents),
    )
