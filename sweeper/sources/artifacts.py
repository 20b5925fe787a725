"""Looks for artifacts: files, commits and rows. As with any source, it never writes, is bounded, and uses no shell."""

import os
import sqlite3
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

from sweeper.core.errors import SourceError, first_line
from sweeper.sources.readers.sqlite_open import ChangedError, open_database

PATIENCE = 10.0  # seconds, for one expectation
_LONGEST_FILE = 32 * 2**20  # bytes that are searched for a text
_LONGEST_VALUE = 32 * 2**20
_MOST_COMMITS = 50_000
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


class NoFolderError(SourceError):
    """The folder of a file is not there, though the folder above it is."""


@dataclass(frozen=True)
class Found:
    made_at: datetime
    place: str
    locator: str
    fits: bool = True  # False for a file that lacks the text


def find_files(pattern: Path, contains: str | None, since: datetime | None) -> list[Found]:
    """Lists the matching files that were written since then. pathlib's glob would take a closed folder for empty."""
    fixed = list(takewhile(lambda part: not set(part) & set("*?["), pattern.parts[:-1]))
    folder, deadline, found = Path(*fixed), time.monotonic() + PATIENCE, []
    try:
        if not folder.is_symlink() and not folder.exists() and folder.parent.is_dir():
            raise NoFolderError(f"{folder}: is not there; check the path, and that its disk is mounted")
        for path in _matches(folder, pattern.parts[len(fixed) :], deadline):
            status = path.stat()
            made_at = datetime.fromtimestamp(status.st_mtime, UTC)
            if not since or made_at >= since:
                fits = not contains or _holds(path, contains)
                found.append(Found(made_at, str(path), f"{status.st_size} bytes", fits))
    except OSError as error:
        place = error.filename or folder
        raise SourceError(
            f"{place}: cannot be read ({first_line(error)}); check the path and its permissions"
        ) from None
    return found


def _matches(folder: Path, parts: Sequence[str], deadline: float) -> Iterator[Path]:
    part, rest = parts[0], parts[1:]
    if part == "**":
        yield from _matches(folder, rest or ["*"], deadline)
    for path in folder.iterdir():
        if time.monotonic() > deadline:
            raise SourceError(f"{folder}: was not searched within {PATIENCE:.0f} s; narrow the pattern")
        hidden = path.name.startswith(".") and not part.startswith(".")
        if hidden or not (path.name == part or fnmatchcase(path.name, part)):  # a real name may hold brackets
            continue
        if part == "**":
            yield from _matches(path, parts, deadline) if path.is_dir() and not path.is_symlink() else ()
        elif rest:
            yield from _matches(path, rest, deadline) if path.is_dir() else ()
        elif path.is_file():
            yield path


def _holds(path: Path, text: str) -> bool:
    with path.open("rb") as file:
        if text.encode() in file.read(_LONGEST_FILE):
            return True
        if file.read(1):
            raise SourceError(f"{path}: is too long to be searched for a text; expect a smaller file")
    return False


def find_commits(repository: Path, branch: str | None, since: datetime) -> list[Found]:
    """Lists the commits made since then. rev-list is plumbing: it runs no hook, pager, filter or signature check."""
    tips = [f"refs/heads/{branch}"] if branch else ["--branches", "HEAD"]
    command = ["git", "-C", str(repository), "-c", "core.fsmonitor=false", "rev-list", "--timestamp"]
    command += [f"--max-age={since.timestamp():.0f}", f"--max-count={_MOST_COMMITS}", "--ignore-missing", *tips, "--"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | {
        "GIT_CEILING_DIRECTORIES": str(repository.resolve().parent),  # not a repository that it merely lies in
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "",  # an older git would fetch what a partial clone lacks
    }
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=PATIENCE, check=False
        )
    except subprocess.TimeoutExpired:
        raise SourceError(f"{repository}: git did not answer within {PATIENCE:.0f} s; check its disk") from None
    except OSError as error:
        raise SourceError(f"{repository}: git cannot be run ({first_line(error)}); put it on the PATH") from None
    complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
    if done.returncode or complaint.startswith("error"):
        raise SourceError(f"{repository}: git cannot read it ({complaint}); name the top of a repository")
    lines = map(str.split, done.stdout.decode().splitlines())
    return [Found(datetime.fromtimestamp(int(at), UTC), str(repository), f"commit {name[:12]}") for at, name in lines]


def find_rows(database: Path, sql: str, starts: Sequence[datetime], tries: int = 3) -> list[bool]:
    """Tells for each time whether the query gives a row with that as `:since`."""
    deadline, answers = time.monotonic() + PATIENCE, []
    if not database.is_file():
        raise SourceError(f"{database}: is not a file; check the path")
    try:
        with open_database(database) as opened:
            connection = opened.connection
            connection.text_factory = bytes
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
            connection.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
            )
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
            for start in starts:
                values = {"since": f"{start:%Y-%m-%d %H:%M:%S}", "since_epoch": int(start.timestamp())}
                answers.append(_gives_row(database, connection, sql, values))
            if not opened.undisturbed():
                raise ChangedError
    except ChangedError:
        if tries > 1:
            return find_rows(database, sql, starts, tries - 1)
        raise SourceError(f"{database}: changed each time that it was read; sweep again") from None
    return answers


def _gives_row(database: Path, connection: sqlite3.Connection, sql: str, values: dict[str, object]) -> bool:
    try:
        cursor = connection.execute(sql, values)
        row = cursor.fetchone()
        cursor.close()
    except sqlite3.Error as error:
        cause = f"it took over {PATIENCE:.0f} s" if "interrupted" in str(error) else first_line(error)
        raise SourceError(f"{database}: its sql failed ({cause}); it must be one quick SELECT") from None
    return row is not None and any(value not in (None, 0) for value in row)  # count(*) and max() always give a row
