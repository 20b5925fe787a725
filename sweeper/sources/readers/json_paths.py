"""Takes a few fields out of large JSON records without building the rest.

A path is keys joined by dots. `[]` after a key means each element of that list: `message.content[].text`.
Types vary from record to record, so any value may be of any type, and one of the wrong type reads as missing.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, Union

import msgspec

Tree = dict[str, "Tree"]
Decode = Callable[[bytes | memoryview], Any]
EACH = "[]"
_SCALARS = (str, int, float, bool, None)


@cache
def steps_of(path: str) -> tuple[str, ...]:
    return tuple(path.replace(EACH, f".{EACH}").split("."))


class Projection:
    def __init__(self, paths: Iterable[str]) -> None:
        paths = list(paths)
        # JSON keys need not be identifiers.
        keys = dict.fromkeys(step for path in paths for step in steps_of(path))
        self.attributes = {key: f"field_{number}" for number, key in enumerate(keys)}
        self.tree = _tree_of(paths)
        self.decode = self.decoder(paths)

    def decoder(self, paths: Iterable[str]) -> Decode:
        """Returns a decoder for some of its paths. The others read as missing."""
        return msgspec.json.Decoder(self._struct(_tree_of(paths), self.tree)).decode

    def _struct(self, tree: Tree, whole: Tree) -> type:
        names = {self.attributes[key]: key for key in tree if key != EACH}
        fields = [(name, self._type(tree[key], whole[key]), None) for name, key in names.items()]
        missing = {self.attributes[key]: None for key in whole if key not in tree}
        return msgspec.defstruct("Node", fields, rename=names, namespace=missing, gc=False)

    def _type(self, tree: Tree, whole: Tree) -> Any:
        if not whole:
            return Any
        element = self._type(tree[EACH], whole[EACH]) if EACH in tree else msgspec.Raw
        return Union[(self._struct(tree, whole), list[element], *_SCALARS)]  # type: ignore[valid-type]


def _tree_of(paths: Iterable[str]) -> Tree:
    tree: Tree = {}
    for path in paths:
        node = tree
        for step in steps_of(path):
            node = node.setdefault(step, {})
    return tree
