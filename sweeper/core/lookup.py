"""Matches what a person typed: a name or a pattern for one, and an incident's id or its start."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import TypeVar

from sweeper.core.errors import UsageError

T = TypeVar("T")
_SHORTEST_PREFIX = 3


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def id_begins(incident_id: str, given: str) -> bool:
    return incident_id.startswith(given.strip().lower())


def pick_incident(given: str, candidates: Mapping[str, T], *, missing: str) -> T:
    """Returns the one candidate whose id begins with `given`, or raises. A key is an id, or `host/id`."""
    long_enough = len(given.strip()) >= _SHORTEST_PREFIX
    names = [name for name in candidates if long_enough and id_begins(name.rpartition("/")[2], given)]
    if not names:
        raise UsageError(missing)
    if len(names) > 1:
        raise UsageError(f"{given!r} begins the ids of {len(names)} incidents; give one of {', '.join(names[:5])}")
    return candidates[names[0]]
