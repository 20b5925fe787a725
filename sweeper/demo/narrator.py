"""Prints the demo's own words, kept apart from what a sweep prints."""

from rich.console import Console
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

_WIDEST = 100


class Narrator:
    def __init__(self, console: Console) -> None:
        self.console = console
        self.all_passed = True
        self._width = min(console.width, _WIDEST)
        self._step = 0

    def step(self, title: str, text: str) -> None:
        self._step += 1
        self.console.print()
        self.console.print(Text(f" {self._step}. {title} ", style="bold reverse"))
        self.console.print(Text(text), width=self._width)
        self.console.print()

    def entries(self, *entries: tuple[str, str], style: str = "bold") -> None:
        table = Table.grid(padding=(0, 2))
        table.add_column(style=style, no_wrap=True)
        table.add_column(overflow="fold")
        for label, text in entries:
            table.add_row(Text(label), Text(text))
        self.console.print(Padding.indent(table, 2), width=self._width)

    def quote(self, title: str, text: str) -> None:
        self.console.print(
            Panel(Text(text), title=Text(title), title_align="left", border_style="cyan"), width=self._width
        )

    def check(self, passed: bool, claim: str) -> None:
        """Prints a claim, and whether it proved true.

        Every claim that the demo makes is tested, against the sweep's result or the fleet's own records.
        """
        self.all_passed &= passed
        self.entries(("ok" if passed else "FAILED", claim), style="bold green" if passed else "bold red")

    def unbroken(self, text: str) -> None:
        """Prints without wrapping, for a path or a command, which must survive being copied."""
        self.console.print(Text(text), soft_wrap=True)
