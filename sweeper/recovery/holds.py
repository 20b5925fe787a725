"""Keeps work that sweeper took out of a fleet's queue in sight, though the fleet no longer shows it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from sweeper.incidents import Action, Attempt, Remedy, SendStatus
from sweeper.recovery.facts import WorkFacts
from sweeper.recovery.policy import ARRIVED
from sweeper.store.holds import Hold, drop_hold, save_hold
from sweeper.store.records import Tracked
from sweeper.store.state import State

_REACHED = ("done", "taken_up", "running", "died", "stopped", "delivered")


def tidy_holds(
    state: State, holds: Iterable[Hold], works: Mapping[str, WorkFacts], attempts: Sequence[Attempt], settled: Collection[str]
) -> list[Hold]:
    """Forgets a hold's text once a turn has taken it in, and the hold once that turn is over. Returns the rest."""
    kept = []
    for hold in holds:
        work = works.get(hold.work.id)
        statuses = {a.status for a in attempts if a.item_id == hold.work.id and a.created_at >= hold.held_at}
        by_the_fleet = not hold.withdrawn and work and work.fate in _REACHED
        ended = SendStatus.COMPLETED in statuses or (work and work.fate in ("done", "taken_up", "stopped"))
        if by_the_fleet or ended or hold.work.id in settled:
            drop_hold(state, hold.work.id)
        elif hold.body and statuses.intersection(ARRIVED):
            kept.append(replace(hold, body=""))
            save_hold(state, kept[-1])
        else:
            kept.append(hold)
    return kept


def out_of_queue(holds: Iterable[Hold], works: Mapping[str, WorkFacts]) -> list[Hold]:
    """A row that is still in the queue is the rules' to judge: the delete never happened."""
    return [hold for hold in holds if hold.withdrawn or not (hold.work.id in works and works[hold.work.id].held)]


def held_work(hold: Hold, works: Mapping[str, WorkFacts]) -> WorkFacts:
    work = works.get(hold.work.id, hold.work)
    return replace(work, held=None, held_ref=None, unread=False, send_options=hold.work.send_options)


def with_holds(found: Sequence[Tracked], holds: Sequence[Hold]) -> list[Tracked]:
    """The hold has the last word on its item: only sweeper knows that it deleted the row."""
    ids = {hold.item.id for hold in holds}
    others = []
    for tracked in found:
        items = tuple(item for item in tracked.incident.items if item.id not in ids)
        if items or not tracked.incident.items:
            others.append(replace(tracked, incident=replace(tracked.incident, items=items)))
    return [*others, *map(_incident, holds)]


def _incident(hold: Hold) -> Tracked:
    what = f"a message from {hold.item.sender} out of {hold.item.agent}'s queue"
    if hold.withdrawn:
        title = f"sweeper took {what}, and no turn has finished it yet"
        reason = f"sweeper holds its text. To send it: sweeper resend {hold.work.marker_ref}"
    else:
        title = f"sweeper was cut off while taking {what}, and the row is gone"
        reason = (
            "Either sweeper deleted it or someone cancelled it, so it is not sent unasked. "
            f"sweeper holds its text. To send it: sweeper resend {hold.work.marker_ref}"
        )
    item = replace(hold.item, owed=hold.withdrawn)
    incident = replace(hold.incident, title=title, items=(item,), facts=(), remedy=Remedy(Action.NOTIFY, reason))
    return Tracked(f"hold {item.id}", incident)
