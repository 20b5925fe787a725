"""Tells a file of records that lost its content from one that its writer rewrote, and says so while that matters."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from sweeper.sources.readers.batches import Problem, Reading
from sweeper.sources.readers.chunks import read_chunks
from sweeper.sources.readers.cursors import FileCursor, Loss
from sweeper.sources.readers.identity import Habits, Trail, agree, trace
from sweeper.sources.readers.listing import Listed
from sweeper.sources.readers.opening import open_file

_IF_UNTOUCHED = timedelta(days=7)
_IF_IN_USE = timedelta(days=1)  # such a file cannot be moved away, and a blind source holds up re-sends
_TAKEN_BACK = 3  # lines; a writer may remove the last few, such as half an answer, before it tries again
_STAMP = re.compile(rb'"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?Z"')


def loss_of(old: FileCursor, file: Listed, left: int) -> Loss:
    return Loss(had=old.trail.lines, left=left, tail=old.trail.tail, mtime_ns=file.stat[1])


def find_loss(old: FileCursor, file: Listed, left: Trail, habits: Habits) -> Loss | None:
    """Finds what was lost of a file that no longer continues its cursor.

    `left` is its trail, for as many lines as had been read.
    """
    shorter = left.lines < old.trail.lines
    if shorter and _is_start_of(old.trail, left):
        return loss_of(old, file, left.lines)
    if (shorter and old.is_emptied) or (old.trail.lines and _begins_anew(old, file, habits)):
        return loss_of(old, file, 0)
    return None


def is_restored(loss: Loss, file: Listed, habits: Habits) -> bool:
    trail = trace(file.path, habits, loss.had)[0]
    return trail.lines == loss.had and agree(trail.tail, loss.tail)


def lost_content(cursors: Iterable[FileCursor], reading: Reading) -> Iterator[Problem]:
    for cursor in cursors:
        if cursor.present and cursor.loss and _matters(cursor, cursor.loss, reading):
            had, left = cursor.loss.had, cursor.loss.left
            what = f"was cut from {had:,} lines to {left:,}" if left else f"was emptied or zeroed after line {had:,}"
            fix = "restore it, or look at what its session was doing and then move it away"
            yield Problem(cursor.path, f"{cursor.path}: {what}, so lost work there would go unseen; {fix}")


def _is_start_of(whole: Trail, part: Trail) -> bool:
    """Tells whether a file was only cut short.

    A rewrite that drops lines from the middle still ends as the file did.
    """
    if not agree(whole.head, part.head):
        return False
    if shared := whole.tail[: part.lines - whole.lines]:
        return agree(shared[::-1], part.tail[::-1])
    return whole.tail[-1] not in part.tail


def _begins_anew(old: FileCursor, file: Listed, habits: Habits) -> bool:
    """Tells whether a file was emptied and written on: its first records are newer than all that it held."""
    held_until = old.modified_at or (old.loss and _moment(old.loss))
    with open_file(file.path) as opened:
        first = next(read_chunks(opened, habits.longest_line), None)
    stamps = _STAMP.findall(first.data) if first else []
    return bool(stamps and held_until and min(stamps).decode() > f"{held_until:%Y-%m-%dT%H:%M:%S}")


def _matters(cursor: FileCursor, loss: Loss, reading: Reading) -> bool:
    in_use = bool(cursor.stat and cursor.trail.lines > loss.left)
    if in_use and loss.left and loss.had - loss.left <= _TAKEN_BACK:
        return False
    return not reading.live or abs(reading.clock() - _moment(loss)) < (_IF_IN_USE if in_use else _IF_UNTOUCHED)


def _moment(loss: Loss) -> datetime:
    return datetime.fromtimestamp(loss.mtime_ns / 1e9, UTC)
