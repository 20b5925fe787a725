"""Readers turn files into rows, resume where they stopped, and never write to what they read."""
