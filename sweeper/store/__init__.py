"""The state directory: evidence in Parquet, and a SQLite ledger that says which of it counts."""
