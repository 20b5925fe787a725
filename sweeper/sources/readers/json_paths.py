"""Takes a few fields out of large JSON records without building the rest.

A path is keys joined by dots. `[]` after a key means each element of that list: `message.content[].text`.
Types vary from record to record, so any value may be of any type, and one of the wrong type reads as missing.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import repeat
from typing import Any, Union

import msgspec

Tree = dict[str, "Tree"]
Decode = Callable[[bytes | memoryview], Any]
_EACH = "[]"
_SCALARS = (str, int, float, bool, None)


@cache
def _steps(path: str) -> tuple[str, ...]:
    return tuple(path.replace(_EACH, f".{_EACH}").split("."))


class Projection:
    def __init__(self, paths: Iterable[str]) -> None:
        paths = list(paths)
        # JSON keys need not be identifiers, and `title` is a method of str.
        keys = dict.fromkeys(step for path in paths for step in _steps(path))
        self.attributes = {key: f"field_{number}" for number, key in enumerate(keys)}
        self.decode = self.decoder(paths)

    def decoder(self, paths: Iterable[str]) -> Decode:
        """For some of its paths. The others read as missing."""
        tree: Tree = {}
        for path in paths:
            node = tree
            for step in _steps(path):
                node = node.setdefault(step, {})
        return msgspec.json.Decoder(self._struct(tree)).decode

    def _struct(self, tree: Tree) -> type:
        keys = [key for key in tree if key != _EACH]
        fields = [(self.attributes[key], self._type(tree[key]), None) for key in keys]
        return msgspec.defstruct("Node", fields, rename={self.attributes[key]: key for key in keys}, gc=False)

    def _type(self, tree: Tree) -> Any:
        if not tree:
            return Any
        element = self._type(tree[_EACH]) if _EACH in tree else msgspec.Raw
        return Union[(self._struct(tree), list[element], *_SCALARS)]  # type: ignore[valid-type]


class Columns:
    """The values at each path in a list of decoded records. The steps that paths share are taken once."""

    def __init__(self, projection: Projection, records: list[Any]) -> None:
        self._attributes, self._size = projection.attributes, len(records)
        # For each run of steps, what it leads to, and which record each of those came from.
        self._levels: dict[tuple[str, ...], tuple[list[Any], Sequence[int]]] = {(): (records, range(len(records)))}

    def at(self, path: str) -> list[Any]:
        """The path's value in each record: a list of values if the path has `[]`."""
        values, owners = self._level(_steps(path))
        if _EACH not in path and values:
            return values
        column: list[Any] = [None] * self._size
        for owner, value in zip(owners, values, strict=True):
            if value is None:
                continue
            if column[owner] is None:
                column[owner] = [value]
            else:
                column[owner].append(value)
        return column

    def _level(self, steps: tuple[str, ...]) -> tuple[list[Any], Sequence[int]]:
        if steps not in self._levels:
            values, owners = self._level(steps[:-1])
            if not any(values):
                self._levels[steps] = [], ()
            elif steps[-1] == _EACH:
                lists = [(owner, value) for owner, value in zip(owners, values, strict=True) if type(value) is list]
                self._levels[steps] = [e for _, v in lists for e in v], [owner for owner, v in lists for _ in v]
            else:
                attribute = repeat(self._attributes[steps[-1]])
                self._levels[steps] = list(map(getattr, values, attribute, repeat(None))), owners
        return self._levels[steps]
