"""Shows a bar for a long read. It is shown only to a person who is watching, and leaves nothing behind."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from sweeper.core.result import Progress
from sweeper.core.safe_text import encodable, one_line

_QUIET_SECONDS = 0.5
_NAME_WIDTH = 30


@contextmanager
def reading_progress(console: Console, monotonic: Callable[[], float] = time.monotonic) -> Iterator[Progress]:
    """Yields the function that readers call with a source's name, the bytes done and the bytes to do."""
    # Cron mails any output, and a dumb terminal cannot erase the bar.
    watched = console.is_terminal and not console.is_dumb_terminal
    due = monotonic() + _QUIET_SECONDS
    bar: _Bar | None = None

    def advance(source: str, done: int, total: int) -> None:
        nonlocal bar
        if bar is None and watched and done < total and monotonic() >= due:
            bar = _Bar(console)
        if bar is not None:
            bar.show(source, done, total)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.erase()


class _Bar:
    def __init__(self, console: Console) -> None:
        from rich import progress  # Most sweeps never show a bar, so they do not pay for the import.

        self._encoding = console.encoding
        self._source: str | None = None
        self._display = progress.Progress(
            progress.TextColumn("Reading {task.description}", markup=False),
            progress.BarColumn(bar_width=None),
            progress.TaskProgressColumn(),
            progress.DownloadColumn(),
            progress.TimeRemainingColumn(compact=True),
            console=console,
            transient=True,
            redirect_stdout=False,  # Otherwise what is printed for a pipe would come out on this console.
        )
        self._task = self._display.add_task("")

    def show(self, source: str, done: int, total: int) -> None:
        if source == self._source:
            self._display.update(self._task, completed=done, total=total)
            return
        self._source = source
        name = encodable(one_line(source), self._encoding)
        if len(name) > _NAME_WIDTH:
            name = "..." + name[3 - _NAME_WIDTH :]  # Names are often paths, which differ at the end.
        self._display.reset(self._task, description=name, completed=done, total=total)
        self._display.start()

    def erase(self) -> None:
        self._display.stop()
