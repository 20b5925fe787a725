"""Lays an operator's `parser.toml` over the built-in one of the same kind."""

from typing import Any

Document = dict[str, Any]

_STREAMS = ("logs", "tables", "records", "files")
_MEMBERS = ("lines", "columns", "fields", "replace")  # the keys of a stream that hold things by name


def lay_over(own: Document, builtin: Document) -> Document:
    is_copy = "description" in own and "recognise" in own and any(key in own for key in _STREAMS)
    return _filled(own, builtin) if is_copy else _changed(own, builtin)


def _changed(own: Document, builtin: Document) -> Document:
    """Changes only the keys that are given. The first pattern that matches wins, so a new one goes first."""
    changed = {key: value for key, value in own.items() if key not in builtin} | builtin
    for key in own.keys() & builtin.keys():
        # A condition is one value, though it is written as a table.
        merges = isinstance(own[key], dict) and isinstance(builtin[key], dict) and key != "when"
        changed[key] = _changed(own[key], builtin[key]) if merges else own[key]
    return changed


def _filled(copy: Document, builtin: Document) -> Document:
    """Adds to a whole copy what the built-in SQL may read. An option that the copy leaves out stays off."""
    filled = {key: value for key, value in builtin.items() if isinstance(value, list | dict)} | copy
    for group in (*_STREAMS, "envelopes"):
        if isinstance(streams := copy.get(group), dict):
            known = builtin.get(group, {})
            filled[group] = _extended({name: _stream(s, known.get(name, {})) for name, s in streams.items()}, known)
    return filled


def _stream(copy: Any, builtin: Document) -> Any:
    if not isinstance(copy, dict):
        return copy
    return copy | {key: _extended(copy.get(key, {}), builtin[key]) for key in _MEMBERS if key in builtin}


def _extended(copy: Any, builtin: Document) -> Any:
    """Adds the built-in members that a copy lacks.

    What is no table is left for the check of the whole file to report.
    """
    return copy | {name: part for name, part in builtin.items() if name not in copy} if isinstance(copy, dict) else copy
