"""Runs the pipeline: once, until nothing is pending, as a watch, or for one piece of work."""
