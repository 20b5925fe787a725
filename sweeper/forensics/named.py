"""The queries that come with sweeper. Each is a file whose first comment says what it answers."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class NamedQuery:
    name: str
    about: str
    sql: str


def named_queries() -> dict[str, NamedQuery]:
    files = sorted(Path(__file__).with_name("queries").glob("*.sql"))
    texts = {file.stem: file.read_text(encoding="utf-8") for file in files}
    return {name: NamedQuery(name, sql.partition("\n")[0].removeprefix("-- "), sql) for name, sql in texts.items()}
