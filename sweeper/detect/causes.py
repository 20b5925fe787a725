"""One cause, one incident: an incident takes in the incidents that are only its effects."""

from dataclasses import replace

from sweeper.core.incidents import Certainty, Severity, Tracked
from sweeper.detect.rules import RuleBook


def absorb(found: list[Tracked], book: RuleBook) -> list[Tracked]:
    """Merges effects into their causes.

    An item that a cause lists leaves the incidents of the rules that it absorbs. One left with no items goes.
    """
    kept = dict(enumerate(found))
    for place, cause in enumerate(found):
        absorbed = book.rules[cause.incident.rule].header.absorbs
        if place not in kept or not absorbed or cause.incident.severity is Severity.INFO:
            continue
        claimed = {item.id for item in kept[place].incident.items}
        for other, effect in list(kept.items()):
            shared = [item for item in effect.incident.items if item.id in claimed]
            if other == place or effect.incident.rule not in absorbed or not shared:
                continue
            kept[place] = _owing(kept[place], {item.id for item in shared if item.owed}, book)
            if rest := tuple(item for item in effect.incident.items if item.id not in claimed):
                kept[other] = replace(effect, incident=replace(effect.incident, items=rest))
            else:
                del kept[other]
    return list(kept.values())


def _owing(cause: Tracked, owed: set[str], book: RuleBook) -> Tracked:
    """Marks a cause's items as owed.

    What the effect proved to be owed is still owed, unless the cause is in doubt or forbids sending.
    """
    incident = cause.incident
    if incident.certainty is not Certainty.PROVEN or book.rules[incident.rule].header.blocks_sends:
        return cause
    items = tuple(replace(item, owed=item.owed or item.id in owed) for item in incident.items)
    return replace(cause, incident=replace(incident, items=items))
