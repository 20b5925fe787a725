"""A captured screen, as lines of text that remember what was drawn dim."""

import re
from dataclasses import dataclass

_ESCAPE = re.compile(r"\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x0e\x0f]")
_COLOUR_LENGTHS = {"5": 2, "2": 4}  # what follows a 38, 48 or 58: a palette number, or red, green and blue
_CHANGES = {"0": (False, False), "2": (True, None), "22": (False, None), "7": (None, True), "27": (None, False)}

PLAIN, DIM, REVERSE = ".", "d", "r"


@dataclass(frozen=True)
class Line:
    text: str
    styles: str  # PLAIN, DIM or REVERSE for each character


@dataclass(frozen=True)
class Screen:
    lines: tuple[Line, ...]
    cursor_x: int
    cursor_y: int
    title: str = ""


def parse_screen(captured: str, cursor_x: int, cursor_y: int, title: str = "") -> Screen:
    """Parses a captured screen.

    `captured` is what `tmux capture-pane -p -e` prints. An attribute lasts from one line into the next.
    """
    lines, dim, reverse = [], False, False
    for row in captured.removesuffix("\n").split("\n"):
        text = styles = ""
        for index, part in enumerate(_ESCAPE.split(row)):
            if index % 2 == 0:
                text += part
                styles += (DIM if dim else REVERSE if reverse else PLAIN) * len(part)
            elif part is not None:
                dim, reverse = _restyle(part, dim, reverse)
        text = text.rstrip(" \r")
        lines.append(Line(text, styles[: len(text)]))
    return Screen(tuple(lines), cursor_x, cursor_y, title)


def _restyle(parameters: str, dim: bool, reverse: bool) -> tuple[bool, bool]:
    codes = parameters.split(";")
    while codes:
        code = codes.pop(0) or "0"
        if code in ("38", "48", "58") and codes:  # a 2 in a colour does not mean dim
            del codes[: _COLOUR_LENGTHS.get(codes[0], len(codes))]
        new_dim, new_reverse = _CHANGES.get(code, (None, None))
        dim = dim if new_dim is None else new_dim
        reverse = reverse if new_reverse is None else new_reverse
    return dim, reverse
