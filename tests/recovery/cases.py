"""Facts for the tests that need no fleet: `birch` is idle, and lost a message from `alder` ten minutes ago."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from sweeper.core.facts import AgentFacts, WorkFacts
from sweeper.core.incidents import Attempt, Item, SendStatus
from sweeper.recovery.plan import PlannedSend

NOW = datetime(2026, 7, 10, 13, 0, tzinfo=UTC)


def ago(minutes):
    return NOW - timedelta(minutes=minutes)


AGENT = AgentFacts("fleet/birch", "birch", "fleet")
WORK = WorkFacts("fleet/birch/message/7", "0123456789ab", ago(10), AGENT.agent_id, "alder", body="Review it.", ref="7")
ITEM = Item(WORK.id, WORK.body, sender="alder", time=WORK.time, note="the session died", owed=True)


def attempt(status=SendStatus.SENT, minutes=1, number=1, **changes):
    marker = f"sweeper-{WORK.marker_ref}-{number}"
    made = Attempt(
        f"send{number}",
        "incident",
        WORK.id,
        "birch",
        AGENT.agent_id,
        "pinkybot",
        marker,
        number,
        status,
        "why",
        ago(minutes),
    )
    return replace(made, **changes)


def planned_send(item=ITEM, number=1, **work):
    work = replace(WORK, **work)
    return PlannedSend("incident", replace(item, id=work.id), AGENT, work, number)
