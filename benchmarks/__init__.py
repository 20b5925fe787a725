"""Timings of the whole `sweeper` process, beside other tools on the same input."""
