"""Prints each command's answer on a terminal, to be read at a glance."""
