"""Keeps a ledger and the shared record in step, so that no state repeats what another has sent or closed.

The record gets ids, times and outcomes, and none of the fleet's text. Its ids leave out the source's name.
"""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import msgspec

from sweeper.core.incidents import DecisionKind, SendStatus
from sweeper.store.renaming import renamed
from sweeper.store.shared_record import Entry, Fleet, OvertakenError, SharedRecord, write_record
from sweeper.store.state import State

Row = dict[str, Any]  # of the ledger; "table" says which

NO_FLEET = Fleet("", "", "")  # for the agents that only transcripts show, whose ids name no source
_ANY_NAME = "[source]"  # a name cannot have brackets
_ELSEWHERE = "recorded by another state, or before this one was restored"
_PROGRESS = (
    SendStatus.INTENDED,
    SendStatus.UNKNOWN,
    SendStatus.FAILED,
    SendStatus.STRANDED,
    SendStatus.SENT,
    SendStatus.CONFIRMED,
    SendStatus.DIED,
    SendStatus.COMPLETED,
)
_SHARED = {
    "actions": "SELECT * FROM actions LEFT JOIN hook_sessions USING (send_id) ORDER BY actions.rowid",
    "decisions": f"SELECT * FROM decisions WHERE status NOT NULL OR kind = '{DecisionKind.DONE}' ORDER BY rowid",
}


def share(state: State) -> None:
    """Adds what the ledger knows to the record."""
    own = _own_entries(state)
    with _locked(state) as record:
        for fleet, entries in own.items():
            record.add(fleet, entries.values())


@contextmanager
def claiming(state: State, ids: Collection[str], intents: Sequence[Row] = ()) -> Iterator[None]:
    """Takes the record's lock, for the block to store `intents`. `ids` are of the agents and items concerned.

    It fails if the record knows more about those than the ledger does, since the decision then rests on too little.
    """
    own, fleets = _own_entries(state), _fleets(state)
    meant = _by_fleet(intents, fleets)
    fault = None
    with _locked(state) as record:
        for name in {_source_of(one, fleets) for one in ids if one}:
            fleet, concerned = fleets[name], set(renamed(list(ids), name, _ANY_NAME, "id") if name else ids) - {""}
            for entry in record.entries(fleet):
                known = own[fleet].get(entry.key)
                if (not known or entry.at > known.at) and concerned.intersection(_ids(msgspec.json.decode(entry.body))):
                    raise OvertakenError("another sweeper has just acted on it or its agent; the next sweep goes on")
            record.add(fleet, (own[fleet] | meant[fleet]).values())
        try:
            yield
        except Exception as error:  # the ledger's own, which must not be blamed on the record
            fault = error
            record.db.rollback()
    if fault:
        raise fault


def adopt(state: State, name: str, entries: Iterable[Entry]) -> None:
    """Adds to the ledger what the record knows of the source `name`, which is empty for agents with no fleet."""
    own = _own_entries(state)[_fleets(state)[name]]
    news = {}
    for entry in entries:
        if entry.is_ahead_of(own.get(entry.key)):
            own[entry.key] = news[entry.key] = entry
    if news:
        with state.transaction() as ledger:
            for entry in news.values():
                row = renamed(msgspec.json.decode(entry.body), _ANY_NAME, name)
                table = row.pop("table")
                if table == "resolutions":
                    _adopt_resolution(ledger, row)
                else:
                    _adopt_act(ledger, table, row)


def _adopt_act(ledger: sqlite3.Connection, table: str, row: Row) -> None:
    if (session_id := row.pop("session_id", None)) is not None:
        ledger.execute("REPLACE INTO hook_sessions VALUES (?, ?)", (row["send_id"], session_id))
    row = row | {"detail": _ELSEWHERE}
    changes = ", ".join(f"{name} = :{name}" for name in row if name != "incident_id")
    insert = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join(f':{name}' for name in row)})"
    ledger.execute(f"{insert} ON CONFLICT DO UPDATE SET {changes}", row)


def _adopt_resolution(ledger: sqlite3.Connection, row: Row) -> None:
    """Closes this state's incident about work that another state resolved.

    The id that it had elsewhere may here be a new loss's.
    """
    incident_id = f"elsewhere {_digest(row)}"
    sql = "SELECT id, body FROM incidents WHERE status = 'open' AND id NOT IN (SELECT incident_id FROM resolutions)"
    for own_id, body in ledger.execute(sql).fetchall():
        incident = msgspec.json.decode(body)
        item_ids = {item["id"] for item in incident["items"]}
        if incident["rule"] == row["rule"] and item_ids and item_ids <= set(row["item_ids"]):
            incident_id = own_id
    body = msgspec.json.encode(row | {"reason": _ELSEWHERE}).decode()
    ledger.execute("REPLACE INTO resolutions VALUES (?, ?)", (incident_id, body))


@contextmanager
def _locked(state: State) -> Iterator[SharedRecord]:
    with write_record(state.record, [fleet.path for fleet in _fleets(state).values() if fleet.path]) as record:
        yield record


def _fleets(state: State) -> dict[str, Fleet]:
    """Returns the fleets by the source's name."""
    rows = state.ledger.execute("SELECT name, path, kind, marks FROM sources")
    return {"": NO_FLEET} | {name: Fleet(*fleet) for name, *fleet in rows}


def _source_of(any_id: str, fleets: Collection[str]) -> str:
    name = any_id.partition("/")[0]
    return name if name in fleets else ""


def _ids(row: Row) -> list[str]:
    return list(row["item_ids"]) if row["table"] == "resolutions" else [row["agent_id"], row["item_id"]]


def _own_entries(state: State) -> dict[Fleet, dict[str, Entry]]:
    return _by_fleet(_ledger_rows(state.ledger), _fleets(state))


def _ledger_rows(ledger: sqlite3.Connection) -> Iterator[Row]:
    for table, sql in _SHARED.items():
        rows = ledger.execute(sql)
        names = [column[0] for column in rows.description]
        yield from (dict(zip(names, row, strict=True), table=table) for row in rows.fetchall())
    for (body,) in ledger.execute("SELECT body FROM resolutions").fetchall():
        yield msgspec.json.decode(body) | {"table": "resolutions"}


def _by_fleet(rows: Iterable[Row], fleets: dict[str, Fleet]) -> dict[Fleet, dict[str, Entry]]:
    """Groups rows by fleet. A resolution of work in several fleets is an entry of each."""
    found: dict[Fleet, dict[str, Entry]] = defaultdict(dict)
    for row in rows:
        for name in {_source_of(one, fleets) for one in _ids(row) if one}:
            entry = _entry(_own_part(row, name, fleets))
            found[fleets[name]][entry.key] = entry
    return found


def _own_part(row: Row, name: str, fleets: Collection[str]) -> Row:
    """Returns what the record may hold of a row: a detail or a reason can quote the fleet."""
    part = {field: value for field, value in row.items() if field not in ("detail", "reason", "cleared")}
    if row["table"] == "resolutions":
        part["item_ids"] = sorted(one for one in row["item_ids"] if _source_of(one, fleets) == name)
        part["sources"] = [name] if name else []
    return dict(renamed(part, name, _ANY_NAME)) if name else part


def _entry(row: Row) -> Entry:
    if row["table"] == "resolutions":
        key, time = _digest(row), row["at"]
    else:
        key, time = row.get("key") or f"{row['send_id']} {row['item_id']}", row["created_at"]
    progress = _PROGRESS.index(row["status"]) if row.get("status") else 0
    body = msgspec.json.encode(row).decode()
    return Entry(f"{row['table']} {key}", datetime.fromisoformat(time).timestamp(), progress, body)


def _digest(resolution: Row) -> str:
    return hashlib.sha256(msgspec.json.encode([resolution[n] for n in ("rule", "at", "item_ids")])).hexdigest()[:16]
