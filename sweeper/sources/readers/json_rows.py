"""Makes the function that turns one decoded record into a row, from the fields that a parser declares.

A parser has some sixty fields, and a record has few of them. Generated code passes over a missing branch with one
test, where a loop over the fields would pay for each. No text from the parser enters the code except through `repr`.
"""

from collections.abc import Callable, Iterator
from types import NoneType
from typing import Any

import msgspec

from sweeper.core.masking import MASKING_ROOM
from sweeper.sources.parsing.spec import Condition, FieldSpec, RecordsSpec, ValueType
from sweeper.sources.readers.json_paths import EACH, Projection, Tree, steps_of

Row = dict[str, Any]  # it leaves out the fields that have no value

# Each is an expression of a value that is not None.
_CONVERSIONS: dict[ValueType, str] = {
    "text": "{0} if type({0}) is str else str({0}) if type({0}) in NUMBERS else None",
    "int": "int({0}) if type({0}) in NUMBERS and abs({0}) < 2**63 else None",
    "float": "float({0}) if type({0}) in NUMBERS and abs({0}) < 1e300 else None",
    "bool": "{0} if type({0}) is bool else None",
    "json": "encode({0}).decode()",
}


def _joined(parts: list[Any]) -> str | None:
    if len(parts) == 1:
        return parts[0] or None if type(parts[0]) is str else None
    return "\n".join([part for part in parts if type(part) is str]) or None


_NAMES = {
    "NUMBERS": frozenset({int, float}),
    "NOT_OBJECTS": frozenset({NoneType, str, int, float, bool, list, msgspec.Raw}),
    "encode": msgspec.json.encode,
    "joined": _joined,
}


def row_function(spec: RecordsSpec, projection: Projection) -> Callable[[Any], Row | None]:
    """Makes the function that gives a record's row, or None for a record that is not kept."""
    names: dict[str, Any] = dict(_NAMES)
    body = _indented(_Code(spec, projection).lines())
    exec("\n".join(["def row_of(record):", *body]), names)
    return names["row_of"]  # type: ignore[no-any-return]


class _Code:
    def __init__(self, spec: RecordsSpec, projection: Projection) -> None:
        self._keep, self._fields, self._projection = spec.keep, spec.columns, projection
        paths = dict.fromkeys(steps_of(path) for field in self._fields.values() for path in field.paths)
        # The variables that hold what is at each path, and each field's value before `when` and `containing` apply.
        self._found = {steps: f"found_{number}" for number, steps in enumerate(paths)}
        self._values = {name: f"value_{number}" for number, name in enumerate(self._fields)}

    def lines(self) -> Iterator[str]:
        yield " = ".join(["_", *self._found.values(), *self._values.values(), "None"])
        yield from self._members("record", self._projection.tree, ())
        for name, field in self._fields.items():
            yield from self._first_value(self._values[name], field)
        if self._keep:
            yield f"if not ({' or '.join(map(self._test, self._keep))}): return None"
        yield "row = {}"
        for name, field in self._fields.items():
            yield self._entry(name, field)
        yield "return row"

    def _members(self, node: str, tree: Tree, steps: tuple[str, ...]) -> Iterator[str]:
        for key, branch in tree.items():
            if key != EACH:
                yield from self._walk(f"{node}.{self._projection.attributes[key]}", branch, (*steps, key))

    def _walk(self, expression: str, tree: Tree, steps: tuple[str, ...]) -> Iterator[str]:
        found, node = self._found.get(steps), f"node_{len(steps)}"
        if not tree and EACH not in steps:
            yield f"{found} = {expression}"
            return
        yield f"if ({node} := {expression}) is not None:"
        if found:
            yield f" {found} = {node}" if EACH not in steps else f" ({found} := {found} or []).append({node})"
        if tree.keys() - {EACH}:
            yield f" if type({node}) not in NOT_OBJECTS:"
            yield from _indented(self._members(node, tree, steps), 2)
        if EACH in tree:
            yield f" if type({node}) is list:"
            yield f"  for each_{len(steps)} in {node}:"
            yield from _indented(self._walk(f"each_{len(steps)}", tree[EACH], (*steps, EACH)), 3)

    def _first_value(self, value: str, field: FieldSpec) -> Iterator[str]:
        for steps in map(steps_of, field.paths):
            found = self._found[steps]
            conversion = "joined({0})" if EACH in steps and field.type == "text" else _CONVERSIONS[field.type]
            yield f"if {found} is not None and {value} is None: {value} = {conversion.format(found)}"

    def _test(self, condition: Condition) -> str:
        """Writes the test of a condition, in which the empty string stands for a missing value."""
        tests = ["True"]
        for name, wanted in condition.items():
            tests.append(f"{self._values[name]} in {(*wanted, None) if '' in wanted else wanted!r}")
        return f"({' and '.join(tests)})"

    def _entry(self, name: str, field: FieldSpec) -> str:
        value = self._values[name]
        tests = [f"{value} is not None", self._test(field.when)]
        if field.containing:
            tests.append(f"{value} and ({' or '.join(f'{text!r} in {value}' for text in field.containing)})")
        cut = f"[:{field.limit + MASKING_ROOM}]" if field.limit else ""
        return f"if {' and '.join(tests)}: row[{name!r}] = {value}{cut}"


def _indented(lines: Iterator[str], depth: int = 1) -> Iterator[str]:
    return (" " * depth + line for line in lines)
