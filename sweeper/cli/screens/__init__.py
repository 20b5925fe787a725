"""Each command's answer on a terminal, to be read quickly."""
