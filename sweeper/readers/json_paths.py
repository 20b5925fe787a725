"""Takes a few fields out of large JSON records without building the rest.

A path is keys joined by dots. `[]` after a key means each element of that list: `message.content[].text`.
Types vary from record to record, so any value may be of any type, and one of the wrong type reads as missing.
"""

from collections.abc import Callable, Iterable
from typing import Any, Union

import msgspec

Tree = dict[str, "Tree"]
_EACH = "[]"
_SCALARS = (str, int, float, bool, None)


def _steps(path: str) -> list[str]:
    return path.replace(_EACH, f".{_EACH}").split(".")


class Projection:
    def __init__(self, paths: Iterable[str]) -> None:
        tree: Tree = {}
        self._attributes: dict[str, str] = {}  # JSON keys need not be identifiers, and `title` is a method of str
        for path in paths:
            node = tree
            for step in _steps(path):
                node = node.setdefault(step, {})
                self._attributes.setdefault(step, f"field_{len(self._attributes)}")
        self.decode: Callable[[bytes | memoryview], Any] = msgspec.json.Decoder(self._struct(tree)).decode

    def _struct(self, tree: Tree) -> type:
        keys = [key for key in tree if key != _EACH]
        fields = [(self._attributes[key], self._type(tree[key]), None) for key in keys]
        return msgspec.defstruct("Node", fields, rename={self._attributes[key]: key for key in keys}, gc=False)

    def _type(self, tree: Tree) -> Any:
        if not tree:
            return Any
        element = self._type(tree[_EACH]) if _EACH in tree else msgspec.Raw
        return Union[(self._struct(tree), list[element], *_SCALARS)]  # type: ignore[valid-type]

    def column(self, records: list[Any], path: str) -> list[Any]:
        """The path's value in each record: a list of values if the path has `[]`."""
        head, each, rest = path.partition(_EACH)
        values = records
        for step in _steps(head):
            attribute = self._attributes[step]
            values = [getattr(value, attribute, None) for value in values]
        if not each:
            return values
        steps = [step for step in _steps(rest) if step]
        return [self._gather(value, steps) or None if type(value) is list else None for value in values]

    def _gather(self, values: list[Any], steps: list[str]) -> list[Any]:
        for step in steps:
            if step == _EACH:
                values = [element for value in values if type(value) is list for element in value]
            else:
                attribute = self._attributes[step]
                values = [getattr(value, attribute, None) for value in values]
        return [value for value in values if value is not None]
