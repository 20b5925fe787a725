"""The queries that come with sweeper. Each is a file whose first comment says what it answers."""

from dataclasses import dataclass
from pathlib import Path

from sweeper.core.resources import read_sql


@dataclass(frozen=True)
class NamedQuery:
    name: str
    about: str
    sql: str


def named_queries() -> dict[str, NamedQuery]:
    files = sorted(Path(__file__).with_name("queries").glob("*.sql"))
    texts = {file.stem: read_sql(file) for file in files}
    return {name: NamedQuery(name, sql.partition("\n")[0].removeprefix("-- "), sql) for name, sql in texts.items()}
