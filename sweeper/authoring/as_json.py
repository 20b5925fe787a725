"""The object that `--json` prints for `sweeper rules` and `sweeper parsers`."""

import json

import msgspec


def to_json(value: object) -> str:
    """The text is ASCII, so any terminal or locale can take it."""
    return json.dumps(msgspec.to_builtins(value), indent=2)
