"""Line patterns: literal text with `{name}` holes, matched from the start of a line."""

import re
from dataclasses import dataclass
from string import Formatter

_HOLES = {"": ".*?", "word": r"\S+", "int": "[0-9]+", "number": r"[0-9]+(?:\.[0-9]+)?"}
_SHORTEST_NEEDLE = 4


@dataclass(frozen=True)
class Pattern:
    regex: str  # valid for both Python and polars
    needle: str  # literal text that every matching line holds, to find candidates without the regex
    holes: tuple[str, ...]


def compile_pattern(pattern: str) -> Pattern:
    pieces = list(Formatter().parse(pattern))
    regex, holes = "^", []
    for index, (literal, name, kind, _) in enumerate(pieces):
        regex += re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", literal)
        if name is None:
            continue
        if (kind or "") not in _HOLES or not re.fullmatch(r"_|[a-z][a-z0-9_]*", name) or name in holes:
            raise ValueError(f"bad hole {{{name}}}; write {{name}}, {{name:word}}, {{name:int}} or {{name:number}}")
        body = ".*" if not kind and index == len(pieces) - 1 else _HOLES[kind or ""]
        regex += f"(?:{body})" if name == "_" else f"(?P<{name}>{body})"
        if name != "_":
            holes.append(name)
    needle = max((literal for literal, *_ in pieces), key=len, default="")
    if len(needle) < _SHORTEST_NEEDLE:
        raise ValueError(f"it needs a run of {_SHORTEST_NEEDLE} or more literal characters")
    # Padding follows a level's name. With that in it, the search would stop to check nearly every line.
    rest = needle.rpartition("  ")[2]
    return Pattern(regex, rest if len(rest) >= 2 * _SHORTEST_NEEDLE else needle, tuple(holes))
