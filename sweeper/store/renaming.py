"""Keeps the ledger true when a source gets another name or folder. Ids begin with the name of their source."""

import re
import sqlite3
from collections.abc import Sequence
from typing import Any

import msgspec

from sweeper.sources.finding import default_name

_ID_FIELDS = {"id", "item_id", "item_ids", "agent_id", "agent_ids", "sender_id", "key"}
_ID_COLUMNS = {
    "actions": ("item_id", "agent_id"),
    "decisions": ("key", "item_id", "agent_id"),
    "holds": ("item_id",),
}
_JSON_COLUMNS = {"holds": "hold", "resolutions": "body"}
_EVIDENCE = ("cursors", "segments", "losses")


def renamed(value: Any, old: str, new: str, field: str = "") -> Any:
    """Copies a decoded JSON value, with the ids of source `old` made those of `new`. The fleet's text is left alone."""
    if isinstance(value, dict):
        members = {name: renamed(member, old, new, name) for name, member in value.items()}
        return members | {"key": _renamed_key(value["key"], old, new)} if {"rule", "key"} <= value.keys() else members
    if isinstance(value, list):
        return [renamed(member, old, new, field) for member in value]
    if field == "sources" and value == old:
        return new
    return _renamed_id(value, old, new) if field in _ID_FIELDS and isinstance(value, str) else value


def follow_sources(ledger: sqlite3.Connection, sources: Sequence[tuple[str, str, str]]) -> None:
    """Takes each name, kind and path for the known source that has its folder, or else for the one with its name."""
    for name, kind, path in sources:
        sql = "SELECT name FROM sources WHERE kind = ? AND path = ? AND name <> ?"
        for (old,) in ledger.execute(sql, (kind, path, name)).fetchall():
            holder = ledger.execute("SELECT kind, path FROM sources WHERE name = ?", (name,)).fetchone()
            if holder and holder != (kind, path):  # as when two sources swap names
                rename_source(ledger, name, default_name(*holder))
            rename_source(ledger, old, name)
    for name, kind, path in sources:
        for (old_path,) in ledger.execute("SELECT path FROM sources WHERE name = ?", (name,)).fetchall():
            _move_cursors(ledger, name, old_path, path)
        insert = "INSERT INTO sources (name, kind, path) VALUES (?, ?, ?)"
        ledger.execute(
            f"{insert} ON CONFLICT DO UPDATE SET kind = excluded.kind, path = excluded.path", (name, kind, path)
        )


def rename_source(ledger: sqlite3.Connection, old: str, new: str) -> None:
    """Renames a source.

    Evidence that has already been read under the new name stands, and the old then expires as abandoned.
    """
    ledger.create_function("renamed_id", 1, lambda text: _renamed_id(text, old, new))
    ledger.create_function("renamed_json", 1, lambda text: _renamed_json(text, old, new))
    ledger.execute("PRAGMA secure_delete = ON")  # a hold's text is unmasked
    for table, columns in _ID_COLUMNS.items():
        ledger.execute(f"UPDATE OR IGNORE {table} SET {', '.join(f'{name} = renamed_id({name})' for name in columns)}")
    for table, column in _JSON_COLUMNS.items():
        ledger.execute(
            f"UPDATE {table} SET {column} = renamed_json({column}) WHERE instr({column}, ?)", (json_text(old),)
        )
    _rename_incidents(ledger, old, new)
    if not any(ledger.execute(f"SELECT 1 FROM {table} WHERE source = ?", (new,)).fetchone() for table in _EVIDENCE):
        for table in _EVIDENCE:
            ledger.execute(f"UPDATE {table} SET source = ? WHERE source = ?", (new, old))
    ledger.execute("UPDATE OR IGNORE sources SET name = ? WHERE name = ?", (new, old))
    ledger.execute("DELETE FROM sources WHERE name = ?", (old,))


def _rename_incidents(ledger: sqlite3.Connection, old: str, new: str) -> None:
    """Renames the ids in incidents. One that is open under both names is left to expire under the old."""
    taken = set(ledger.execute("SELECT key, json_extract(body, '$.rule') FROM incidents WHERE status = 'open'"))
    sql = "SELECT id, key, json_extract(body, '$.rule'), status, body FROM incidents WHERE instr(body, ?)"
    for incident_id, key, rule, status, body in ledger.execute(sql, (json_text(old),)).fetchall():
        new_key = _renamed_key(key, old, new)
        if status != "open" or new_key == key or (new_key, rule) not in taken:
            changed = (new_key, _renamed_json(body, old, new), incident_id)
            ledger.execute("UPDATE incidents SET key = ?, body = ? WHERE id = ?", changed)


def _move_cursors(ledger: sqlite3.Connection, source: str, old: str, new: str) -> None:
    """Points the cursors at the new folder.

    A database is known by its path, so it would otherwise be read again beside its old rows.
    """
    sql = """
        UPDATE cursors
        SET state = json_set(state, '$.path', :new || substr(json_extract(state, '$.path'), length(:old) + 1))
        WHERE source = :source AND instr(json_extract(state, '$.path') || '/', :old || '/') = 1 AND :old <> :new
    """
    ledger.execute(sql, {"source": source, "old": old, "new": new})


def _renamed_id(text: str, old: str, new: str) -> str:
    """Renames the ids in a text. A key may hold ids among other words."""
    return re.sub(rf"(?<!\S){re.escape(old)}(?=/)", lambda _: new, text) if old in text else text


def _renamed_key(key: str, old: str, new: str) -> str:
    """Renames a rule's key. A rule's key for trouble with the source itself begins with the bare name."""
    return new + key.removeprefix(old) if key.partition(" ")[0] == old else _renamed_id(key, old, new)


def _renamed_json(text: str, old: str, new: str) -> str:
    return msgspec.json.encode(renamed(msgspec.json.decode(text), old, new)).decode()


def json_text(text: str) -> str:
    """Spells text as it is inside a JSON string."""
    return msgspec.json.encode(text).decode()[1:-1]
