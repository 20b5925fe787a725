"""Lists files with their sizes and times, and opens none. It visits each folder once, however many globs lead there."""

import fnmatch
import functools
import os
import re
from collections.abc import Collection, Iterator, Mapping

Stat = tuple[int, int, int, int]  # size, mtime, inode, mode
Places = Mapping[str, Collection[str]]  # the globs below each folder
_Globs = frozenset[tuple[str, ...]]  # each split at its slashes


def stat_files(places: Places) -> dict[str, Stat]:
    """Lists the files in these places, with their stats.

    What is there but cannot be looked at is listed too, with its error number for a mode.
    """
    return {
        path: stat
        for folder, globs in places.items()
        for path, stat in _walk(folder, frozenset(tuple(glob.split("/")) for glob in globs))
    }


def stat_file(path: str) -> Stat:
    try:
        found = os.stat(path)  # noqa: PTH116 - a Path for each of thousands would cost more than the call
    except OSError as error:
        return _failed(error)
    return found.st_size, found.st_mtime_ns, found.st_ino, found.st_mode


def _walk(folder: str, globs: _Globs) -> Iterator[tuple[str, Stat]]:
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except OSError as error:
        yield folder, _failed(error)
        return
    deep = {glob for glob in globs if glob[0] == "**"}
    here = (globs - deep) | {glob[1:] for glob in deep if glob[1:]}
    wanted = _any_of(frozenset(glob[0] for glob in here if not glob[1:]))
    for entry in entries:
        if not _is_folder(entry):
            if wanted.match(entry.name):
                yield entry.path, stat_file(entry.path)
            continue
        below = {glob[1:] for glob in here if glob[1:] and fnmatch.fnmatchcase(entry.name, glob[0])}
        if below := below if entry.is_symlink() else below | deep:
            yield from _walk(entry.path, frozenset(below))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that loops, or leads where this user may not look
        return False


@functools.cache
def _any_of(names: frozenset[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, names)) or "(?!)")


def _failed(error: OSError) -> Stat:
    return 0, 0, 0, error.errno or 0
