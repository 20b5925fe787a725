"""Finds evidence that is missing or damaged, and has the files that it came from read again.

Only evidence and cursors are touched, so what was sent, and every limit on sending, is remembered.
"""

from datetime import datetime
from itertools import count

import msgspec

from sweeper.sources.readers.batches import Problem, next_id
from sweeper.sources.readers.cursors import Cursor, FileCursor
from sweeper.store.evidence import Segment, Stream, encoded


def repair(stream: Stream, now: datetime) -> list[Problem]:
    """Repairs one stream.

    Call it before the stream is read. The problem lasts to the end of a sweep, and keeps that from re-sending.
    """
    ledger, where = stream.state.ledger, (stream.source, stream.name)
    if lost := [segment for segment in stream.segments() if not segment.is_intact()]:
        ledger.execute("REPLACE INTO losses VALUES (?, ?)", where)
        _forget(stream, lost, now)
    if not ledger.execute("SELECT 1 FROM losses WHERE source = ? AND stream = ?", where).fetchone():
        return []
    folder = str(stream.state.evidence)
    text = (
        f"{folder}: some of the evidence was missing or damaged, and was read again from the files that are still"
        " there; sweep again, and check the disk if this recurs"
    )
    return [Problem(folder, text)]


def _forget(stream: Stream, lost: list[Segment], now: datetime) -> None:
    # Part of a file's story would be worse than none, so all of its rows go, in whichever segment they are.
    affected = {file_id for segment in lost for file_id in segment.file_ids}
    cursors = stream.cursors()
    ids = count(next_id(cursors))
    changes: dict[int, str | None] = {}
    for cursor in cursors:
        if cursor.id in affected:
            fresh = _unread(cursor, next(ids))
            changes |= {cursor.id: None, fresh.id: encoded(fresh)}
    stream.commit(now, retired=lost, cursors=changes)


def _unread(cursor: Cursor, new_id: int) -> Cursor:
    """Resets a cursor.

    With no recipe it is read from the start, as if its parser had been mended. A log keeps its place in order.
    """
    if isinstance(cursor, FileCursor):
        return msgspec.structs.replace(cursor, id=new_id, fingerprint="")
    return type(cursor)(id=new_id, path=cursor.path, fingerprint="")
