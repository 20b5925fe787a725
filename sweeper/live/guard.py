"""Tells what a CLI's screen shows. Only a screen that it knows to be an empty composer may be pasted into.

A killed CLI leaves its screen behind, so whoever asks must also know that the process is alive.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from sweeper.core.clis import Cli
from sweeper.live.screen import DIM, REVERSE, Line, Screen


class Sight(StrEnum):
    """What a pane shows. Each value ends the sentence "The pane shows"."""

    EMPTY = "an empty composer"
    PASTED = "the pasted message, and nothing else"
    DRAFT = "a draft in the composer"
    WORKING = "a running turn"
    DIALOG = "a dialog"
    UNKNOWN = "a screen that sweeper does not recognise"


@dataclass(frozen=True)
class _Composer:
    above: Sequence[Line]
    rows: Sequence[Line]  # without the marker, or the indent that stands for it
    below: Sequence[Line]
    cursor_at_start: bool


_INDENT = 2
_MORE_ABOVE = "↑"  # at the edge of a composer that has scrolled
_LONGEST_FOOTER = 8  # lines; a status line of the user's own may take several
_MARKERS = {Cli.CLAUDE_CODE: re.compile(r"[❯>](\xa0| |$)"), Cli.CODEX: re.compile(r"›( |$)")}
_RULE = re.compile(r"─{10,}( [^─]+ ─+)?")  # a named session has its name in the rule
_DIALOG_KEYS = re.compile(
    r"esc(ape)? (to )?(cancel|back|go back|exit|close)|enter (to )?(confirm|continue|select)", re.I
)
_CHOICE = re.compile(r"\s*[❯›] \d+\. ")
_BUSY_WORDS = re.compile(r"to interrupt|edit queued messages|messages to be submitted|⎿\s+Queued", re.I)
_SPINNER_LINE = re.compile(r"[·✢✳✶✻✽*] .*…")  # a finished turn leaves "✻ Baked for 4s", with no dots
_SPINNER_TITLE = re.compile(r"[\u2800-\u28ff◐◑◒◓]")
_FOLDED_PASTE = re.compile(r"\[Pastedtext#\d+(\+\d+lines)?\]|\[PastedContent\d+chars\](#\d+)?")


def read_screen(screen: Screen, cli: Cli, pasted: str | None = None) -> Sight:
    """Classes a screen.

    With `pasted`, a composer that holds that text alone is PASTED; without, any text is a DRAFT.
    """
    composer = _find_composer(screen, cli)
    if _shows_dialog(screen, composer):
        return Sight.DIALOG
    if not composer:
        return Sight.UNKNOWN
    if _shows_turn(screen, composer):
        return Sight.WORKING
    if len(composer.rows) == 1 and composer.cursor_at_start and _is_hint(composer.rows[0]):
        return Sight.EMPTY
    return Sight.PASTED if pasted and _holds(screen, composer, pasted) else Sight.DRAFT


def _find_composer(screen: Screen, cli: Cli) -> _Composer | None:
    """Finds the composer.

    The marker also stands before old prompts and menu choices. The composer's is the last, and has the cursor.
    """
    lines = screen.lines
    top = max((y for y, line in enumerate(lines) if _MARKERS[cli].match(line.text)), default=0)
    if top == 0:
        return None
    if ruled := bool(_RULE.fullmatch(lines[top - 1].text)):
        end = next((y for y in range(top, len(lines)) if _RULE.fullmatch(lines[y].text)), top)
    elif cli is Cli.CODEX and not lines[top - 1].text:  # older versions set it off with blank lines
        end = next((y for y in range(max(top, screen.cursor_y), len(lines)) if not lines[y].text), top)
    else:
        return None
    below = _written(lines[end + 1 :])
    # Claude Code 2.0 draws its own cursor, and parks the terminal's under all that it wrote.
    parked = lines[top].text[0] == ">" and screen.cursor_x == 0 and not _written(lines[screen.cursor_y :])
    if end == top or not (parked or top <= screen.cursor_y < end) or len(below) > _LONGEST_FOOTER:
        return None
    if any(line.text[:_INDENT].strip() for line in (*lines[top + 1 : end], *below)):
        return None  # something else, such as a shell, has written over it
    rows = [Line(line.text[_INDENT:], line.styles[_INDENT:]) for line in lines[top:end]]
    return _Composer(_written(lines[: top - ruled]), rows, below, parked or screen.cursor_x == _INDENT)


def _written(lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if line.text.strip()]


def _shows_dialog(screen: Screen, composer: _Composer | None) -> bool:
    if "Action Required" in screen.title:
        return True
    if composer:
        return any(_DIALOG_KEYS.search(line.text) or _CHOICE.match(line.text) for line in composer.below)
    return any(_DIALOG_KEYS.search(line.text) for line in _written(screen.lines)[-2:])


def _shows_turn(screen: Screen, composer: _Composer) -> bool:
    """Tells whether the screen shows a running turn.

    The composer of a busy CLI is as empty as that of an idle one. Each sign of a turn is missing at times.
    """
    # Tips and queued messages hang, indented, under the line that shows the turn.
    status = next((line.text for line in reversed(composer.above) if line.text[0] != " "), "")
    hints = [row for row in composer.rows if _is_hint(row)]
    return bool(
        _SPINNER_TITLE.match(screen.title)
        or _SPINNER_LINE.match(status)
        or _BUSY_WORDS.search(status)
        or any(_BUSY_WORDS.search(line.text) for line in (*composer.above[-1:], *hints, *composer.below))
    )


def _is_hint(row: Line) -> bool:
    """Tells whether a row is empty, or dim text. Claude Code draws a hint's first letter in reverse, as its cursor."""
    styles = "".join(style for character, style in zip(row.text, row.styles, strict=True) if not character.isspace())
    return bool(re.fullmatch(f"({REVERSE}?{DIM}+)?", styles))


def _holds(screen: Screen, composer: _Composer, pasted: str) -> bool:
    """Tells whether the composer holds the pasted text.

    A long paste is folded into a label, and a tall one scrolls so that only its end shows.
    """
    shown, whole = "".join("".join(row.text for row in composer.rows).split()), "".join(pasted.split())
    end = shown.replace(_MORE_ABOVE, "")
    scrolled = (
        2 * len(composer.rows) >= len(screen.lines) and bool(end) and whole.replace(_MORE_ABOVE, "").endswith(end)
    )
    return shown == whole or scrolled or bool(_FOLDED_PASTE.fullmatch(shown))
