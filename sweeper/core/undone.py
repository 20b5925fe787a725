"""Finds the losses that expired with their work undone. No open incident speaks of them any more."""

from collections.abc import Sequence

from sweeper.core.incidents import Certainty, Incident, SendStatus, Severity, Status


def is_left_undone(incident: Incident) -> bool:
    """Tells whether it is a proven loss that expired, with work that nothing shows to have been done."""
    if (incident.status, incident.certainty) != (
        Status.EXPIRED,
        Certainty.PROVEN,
    ) or incident.severity is Severity.INFO:
        return False
    done = {attempt.item_id for attempt in incident.actions if attempt.status is SendStatus.COMPLETED}
    return any(item.kind != "source" and item.id not in done for item in incident.items)


def undone_among(incidents: Sequence[Incident]) -> list[Incident]:
    """Picks those of one host's incidents that were left undone, and whose work no other has since taken up."""
    loud = (i for i in incidents if i.status in (Status.OPEN, Status.RESOLVED) and i.severity is not Severity.INFO)
    taken_up = {item.id for incident in loud for item in incident.items}
    return [i for i in incidents if is_left_undone(i) and not taken_up.issuperset(item.id for item in i.items)]
