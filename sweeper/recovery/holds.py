"""Keeps work that sweeper took out of a fleet's queue in sight, though the fleet no longer shows it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from sweeper.core.facts import WorkFacts, WorkState
from sweeper.core.incidents import Action, Attempt, Remedy, SendStatus, Tracked
from sweeper.core.send_statuses import ARRIVED
from sweeper.store.holds import Hold, drop_hold, save_hold
from sweeper.store.state import State


def tidy_holds(
    state: State,
    holds: Iterable[Hold],
    works: Mapping[str, WorkFacts],
    attempts: Sequence[Attempt],
    closed: Collection[str],
) -> list[Hold]:
    """Brings the ledger's holds up to date, and returns those that still stand."""
    kept = []
    for hold in holds:
        statuses = {a.status for a in attempts if a.item_id == hold.work.id and a.created_at >= hold.held_at}
        current = None if hold.work.id in closed else _as_it_stands(hold, works.get(hold.work.id), statuses)
        if not current:
            drop_hold(state, hold.work.id)
            continue
        if current != hold:
            save_hold(state, current)
        kept.append(current)
    return kept


def _as_it_stands(hold: Hold, work: WorkFacts | None, statuses: Collection[SendStatus]) -> Hold | None:
    """Brings a hold up to date.

    The text is forgotten once a turn has taken it in, and the hold once that turn is over.
    """
    if SendStatus.COMPLETED in statuses or (work and (work.state is WorkState.DONE or work.stage == "stopped")):
        return None
    if any(status in ARRIVED for status in statuses):
        return replace(hold, body="", withdrawn=True)
    if hold.withdrawn or not work:
        return hold
    # The delete had no answer, or sweeper was killed around it. The fleet's store says what became of the row.
    if work.held:
        return replace(hold, outlived=True)
    if not work.vanished:
        return None  # the fleet sent it by itself
    return replace(hold, withdrawn=not hold.outlived)


def out_of_queue(holds: Iterable[Hold], works: Mapping[str, WorkFacts]) -> list[Hold]:
    """Lists the holds whose rows have left the queue.

    One that is still there is left to the rules: the delete never happened.
    """
    return [hold for hold in holds if hold.withdrawn or not (hold.work.id in works and works[hold.work.id].held)]


def work_of_hold(hold: Hold, works: Mapping[str, WorkFacts]) -> WorkFacts:
    work = works.get(hold.work.id, hold.work)
    return replace(work, held=None, held_ref=None, unread=False, send_options=hold.work.send_options)


def with_holds(found: Sequence[Tracked], holds: Sequence[Hold]) -> list[Tracked]:
    """Adds the holds to the incidents.

    The hold has the last word on its item: only sweeper knows that it deleted the row.
    """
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
        title = f"sweeper tried to take {what}, and the row vanished later"
        reason = (
            "Either sweeper deleted it or someone cancelled it, so it is not sent unasked. "
            f"sweeper holds its text. To send it: sweeper resend {hold.work.marker_ref}"
        )
    item = replace(hold.item, owed=hold.withdrawn)
    incident = replace(hold.incident, title=title, items=(item,), facts=(), remedy=Remedy(Action.NOTIFY, reason))
    return Tracked(f"hold {item.id}", incident)
