"""Gives the model what only the ledger knows of a piece of work: what sweeper sent, and what people closed."""

from datetime import datetime

from sweeper.core.incidents import Certainty, DecisionKind
from sweeper.core.masking import MASK
from sweeper.core.send_statuses import met_503
from sweeper.model.engine import Engine, Row
from sweeper.store import actions, records
from sweeper.store.holds import load_holds
from sweeper.store.resolutions import load_resolutions
from sweeper.store.state import State

_OF_A_SEND = ("send_id", "item_id", "agent_id", "marker", "route", "status", "created_at")


def add_ledger_facts(engine: Engine, state: State, until: datetime | None = None) -> None:
    """Adds the ledger's facts. Call it before linking. `until` leaves out what came later, for a look into the past."""
    sessions = actions.hook_sessions(state)
    sends = [
        {name: getattr(attempt, name) for name in _OF_A_SEND}
        | {"session_id": sessions.get(attempt.send_id), "met_503": met_503(attempt)}
        for attempt in actions.load_attempts(state)
    ]
    asked = actions.load_decisions(state, DecisionKind.ASK)
    holds = load_holds(state).items()
    tables: dict[tuple[str, str], list[Row]] = {
        ("sends", "created_at"): sends,
        ("questions", "asked_at"): [{"item_id": d.item_id, "key": d.key, "asked_at": d.created_at} for d in asked],
        ("holds", "held_at"): [
            {"item_id": item_id, "held_at": hold.held_at, "sure": hold.withdrawn or not hold.outlived}
            for item_id, hold in holds
        ],
        ("closings", "closed_at"): closings(state),
        ("masked_items", "sent_at"): [
            {
                "item_id": item.id,
                "agent_id": item.agent_id,
                "sender": item.sender,
                "sent_at": item.time,
                "text": item.text,
            }
            for tracked in records.incidents_holding(state, "/seen/", MASK)
            for item in tracked.incident.items
            if "/seen/" in item.id and MASK in item.text and item.time
        ],
    }
    for (table, time), rows in tables.items():
        engine.insert(f"facts.{table}", [row for row in rows if not until or row[time] <= until])


def closings(state: State) -> list[Row]:
    """Lists the rows of `facts.closings`: each item that someone closed, by `done` or by `resolve`."""
    done = [
        {
            "item_id": decision.item_id,
            "command": "done",
            "closed_at": decision.created_at,
            "up_to": decision.created_at,
            "certain": True,
            "note": "it was closed with `sweeper done`",
        }
        for decision in actions.load_decisions(state, DecisionKind.DONE)
    ]
    resolved = [
        {
            "item_id": item_id,
            "command": "resolve",
            "closed_at": resolution.at,
            "up_to": max(resolution.at, resolution.last_at),
            "certain": resolution.gravity.certainty is Certainty.PROVEN,
            "note": ": ".join(filter(None, (f"it was resolved by {resolution.by}", resolution.reason))),
        }
        for resolution in load_resolutions(state).values()
        for item_id in resolution.item_ids
    ]
    return [*done, *resolved]
