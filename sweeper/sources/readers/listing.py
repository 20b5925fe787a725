"""Lists the files of a stream, oldest first."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG

from sweeper.sources.readers.batches import Problem

_COMPRESSED = re.compile(r"\.(gz|zst)$")
_UNFINISHED = (".part", ".tmp")


@dataclass(frozen=True)
class Listed:
    path: Path
    stat: tuple[int, int, int]  # size, mtime, inode
    archived: bool


def plain_name(path: str) -> str:
    return _COMPRESSED.sub("", path)


def list_files(
    root: Path, globs: Iterable[str], archives: Iterable[str] = (), exclude: Iterable[str] = ()
) -> tuple[list[Listed], list[Problem]]:
    problems: list[Problem] = []
    found: dict[str, Listed] = {}
    for archived, patterns in ((False, globs), (True, archives)):
        for path in (path for glob in patterns for path in _walk(root, glob.split("/"), problems)):
            if path.name.endswith(_UNFINISHED) or any(fnmatch.fnmatch(path.name, name) for name in exclude):
                continue
            try:
                stat = path.stat()
            except FileNotFoundError:
                continue
            except OSError as error:
                problems.append(_closed(path, error))
                continue
            if (shown := _printable(path)) != str(path):
                problems.append(Problem(shown, f"{shown}: its name is not UTF-8; rename it"))
            elif S_ISREG(stat.st_mode):
                found.setdefault(shown, Listed(path, (stat.st_size, stat.st_mtime_ns, stat.st_ino), archived))
    files = [file for name, file in found.items() if not _is_second_form(file, found.get(plain_name(name)))]
    return sorted(files, key=_age), list(dict.fromkeys(problems))


def _is_second_form(file: Listed, plain: Listed | None) -> bool:
    """Tells whether a packed file is also there in plain form, which is whole while the other is under way.

    But beside a live log, an archive of the same name is an earlier generation.
    """
    return plain is not None and plain is not file and plain.archived == file.archived


def _walk(folder: Path, parts: list[str], problems: list[Problem]) -> Iterator[Path]:
    """Finds files as Path.glob does, but reports a folder that it may not read."""
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        problems.append(_closed(folder, error))
        return
    part, *rest = parts
    if part == "**":
        yield from _walk(folder, rest, problems)
    for entry in entries:
        if part == "**":
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(Path(entry.path), parts, problems)
        elif entry.name.startswith("._") or not fnmatch.fnmatchcase(entry.name, part):
            continue  # macOS puts a ._ file beside each file that it copies to a foreign disk
        elif rest:
            yield from _walk(Path(entry.path), rest, problems)
        else:
            yield Path(entry.path)


def _closed(path: Path, error: OSError) -> Problem:
    shown = _printable(path)
    return Problem(shown, f"{shown}: cannot be read ({error.strerror}); run sweeper as the fleet's user")


def _printable(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _age(file: Listed) -> tuple[bool, str, int, str]:
    name = plain_name(file.path.name)
    if not file.archived:
        return True, "", 0, str(file.path)
    if day := re.search(r"\d{4}-?\d\d-?\d\d", name):
        return False, day[0].replace("-", ""), file.stat[1], name
    number = re.search(r"\.(\d+)$", name)  # logrotate counts backwards
    return False, "", -int(number[1]) if number else 0, name
