"""The state's format version, and the way up from each earlier one.

To change the ledger: edit its schema in `ledger/`, add `migrations/N.sql` to bring version N - 1 to the same shape,
raise FORMAT_VERSION to N, and freeze a state of the new version with `python -m tests.store.freeze`.
"""

import sqlite3
from pathlib import Path

from sweeper.core.errors import StateError
from sweeper.core.resources import read_sql

FORMAT_VERSION = 2
MASKED_SINCE = 2  # the text in an older state is masked again
SCHEMA = Path(__file__).with_name("ledger")  # its times are ISO 8601 text, UTC
MIGRATIONS = Path(__file__).with_name("migrations")


def version_of(ledger: sqlite3.Connection, folder: Path, newest: int = FORMAT_VERSION) -> int:
    """Returns the ledger's format, or 0 if it has no tables yet."""
    sql = "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
    version, tables = ledger.execute(sql).fetchone()
    if version > newest:
        raise StateError(
            f"{folder}: was written by a newer sweeper (format {version}; this one knows up to {newest}); "
            "upgrade this one"
        )
    if version < 0 or (version == 0 and tables):
        raise StateError(f"{folder}: its ledger.db is another program's; give sweeper a folder of its own")
    return int(version)


def upgrade(
    ledger: sqlite3.Connection, folder: Path, newest: int = FORMAT_VERSION, migrations: Path = MIGRATIONS
) -> None:
    """Upgrades the ledger. All the steps are one transaction, so a failure leaves the version that was there."""
    version = version_of(ledger, folder, newest)
    if version == newest:
        return
    if version == 0:
        ledger.execute("PRAGMA journal_mode = WAL")
        steps = sorted(SCHEMA.glob("*.sql"))
    else:
        steps = [migrations / f"{number}.sql" for number in range(version + 1, newest + 1)]
    script = "\n".join(read_sql(step) for step in steps)
    with ledger:
        ledger.executescript(f"BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {newest};")
