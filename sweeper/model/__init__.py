"""Builds the model: the tables that rules and queries read, in an in-memory DuckDB."""
