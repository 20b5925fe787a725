"""Which prompts are the daemon's own, and which tools do none of an agent's work."""

import duckdb
import pytest

from sweeper.sources.parsing.catalog import load_parsers

SPEC = load_parsers()["pinkybot"].spec


def matches(patterns, text):
    return any(duckdb.execute("SELECT regexp_matches(?, ?)", [text, pattern]).fetchone()[0] for pattern in patterns)


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("New session started.\n\nMore.", True),
        ("Session resumed after daemon restart. Current time: noon.", True),
        ("Session resumed. Current time: noon.", True),
        ("Context restarted. Current time: noon.", True),
        ("Auto-restarted (context limit). Current time: noon.", True),
        ("Waking from idle. Current time: noon.", True),
        ("[SYSTEM] Context at 80%", True),
        ("[2026-05-04 09:00 UTC] Heartbeat — your autonomy loop. More.", True),
        ("## Your Tasks\n\n## Instructions\nYou are operating autonomously. More.", True),
        ("Session resumed. Leave the deploy alone.", False),
        ("[web | dm | Admin | web | 2026-05-04 09:00:00 UTC]\nNew session started. Why?", False),
        ("## Instructions\nShip it.", False),
    ],
)
def test_own_prompts(text, own):
    assert matches(SPEC.own_prompts, text) == own


@pytest.mark.parametrize(
    ("tool", "reads"),
    [
        ("mcp__pinky-self__check_inbox", True),
        ("pinky-self.load_my_context", True),
        ("mcp__pinky-memory__recall", True),
        ("mcp__pinky-self__send_heartbeat", True),
        ("ToolSearch", True),
        ("mcp__pinky-self__send_to_agent", False),
        ("mcp__pinky-self__complete_task", False),
        ("mcp__shop__product_recall", False),
        ("Bash", False),
    ],
)
def test_reading_tools(tool, reads):
    assert matches(SPEC.reading_tools, tool) == reads
