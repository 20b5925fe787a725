"""Finds the installs, loads their parsers, and reads their files."""
