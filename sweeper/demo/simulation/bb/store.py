"""What bb leaves on disk: bb.db and the rotated logs."""

import json
from datetime import datetime
from pathlib import Path

from sweeper.demo.simulation.bb.terms import Era
from sweeper.demo.simulation.clock import Clock, Ids
from sweeper.demo.simulation.database import Database, Journal, sections

_OLD_LOGS_KEPT = 5


class Log:
    def __init__(self, folder: Path, component: str, clock: Clock) -> None:
        self._folder, self._component, self._clock = folder, component, clock
        self._number = 1
        folder.mkdir(parents=True, exist_ok=True)

    @property
    def path(self) -> Path:
        return self._numbered(self._number)

    def write(self, message: str, level: int = 30, **fields: object) -> None:
        head = {"level": level, "time": milliseconds(self._clock.tick()), "component": self._component}
        with self.path.open("a", encoding="utf-8") as file:
            file.write(compact({**head, **fields, "msg": message}) + "\n")
        self._clock.touch(self.path)

    def rotate(self) -> None:
        """Rotates the log. No file is renamed: the next number is begun, and the oldest is deleted."""
        self._number += 1
        self.path.touch()
        self._numbered(self._number - _OLD_LOGS_KEPT - 1).unlink(missing_ok=True)

    def _numbered(self, number: int) -> Path:
        return self._folder / f"{self._component}.{number}.log"


class Store:
    def __init__(self, root: Path, era: Era, clock: Clock, ids: Ids, journal: Journal) -> None:
        self.era, self.clock, self.ids = era, clock, ids
        self.log, self.host_log = Log(root / "logs", "server", clock), Log(root / "logs", "host-daemon", clock)
        parts = sections(Path(__file__).with_name("schema.sql"))
        self.db = Database(root / "bb.db", "".join(sql for eras, sql in parts if era.name in eras), journal)

    def stamp(self) -> int:
        return milliseconds(self.clock.tick())

    def new_id(self, prefix: str) -> str:
        return f"{prefix}_{self.ids.letters(10)}"

    def add(self, table: str, prefix: str, **row: object) -> str:
        """Inserts a row, and returns its id. Values for columns that this era lacks are left out."""
        key, now = self.new_id(prefix), self.stamp()
        self.db.insert(table, **self._known(table, {"id": key, "created_at": now, "updated_at": now, **row}))
        return key

    def change(self, table: str, key: str, **changes: object) -> None:
        self.db.update(table, {"id": key}, **self._known(table, {"updated_at": self.stamp(), **changes}))

    def _known(self, table: str, row: dict[str, object]) -> dict[str, object]:
        columns = {name for (name,) in self.db.execute("SELECT name FROM pragma_table_info(?)", table)}
        return {name: value for name, value in row.items() if name in columns}


def milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
