"""Shows an agent's title beside its name, where that name is an id. Records keep the id alone."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from sweeper.core.documents import write_text
from sweeper.core.incidents import Fact, Incident

T = TypeVar("T")
Titles = Mapping[str, str]  # by the agent's name

TITLES_SQL = "SELECT agent, title FROM agents WHERE title IS NOT NULL ORDER BY agent"
_FILE = "titles.json"
_LONGEST = 32  # characters
# The fields that hold names, and those that hold sweeper's own sentences. What agents wrote is never touched.
_NAMES = frozenset({"agent", "name", "requester", "sender"})
_PROSE = frozenset({"detail", "note", "reason", "resolution", "title", "value", "why", "withheld"})
# A command in backticks, or a word that is no part of a path or an option.
_WORD = re.compile(r"`[^`]*`|(?<![\w/=.-])\w[\w-]*+(?![/=]|\.\w)")
_ID = re.compile(r"[\d_]")
_UUID = re.compile(r"\b([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
_CAUSE = re.compile(r": (?![^(]*\))")  # the colon before a title's cause, which is in no bracket


def titles_of(rows: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """Collects the titles from the rows of TITLES_SQL.

    A name that two agents share gets no title, since it could be the wrong one.
    """
    found: dict[str, set[str]] = {}
    for row in rows:
        found.setdefault(row["agent"], set()).add(_tidy(row["title"]))
    single = {name: title for name, (title, *others) in found.items() if not others}
    return {name: title for name, title in single.items() if title and title.casefold() != name.casefold()}


def titles_in(incident: Incident, titles: Titles) -> dict[str, str]:
    """Picks the titles of the agents that an incident names."""
    words = {*re.findall(r"[\w-]+", repr(incident)), *(incident.agent or "").split(", ")} if titles else set()
    return {name: title for name, title in titles.items() if name in words}


def label(names: str, titles: Titles) -> str:
    """Puts each name's title beside it. Several names are joined by ", ", as in an incident."""
    return ", ".join(f"{name} ({titles[name]})" if name in titles else name for name in names.split(", "))


def in_prose(text: str, titles: Titles) -> str:
    """Gives the first mention of each id its title. A name that could be a plain word is left alone."""
    named: set[str] = set()

    def once(found: re.Match[str]) -> str:
        name = found[0]
        if name in named or name not in titles or not _ID.search(name):
            return name
        named.add(name)
        return name if text.startswith(f" ({titles[name][:10]}", found.end()) else label(name, titles)

    return _WORD.sub(once, text) if titles else text


def split_title(title: str) -> tuple[str, str]:
    """Splits an incident's title into what happened and why. A UUID, which a user's rule may give, keeps its start."""
    what, *cause = _CAUSE.split(_UUID.sub(r"\1", title), maxsplit=1)
    return what, "".join(cause)


def with_titles(value: T, titles: Titles) -> T:
    """Copies any tree of dataclasses, lists and tuples, adding titles. It must not be stored, or matched by name."""
    return _titled(value, "", titles) if titles else value


def save_titles(state: Path, titles: Titles) -> None:
    """Stores the titles for the commands that build no model. Without the file they show ids alone."""
    if titles != load_titles(state):
        with suppress(OSError):
            write_text(state / _FILE, msgspec.json.encode(titles).decode())


def load_titles(state: Path) -> dict[str, str]:
    try:
        return msgspec.json.decode((state / _FILE).read_bytes(), type=dict[str, str])
    except (OSError, ValueError, msgspec.DecodeError):
        return {}


def _tidy(title: str) -> str:
    """Makes a title one short line. Backticks would mark a command in sweeper's sentences."""
    line = " ".join(title.replace("`", "'").split())
    return line if len(line) <= _LONGEST else f"{line[: _LONGEST - 3].rstrip()}..."


def _titled(value: Any, field: str, titles: Titles) -> Any:
    if type(value) is str:
        return label(value, titles) if field in _NAMES else in_prose(value, titles) if field in _PROSE else value
    if type(value) in (list, tuple):
        return type(value)(_titled(member, field, titles) for member in value)
    if isinstance(value, Fact) and value.label.startswith("To "):  # a command, to be copied
        return value
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: _titled(getattr(value, f.name), f.name, titles) for f in fields(value)})
    return value
