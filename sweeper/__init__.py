"""Finds the work that a fleet of AI coding agents lost, proves it, and re-sends it."""
