"""Sweeps as things happen, and does next to nothing while nothing does."""
