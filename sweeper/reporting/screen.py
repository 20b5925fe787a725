"""Lays lines out for a console. All terminal output passes through here, and is made safe on the way."""

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from sweeper.core.incidents import Severity
from sweeper.core.safe_text import encodable, one_line

RED, YELLOW, GREEN = "bold red", "bold yellow", "bold green"
SEVERITY_STYLES = {Severity.CRITICAL: RED, Severity.WARNING: YELLOW, Severity.INFO: "cyan"}
_NARROWEST, _WIDEST = 40, 120
_LONGEST_PROSE = 600  # characters; the report has the rest


class Screen:
    """Collects lines and prints them.

    Each line is a lead, in a style, and then plain text. Nothing is ever read as markup.
    """

    def __init__(self, console: Console) -> None:
        self._console = console
        self._width = min(max(console.width, _NARROWEST), _WIDEST)
        self._lines: list[Text] = []

    @property
    def scrolls(self) -> bool:
        """Whether the first line will have left the window by the time that the last is shown."""
        rows = sum(1 + max(0, line.cell_len - 1) // max(1, self._console.width) for line in self._lines)
        return self._console.is_terminal and rows >= self._console.height

    def blank(self) -> None:
        self._lines.append(Text())

    def whole(self, lead: str, text: str = "", style: str = "") -> None:
        """Adds one line, however long, so that it can be copied, clicked or found with grep."""
        self._add(lead, self._safe(text), style)

    def clipped(self, lead: str, text: str, style: str = "") -> None:
        """Adds one line, cut at the edge."""
        room = self._room(lead)
        shown = " ".join(self._safe(text.lstrip()[:_LONGEST_PROSE]).split())
        self._add(lead, shown if cell_len(shown) <= room else set_cell_size(shown, room - 3).rstrip() + "...", style)

    def wrapped(self, lead: str, text: str, style: str = "", hang: int = 0) -> None:
        """Adds prose that continues `hang` columns past its lead.

        A word is never split, since it may be a path or an id.
        """
        room = self._room(lead)
        if len(text) > _LONGEST_PROSE:
            text = text[:_LONGEST_PROSE] + "..."
        rows: list[str] = []
        for word in self._safe(text).split():
            if rows and cell_len(rows[-1]) + 1 + cell_len(word) <= room:
                rows[-1] += " " + word
            else:
                rows.append(" " * hang + word if rows else word)
        for index, row in enumerate(rows):
            self._add(" " * len(lead) if index else lead, row, style)

    def show(self) -> None:
        self._console.print(Text("\n").join(self._lines), soft_wrap=True)

    def _room(self, lead: str) -> int:
        return max(self._width - len(lead), 10)

    def _safe(self, text: str) -> str:
        return encodable(one_line(text), self._console.encoding)

    def _add(self, lead: str, safe_text: str, style: str) -> None:
        # A lead is sweeper's own ASCII wording, never fleet text.
        line = Text.assemble((lead, style), safe_text)
        line.rstrip()
        self._lines.append(line)
