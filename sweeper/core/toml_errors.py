"""Says what is wrong in a TOML file, and how to mend it. No message quotes a value, which may be a secret."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from msgspec import inspect

_KINDS = {
    "array": "a list, in [ ]",
    "bool": "true or false, without quotes",
    "float": "a number, without quotes",
    "int": "a whole number, without quotes",
    "object": "a table",
    "str": "text, in quotes",
}


def suggest(word: str, known: Iterable[str]) -> str:
    """Returns the fix for an unknown word: the nearest valid one, or else all of them."""
    choices = sorted(known)
    near = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"did you mean {near[0]!r}?" if near else f"use one of: {', '.join(choices)}"


def explain_syntax(error: tomllib.TOMLDecodeError, text: str) -> str:
    fix = "mend that line"
    if place := re.search(r"line (\d+), column (\d+)", str(error)):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii():  # pasted from a page, and hard to tell from the plain one
            fix = f"retype the {unicodedata.name(found, 'character').lower()} there as a plain one"
        elif found == "`":
            fix = "remove the backticks, which were copied from a page"
        elif str(error).startswith(("Invalid value", "Expected newline")):
            fix = 'put text, paths and durations in quotes, as in "90s", and write true and false in lower case'
    return f"not valid TOML: {error}; {fix}"


def explain_value(error: Exception) -> str:
    """Rephrases msgspec's complaint, in the words of someone who is writing TOML."""
    cause, _, place = str(error).partition(" - at `$")
    # A person counts tables from one.
    where = re.sub(r"\[(\d+)\]", lambda index: f" #{int(index[1]) + 1}", place.strip(".`")).replace("[...]", ".*")
    if missing := re.fullmatch(r"Object missing required field `(.+)`", cause):
        cause = f"the key {missing[1]!r} is missing; add it"
    elif cause == "Expected `array`, got `object`":
        cause = f"is a list of tables; head each with [[{where}]]"
    elif wrong := re.fullmatch(r"Expected `(.+)`, got `.+`", cause):
        kinds = [_KINDS.get(kind, kind) for kind in wrong[1].split(" | ") if kind != "null"]
        cause = f"has the wrong kind of value; write {' or '.join(kinds)}"
    elif bound := re.fullmatch(r"Expected `(?:int|float)` ([<>]=? .+)", cause):
        cause = f"is out of range; write a number {bound[1]}"
    elif pattern := re.fullmatch(r"Expected `str` matching regex (.+)", cause):
        cause = f"is not a valid name; write one word, with no spaces or slashes (it must match {pattern[1]})"
    return f"{where}: {cause}" if where else cause


def explain_unknown_key(document: dict[str, Any], shape: type) -> str | None:
    """Names the first unknown key. msgspec rejects an unknown key too, but cannot say which one was meant."""
    top = inspect.type_info(shape)
    for key, where, known in _unknown_keys(document, top, ""):
        homes = [home for home, keys in _tables(top) if key in keys]
        if len(homes) == 1 and not difflib.get_close_matches(key, known, cutoff=0.8):
            fix = f"it belongs in [{homes[0]}]" if homes[0] else "move it up, above the first table"
        else:
            fix = suggest(key, known)
        return f"unknown key {key!r}{f' in [{where}]' if where else ''}; {fix}"
    return None


def find_line(text: str, shape: type, error: Exception) -> int | None:
    """Finds the line of the unknown key or the bad value, where that is sure. tomllib keeps no positions."""
    top = inspect.type_info(shape)
    unknown = next(_unknown_keys(tomllib.loads(text), top, ""), None)
    valued = re.search(r" - at `\$.*\.(\w+)`$", str(error))
    if not (key := unknown[0] if unknown else valued and valued[1]):
        return None
    places = list(re.finditer(rf"""(?<![\w-]){re.escape(key)}(?=["']?[ \t]*[=.\]])""", text))
    for place in places:  # the same word may be in a comment, a text or another table: renaming it tells
        with suppress(tomllib.TOMLDecodeError):
            renamed = tomllib.loads(f"{text[: place.end()]}-here{text[place.end() :]}")
            first = next(_unknown_keys(renamed, top, ""), ("",))
            if first[0] == f"{key}-here" and (first[1:] == unknown[1:] if unknown else len(places) == 1):
                return text.count("\n", 0, place.start()) + 1
    return None


def _unknown_keys(value: Any, shape: inspect.Type, where: str) -> Iterator[tuple[str, str, list[str]]]:
    if isinstance(shape, inspect.UnionType):
        for member in shape.types:
            yield from _unknown_keys(value, member, where)
    elif isinstance(shape, inspect.CollectionType) and isinstance(value, list):
        for member in value:
            yield from _unknown_keys(member, shape.item_type, f"[{where}]")
    elif isinstance(shape, inspect.DictType | inspect.StructType) and isinstance(value, dict):
        types = _fields(shape) if isinstance(shape, inspect.StructType) else dict.fromkeys(value, shape.value_type)
        for key, member in value.items():
            if key in types:
                yield from _unknown_keys(member, types[key], f"{where.strip('[]')}.{key}".lstrip("."))
            else:
                yield key, where, list(types)


def _tables(top: inspect.Type) -> Iterator[tuple[str, Iterable[str]]]:
    """Yields the keys at the top of the file, and those of each table directly under it."""
    yield "", _fields(top)
    for name, shape in _fields(top).items():
        if isinstance(shape, inspect.CollectionType):
            yield f"[{name}]", _fields(shape.item_type)
        else:
            yield name, _fields(shape)


def _fields(shape: inspect.Type) -> dict[str, inspect.Type]:
    return {field.encode_name: field.type for field in shape.fields} if isinstance(shape, inspect.StructType) else {}
