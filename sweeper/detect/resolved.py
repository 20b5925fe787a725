"""Takes what people have resolved out of a sweep's findings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sweeper.core.incidents import Action, Gravity, Remedy, Tracked
from sweeper.core.times import is_ahead
from sweeper.detect.rules import RuleBook
from sweeper.detect.tracking import View
from sweeper.store.resolutions import Resolution, load_resolutions, save_resolution
from sweeper.store.state import State


@dataclass(frozen=True)
class Respected:
    found: list[Tracked]
    known: list[Tracked]
    closed: list[Tracked]  # resolved by a person, and still open in the ledger


def respect(state: State, found: list[Tracked], known: list[Tracked], view: View, book: RuleBook) -> Respected:
    """Takes what people have resolved out of a sweep's findings, and out of the open incidents."""
    resolutions = load_resolutions(state)
    if not resolutions:
        return Respected(found, known, [])
    for incident_id, resolution in resolutions.items():
        if not resolution.cleared and _is_gone(resolution, found, view):
            save_resolution(state, incident_id, replace(resolution, cleared=True))
    given = list(resolutions.values())
    return Respected(
        found=[_unowed(t, given) for t in found if not any(_holds(r, t, given, view, book) for r in given)],
        known=[_unowed(t, given) for t in known if t.incident.id not in resolutions],
        closed=[
            replace(t, incident=resolutions[t.incident.id].close(t.incident))
            for t in known
            if t.incident.id in resolutions
        ],
    )


def _is_same(resolution: Resolution, tracked: Tracked) -> bool:
    incident = tracked.incident
    shares = any(item.id in resolution.item_ids for item in incident.items)
    return incident.rule == resolution.rule and (shares or tracked.key == resolution.key)


def _is_gone(resolution: Resolution, found: Sequence[Tracked], view: View) -> bool:
    swept = resolution.rule not in view.failed_rules and all(name in view.sources for name in resolution.sources)
    return swept and not any(_is_same(resolution, tracked) for tracked in found)


def _holds(resolution: Resolution, tracked: Tracked, given: Sequence[Resolution], view: View, book: RuleBook) -> bool:
    incident = tracked.incident
    if not all(any(other.settles(item) for other in given) for item in incident.items):
        return False
    if not _is_same(resolution, tracked):
        # The effects of a resolved cause come out as findings of their own once the cause has passed.
        rule = book.rules.get(resolution.rule)
        is_effect = rule is not None and incident.rule in rule.header.absorbs
        return is_effect and any(resolution.settles(item) for item in incident.items)
    if Gravity.of(incident).exceeds(resolution.gravity):
        return False
    if incident.last_at >= view.now:  # a standing condition has no date: it is news again only after it has been away
        return not resolution.cleared
    seen_to = max(resolution.last_at, resolution.at)
    if view.clock and is_ahead(seen_to, view.now):
        seen_to = view.clock.came_back_at or resolution.last_at
    return incident.last_at <= seen_to


def _unowed(tracked: Tracked, given: Sequence[Resolution]) -> Tracked:
    incident = tracked.incident
    settled = {item.id: r for item in incident.items if item.owed for r in given if r.settles(item)}
    if not settled:
        return tracked
    items = tuple(
        replace(item, owed=False, note=f"{item.note} {settled[item.id].text}".strip()) if item.id in settled else item
        for item in incident.items
    )
    remedy = Remedy(Action.NOTIFY, "A person has resolved this work, so it is not sent again.")
    return replace(tracked, incident=replace(incident, items=items, remedy=remedy))
