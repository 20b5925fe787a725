"""One thread's events: how they are written, and the three ways in which bb rewrites them."""

from sweeper.demo.simulation.bb.store import Store, compact


class Events:
    def __init__(self, store: Store, thread_id: str) -> None:
        self._store, self._thread_id = store, thread_id
        self._provider_thread = store.ids.uuid()
        self.sequence = 0

    def write(self, kind: str, turn: str | None = None, /, **data: object) -> int:
        return self._insert(kind, turn, data)

    def item(self, turn: str, kind: str, *, finished: bool = True, **fields: object) -> None:
        item = {"type": kind, "id": f"item_{self._store.ids.hex(8)}", **fields}
        self._insert("item/started", turn, {"item": item}, item_id=item["id"], item_kind=kind)
        if kind == "agentMessage":
            self._insert("item/agentMessage/delta", turn, {"itemId": item["id"], "delta": ""}, item_id=item["id"])
        if finished:
            self._insert("item/completed", turn, {"item": item}, item_id=item["id"], item_kind=kind)

    def prune(self) -> None:
        """Drops streaming deltas and usage snapshots, which leaves gaps in the sequence."""
        sql = "DELETE FROM events WHERE thread_id = ? AND (type LIKE '%/delta' OR type = 'thread/tokenUsage/updated')"
        self._store.db.execute(sql, self._thread_id)

    def cut(self, sequence: int) -> None:
        """Deletes a request and all that followed it, as an edit does."""
        self._store.db.execute("DELETE FROM events WHERE thread_id = ? AND sequence >= ?", self._thread_id, sequence)
        metadata = {"cutoffSequence": sequence, "oldMaxSequence": self.sequence}
        self.write("system/operation", operation="edit_message", metadata=metadata)

    def copy(self, source_id: str) -> None:
        """Copies the finished turns of a fork's source, with the same request and turn ids."""
        sql = """
            SELECT * FROM events WHERE thread_id = ?1
            AND sequence <= (SELECT max(sequence) FROM events WHERE thread_id = ?1 AND type = 'turn/completed')
            ORDER BY sequence
        """
        for row in self._store.db.rows(sql, source_id):
            self.sequence += 1
            own = {"id": self._store.new_id("evt"), "thread_id": self._thread_id, "sequence": self.sequence}
            self._store.db.insert("events", **row | own)

    def _insert(self, kind: str, turn: str | None, data: dict[str, object], **columns: object) -> int:
        self.sequence += 1
        self._store.add(
            "events",
            "evt",
            thread_id=self._thread_id,
            scope_kind="turn" if turn else "thread",
            turn_id=turn,
            provider_thread_id=self._provider_thread if turn else None,
            sequence=self.sequence,
            type=kind,
            data=compact({"providerThreadId": self._provider_thread, **data} if turn else data),
            **columns,
        )
        return self.sequence
