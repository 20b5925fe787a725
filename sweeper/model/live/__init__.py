"""Adds to the model what this machine shows now: which CLI has each session, and whether it is at work."""
