"""What only this machine, at this moment, can tell: which CLIs are running, and what they are doing."""
