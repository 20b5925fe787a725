"""The guard on screens captured from the real CLIs, where a checkout has them beside it."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from sweeper.core.clis import Cli
from sweeper.live.guard import Sight, read_screen
from sweeper.live.screen import DIM, Line, parse_screen

CAPTURES = Path(__file__).parents[3] / "shared" / "captures"
SCREENS = sorted(path for path in CAPTURES.glob("*/*/screens/*.txt") if path.name != "panes.txt")
# What was happening, by a screen's path. The first pattern that fits decides.
TRUTH = {
    "died-to-shell|dead-pane|tui-killed.txt": Sight.UNKNOWN,
    "old-0.25.0": Sight.UNKNOWN,  # idle, in a layout that is not supported
    "(old-2.1.200|codex/paste-at-dialog)/screens/dialog-after": Sight.EMPTY,  # the Enter had approved it
    "screens/.*dialog": Sight.DIALOG,
    "screens/(busy|queued|quota-early|fourth-delivery)": Sight.WORKING,
    "screens/(draft|after-rewind)|claude-code/.*interrupted-before-output": Sight.DRAFT,
    "screens/(idle|standing-by|error-quota|interrupted|resumed|reattached|after-compact)": Sight.EMPTY,
}


def load(path):
    listed = (path.parent / "panes.txt").read_text(encoding="utf-8")
    name = re.escape(path.name.replace(".ansi", ""))
    x, y, title = re.search(rf"^{name} .*cursor_x=(\d+) cursor_y=(\d+) pane_title=(.*)", listed, re.M).groups()
    return parse_screen(path.read_text(encoding="utf-8"), int(x), int(y), title)


def with_dim_hint(screen):
    """A plain capture has lost what tells a hint from a draft. Text after a cursor at the start was dim."""
    lines = list(screen.lines)
    if screen.cursor_x == 2:
        lines[screen.cursor_y] = Line(lines[screen.cursor_y].text, DIM * len(lines[screen.cursor_y].text))
    return replace(screen, lines=tuple(lines))


@pytest.mark.skipif(not SCREENS, reason="there are no captured screens in ../shared/captures")
@pytest.mark.parametrize("path", SCREENS, ids=lambda path: str(path).partition("captures/")[2])
def test_each_captured_screen_is_read_as_what_it_was(path):
    name = path.relative_to(CAPTURES)
    cli, screen = Cli(name.parts[0]), load(path)
    truth = next(sight for pattern, sight in TRUTH.items() if re.search(pattern, name.as_posix()))
    if ".ansi" in path.name:
        assert read_screen(screen, cli) is truth
    else:
        assert read_screen(with_dim_hint(screen), cli) is truth
        assert read_screen(screen, cli) in (truth, Sight.DRAFT)
