"""The session files of Claude Code and Codex."""
