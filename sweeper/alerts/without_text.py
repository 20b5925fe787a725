"""Takes the fleet's text out of what goes to a channel with `include_text = false`.

A title, a note or a reason may quote a dialog, an error or a log line. So no sentence that a rule or the policy put
together is kept: only names, ids, paths, times, states, and the fixed words of the rule's own file.
"""

from dataclasses import replace

from sweeper.core.incidents import Incident, Remedy
from sweeper.store.alert_messages import Message


def without_text(incident: Incident) -> Incident:
    details = f"The details are on the host: sweeper show {incident.id}"
    return replace(
        incident,
        title=" ".join(incident.meaning.split()).partition(". ")[0].rstrip(".") or incident.rule,
        items=tuple(replace(item, text="", note="") for item in incident.items),
        evidence=tuple(replace(evidence, excerpt="", note="") for evidence in incident.evidence),
        facts=(),
        remedy=Remedy(incident.remedy.action, details),
        resolution=details if incident.resolution else "",
        actions=tuple(replace(attempt, detail="") for attempt in incident.actions),
    )


def message_without_text(message: Message) -> Message:
    """Takes the text out of a message that was queued before the setting was changed, or by an earlier release."""
    notices = (replace(n, incident=without_text(n.incident), titles={}) if n.in_ledger else n for n in message.notices)
    return replace(message, notices=tuple(notices))
