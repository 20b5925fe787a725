"""A made-up kind of fleet, with one stream of each sort, and a way to see what was stored from it."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import polars as pl

from sweeper.config import SourceConfig
from sweeper.core.masking import Masker
from sweeper.sources.finding import Source
from sweeper.sources.parsing.catalog import Parser
from sweeper.sources.parsing.spec import FieldSpec, FilesSpec, LineSpec, LogSpec, ParserSpec, RecordsSpec, TableSpec
from sweeper.sources.readers.batches import Reading
from sweeper.sources.readers.cursors import FileCursor
from sweeper.store.evidence import Stream
from sweeper.store.ingest import ingest
from sweeper.store.state import open_state
from sweeper.store.upkeep import tidy

# `make faults` raises it.
EFFORT = int(os.environ.get("SWEEPER_FAULT_EFFORT", "1"))


def some(cases, count):
    """The first few. `make faults` takes them all."""
    return cases[: None if EFFORT > 1 else count]


START = datetime(2030, 1, 1, 12, tzinfo=UTC)
RETENTION = timedelta(days=30)
TOKEN = "7012345678:" + "A" * 35

LOG = LogSpec(
    files=("*.log",),
    archives=("*.log.*", "*.log-*"),
    routine=("INFO: ",),
    lines={
        "failed": LineSpec(pattern="job {job:int} failed: {why}", example="job 1 failed: no disk"),
        "done": LineSpec(pattern="job {job:int} done", example="job 1 done"),
    },
)
RECORDS = RecordsSpec(
    files=("*.jsonl", "*.jsonl.*", "**/deep-*.jsonl"),
    fields={"n": FieldSpec(path="n", type="int"), "text": "text", "cwd": FieldSpec(path="cwd", sticky=True)},
)
TABLE = TableSpec(database="fleet.db", table="jobs", columns={"id": "int", "text": "text"})
FILES = FilesSpec(files=("run/*",))
_SECTIONS = {LogSpec: "logs", RecordsSpec: "records", TableSpec: "tables", FilesSpec: "files"}


def jobs(*numbers):
    return "".join(f"job {number} done\nINFO: polled after {number}\n" for number in numbers)


def records(*numbers):
    return "".join(json.dumps({"n": number, "text": f"record {number}"}) + "\n" for number in numbers)


def append(path, text):
    with path.open("ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def changed(spec, **changes):
    return msgspec.structs.replace(spec, **changes)


class Watch:
    """Reads one stream of `<folder>/fleet` into a state, again and again."""

    def __init__(self, folder: Path, spec, *, live=True, state="state"):
        self.folder, self.root, self.state, self.spec, self.live = folder, folder / "fleet", folder / state, spec, live
        self.root.mkdir(parents=True, exist_ok=True)
        self.now = START

    @property
    def source(self):
        spec = ParserSpec(description="", recognise=(), **{_SECTIONS[type(self.spec)]: {"rows": self.spec}})
        return Source("fleet", self.root, Parser("made-up", spec, ()), SourceConfig(path=str(self.root)))

    def read(self, after=timedelta(minutes=1)):
        self.now += after
        with open_state(self.state) as state:
            reading = Reading(self.root, lambda: self.now, self.live, Masker(), lambda *_: None, state.scratch)
            report = ingest(self.source, state, reading)
            tidy(state, [self.source], self.now, RETENTION)
        return report

    def stored(self):
        with open_state(self.state) as state:
            stream = Stream(state, "fleet", "rows")
            return stream.cursors(), stream.segments()

    def rows(self):
        """What a parser would see, in order."""
        cursors, segments = self.stored()
        by_id = {cursor.id: cursor for cursor in cursors}
        rows = [row for part in segments for row in part.read().to_dicts() if row["file_id"] in by_id]
        if not all(isinstance(cursor, FileCursor) for cursor in cursors):
            return sorted(rows, key=lambda row: row["version"])
        rows = [row for row in rows if row["provisional"] in (None, by_id[row["file_id"]].reads)]
        rows.sort(key=lambda row: (by_id[row["file_id"]].rank, row["line"]))
        return [row | {"file": Path(by_id[row["file_id"]].path).name} for row in rows]

    def column(self, name):
        return [row.get(name) for row in self.rows()]

    def jobs(self):
        return [int(job) for job in self.column("job")]

    def current(self, key="id"):
        """Of a table: the newest version of each row that is still there."""
        newest = {row[key]: row for row in self.rows()}
        return {name: row["text"] for name, row in newest.items() if not row["gone"]}

    def cold(self):
        """Another state, which has read the same files once."""
        other = Watch(self.folder, self.spec, live=self.live, state=f"cold-{len(list(self.folder.iterdir()))}")
        other.read()
        return other

    def parquet(self):
        return sorted(path.name for path in (self.state / "evidence").iterdir())

    def all_text(self):
        return "".join(pl.read_parquet(self.state / "evidence" / name).write_csv() for name in self.parquet())
