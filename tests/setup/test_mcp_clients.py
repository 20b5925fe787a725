"""The lines that `init` prints to add the MCP server. tests/real runs those for the two CLIs."""

import json

from tests.command import SAMPLE, sweeper


def test_init_prints_a_line_for_each_client_that_it_found(tmp_path):
    config = tmp_path / "my config.toml"
    out = sweeper("init", SAMPLE / "PinkyBot", SAMPLE / "claude", "--yes", "--config", config).out
    (entry,) = [json.loads(line) for line in out.splitlines() if '"mcpServers"' in line]
    assert entry["mcpServers"]["sweeper"]["args"][-3:] == ["mcp", "--config", str(config)]
    assert "claude mcp add --scope user sweeper -- " in out and f"mcp --config '{config}'" in out
    assert "codex mcp add" not in out
