import io
import subprocess
import sys

import pytest
from rich.console import Console

from sweeper.reporting.progress import reading_progress

ERASE_LINE, SHOW_CURSOR = "\x1b[2K", "\x1b[?25h"


def console(terminal=True, term="xterm"):
    return Console(file=io.StringIO(), width=80, force_terminal=terminal, _environ={"TERM": term})


def read(screen, *calls, seconds):
    clock = iter([0.0])
    with reading_progress(screen, lambda: next(clock, seconds)) as progress:
        for call in calls:
            progress(*call)
    return screen.file.getvalue()


def test_a_long_read_shows_a_bar_and_then_erases_it():
    shown = read(console(), ("fleet", 10, 100), ("fleet", 40, 100), seconds=0.6)
    assert "Reading fleet" in shown
    assert "40%" in shown
    assert shown.endswith(ERASE_LINE)


def test_a_quick_read_shows_nothing():
    assert read(console(), ("fleet", 10, 100), seconds=0.4) == ""


def test_no_bar_flashes_for_a_read_that_is_already_over():
    assert read(console(), ("fleet", 100, 100), ("empty", 0, 0), seconds=5) == ""


@pytest.mark.parametrize("unwatched", [{"terminal": False}, {"term": "dumb"}])
def test_nothing_is_written_where_it_cannot_be_erased(unwatched):
    assert read(console(**unwatched), ("fleet", 10, 100), seconds=60) == ""


def test_the_bar_moves_on_to_the_next_source():
    shown = read(console(), ("fleet", 90, 100), ("claude", 5, 20), seconds=1)
    assert "25%" in shown.rpartition("Reading claude")[2]


def test_a_source_name_is_neither_markup_nor_an_escape_sequence():
    assert r"[/bold]\x1b[2J" in read(console(), ("[/bold]\x1b[2J", 1, 2), seconds=1)


def test_an_interrupted_read_gives_the_cursor_back():
    screen = console()
    with pytest.raises(KeyboardInterrupt), reading_progress(screen, iter([0.0, 1.0]).__next__) as progress:
        progress("fleet", 1, 2)
        raise KeyboardInterrupt
    assert SHOW_CURSOR in screen.file.getvalue()


def test_start_up_does_not_pay_for_the_bar_or_the_templates():
    code = "import sys, sweeper.reporting.progress, sweeper.reporting.html; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"rich.progress", "jinja2"} & set(loaded)
