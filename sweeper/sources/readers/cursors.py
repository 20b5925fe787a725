"""Where each reader stopped. The ledger stores these as JSON, with the evidence that they cover."""

import hashlib
from datetime import UTC, datetime

import msgspec

from sweeper.sources.readers.identity import Mark, Trail

RECENT_LINES = 200
_READERS_VERSION = 1  # raise it when the same parser would now get other rows out of the same file


class Loss(msgspec.Struct, frozen=True):
    """Lines that were read, and that the file no longer has."""

    had: int
    left: int
    tail: list[Mark]  # of the lines that it had, by which it is known to be restored
    mtime_ns: int  # the file's, when that was found


class FileCursor(msgspec.Struct, tag="file", kw_only=True):
    """One run of content. It follows that content from file to file."""

    id: int
    path: str
    fingerprint: str = msgspec.field(name="recipe")  # of its parser; the ledger has it under that name
    rank: float = 0  # its place among a log's generations
    present: bool = True
    archived: bool = False
    stat: tuple[int, int, int] | None = None  # size, mtime and inode when it was last read to the end
    offset: int = 0
    window: tuple[int, int] = (0, 0)  # length and checksum of the bytes just before the offset
    trail: Trail = msgspec.field(default_factory=Trail)
    unfinished: bool = False  # the last line has no newline yet
    torn: bool = False  # the file is empty, or ends in a piece of a record
    cut_at: int | None = None  # how many lines it was left with, when it was found to have lost some
    loss: Loss | None = None  # set unless those lines went in a rewrite
    reads: int = 0  # a row from such a line is provisional: it counts only until the file is read again
    read_at: datetime | None = None  # every line past the offset was written after this
    known_lines: int = 0
    bad_lines: int = 0
    last_bad_line: int = 0
    recent_bad: list[int] = msgspec.field(default_factory=list)  # those among the last RECENT_LINES
    sticky: dict[str, str | int | float | bool] = msgspec.field(default_factory=dict)

    @property
    def modified_at(self) -> datetime | None:
        return self.stat and datetime.fromtimestamp(self.stat[1] / 1e9, UTC)

    @property
    def is_emptied(self) -> bool:
        """Tells whether its file holds nothing now, while what it held still stands."""
        return self.loss is not None and self.stat is None


class TableCursor(msgspec.Struct, tag="table", kw_only=True):
    id: int
    path: str
    fingerprint: str = msgspec.field(name="recipe")  # of its parser; the ledger has it under that name
    newest: list[tuple[int, Mark]] = msgspec.field(default_factory=list)  # rowid and checksum of the last rows read
    rows: dict[str, int] = msgspec.field(default_factory=dict)  # of a table that changes: each key's checksum
    version: int = 0  # how many rows have been stored, which orders the versions of one
    repeats: bool = False  # of a table that only grows: some row may have been stored twice


Cursor = FileCursor | TableCursor


def fingerprint_of(spec: msgspec.Struct, *added: str) -> str:
    """Changes when a parser is mended, so that the files which are still there are read again.

    `added` names the columns that one reader has gained, for which the other readers' files need not be.
    """
    return hashlib.sha256(msgspec.json.encode([_READERS_VERSION, spec, *added])).hexdigest()[:12]
