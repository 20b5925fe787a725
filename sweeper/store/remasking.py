"""Masks again all that a state of format 1 holds, since the release that wrote it knew fewer secrets.

Each step can be repeated, and the format is raised only after the last, so a kill leaves the rest to the next sweep.
"""

import json
import shutil
import sqlite3
from collections.abc import Callable
from typing import Any

from sweeper.core.frames import pl
from sweeper.core.masking import MASK, Masker, is_id_field
from sweeper.store.evidence import Stream
from sweeper.store.report_files import read_stamp
from sweeper.store.state import State

_PLAIN = (("actions", "detail"), ("decisions", "detail"), ("alert_messages", "error"))
_JSON = (
    ("incidents", "body"),
    ("holds", "hold"),
    ("acknowledgements", "body"),
    ("resolutions", "body"),
    ("silences", "body"),
    ("alert_told", "body"),
    ("alert_notices", "body"),
    ("alert_messages", "body"),
)
# That release could take the `n` of an escaped line break for the start of a value, which left JSON invalid.
_BROKEN_ESCAPE = r"([=:] ?\\+)\[masked\]"


def remask_state(state: State) -> None:
    _remask_evidence(state)
    _remove_derived(state)
    _remask_ledger(state.ledger)
    state.ledger.execute("VACUUM")  # free pages hold the text of rows that were replaced long ago
    state.ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _remask_ledger(ledger: sqlite3.Connection) -> None:
    ledger.execute("BEGIN IMMEDIATE")
    with ledger:
        for table, column in (*_PLAIN, *_JSON):
            rows = ledger.execute(f"SELECT rowid, {column} FROM {table} WHERE {column} IS NOT NULL").fetchall()
            is_json = (table, column) in _JSON
            before = [json.loads(text) if is_json else text for _, text in rows]
            for (rowid, _), old, new in zip(rows, before, _masked(before), strict=True):
                if table == "holds":
                    new["body"] = old["body"]  # the only copy of a message that is yet to be sent
                if new != old:
                    text = json.dumps(new, ensure_ascii=False) if is_json else new
                    ledger.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (text, rowid))


def _remask_evidence(state: State) -> None:
    """Masks the evidence again.

    A segment keeps its row in the ledger, and so its place in order. A damaged one is left to `repair`.
    """
    ledger, masker = state.ledger, Masker()
    for source, name in ledger.execute("SELECT DISTINCT source, stream FROM segments").fetchall():
        stream = Stream(state, source, name)
        for old in (segment for segment in stream.segments() if segment.is_intact()):
            stored = old.read()
            rows = masker.frame(
                stored.with_columns(pl.col(pl.String).str.replace_all(_BROKEN_ESCAPE, f"${{1}}n{MASK}"))
            )
            if not rows.equals(stored):
                new = stream.write(rows, old.written_at)
                sql = "UPDATE segments SET name = ?, weight = ?, checksum = ? WHERE name = ?"
                ledger.execute(sql, (new.path.name, new.weight, new.checksum, old.path.name))
                old.path.unlink()
    ledger.execute("DELETE FROM segments WHERE retired_at IS NOT NULL")
    listed = {name for (name,) in ledger.execute("SELECT name FROM segments")}
    for path in state.evidence.glob(f"*-{'[0-9a-f]' * 32}.parquet"):
        if path.name not in listed:
            path.unlink()


def _remove_derived(state: State) -> None:
    """Removes what was derived from the evidence, so that the next sweep makes it again."""
    state.ledger.execute("DELETE FROM full_look")  # a table of format 1
    for folder in (state.model, *state.scratch.glob("sweeper-*")):
        shutil.rmtree(folder, ignore_errors=True)
    (state.folder / "titles.json").unlink(missing_ok=True)
    for path in (*filter(read_stamp, state.reports.rglob("*.html")), *state.reports.rglob(".*.tmp")):
        path.unlink()


def _masked(values: list[Any]) -> Any:
    """Masks the strings in trees of JSON, all in one call."""
    texts: list[str] = []
    _map_strings(values, texts.append)
    masked = iter(Masker().series(pl.Series(texts, dtype=pl.String)).to_list())
    return _map_strings(values, lambda _: next(masked))


def _map_strings(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return {
            name: inner if is_id_field(name) or name in ("key", "origin") else _map_strings(inner, change)
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [_map_strings(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value
