"""The last lines of PinkyBot's log have no latest time. In a copy that goes on past --now they may lie after it."""

import pytest

from tests.parsers import claude_rows
from tests.parsers.model import Model, from_finch
from tests.parsers.pinkybot_install import Install

BEFORE_NOW, AFTER_NOW = 600, 4 * 3600


@pytest.mark.parametrize(
    ("later_turns", "outcome"),
    [([AFTER_NOW], "open"), ([BEFORE_NOW, AFTER_NOW], "died"), ([], "died")],
    ids=["came back after now", "came back before now", "the copy ends before now"],
)
def test_a_restart_at_the_end_of_the_log(tmp_path, later_turns, outcome):
    install = Install()
    install.agent("wren")
    install.message(20, "wren")
    install.log("tmux[wren]: disconnected")
    install.log("tmux[wren]: connected, session=pinky-wren, worker started, wake_reason=wake_new_session")
    claude = tmp_path / "claude"
    claude_rows.write(claude, "wren", "first", [claude_rows.prompt(10, from_finch("Review")), claude_rows.calls(21)])
    for t in later_turns:
        claude_rows.write(claude, "wren", f"at-{t}", [claude_rows.prompt(t, "Wake up."), claude_rows.says(t + 1)])
    model = Model(install.write(tmp_path / "pinkybot"), claude)
    assert model.of("wren", "turns", "outcome")[0] == outcome
