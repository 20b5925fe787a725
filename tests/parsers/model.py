"""Reads folders into the model, with no rules run, and keeps its tables as plain rows."""

import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sweeper.config import Config, SourceConfig
from sweeper.core.masking import Masker
from sweeper.core.times import naive
from sweeper.detect.rules import load_rules
from sweeper.detect.settings import thresholds
from sweeper.model.build import link, load_facts
from sweeper.model.engine import Engine
from sweeper.sources.finding import find_sources
from sweeper.sources.parsing.catalog import load_parsers
from sweeper.sources.readers.batches import Reading
from sweeper.store.ingest import ingest
from sweeper.store.state import open_state

START = datetime(2026, 5, 4, 9, tzinfo=UTC)
NOW = START + timedelta(hours=3)
ORDER = {
    "agents": "agent",
    "claims": "claimed_at",
    "deliveries": "delivered_at",
    "facts.intakes": "taken_at, intake_id",
    "log_events": "position",
    "messages": "sent_at, body",
    "restarts": "position, earliest",
    "sessions": "started_at",
    "sources": "source",
    "turns": "started_at",
    "wakes": "fired_at, schedule_id",
}


def moment(seconds):
    """A time as the model holds it."""
    return naive(START + timedelta(seconds=seconds))


def iso(seconds):
    return moment(seconds).isoformat(timespec="milliseconds") + "Z"


def epoch(seconds):
    return START.timestamp() + seconds


def from_finch(body, seconds=0):
    return f"[agent | finch | internal | {moment(seconds):%Y-%m-%d %H:%M:%S} UTC]\n{body}"


class Model:
    def __init__(self, *folders, live=False, then=None, facts=()):
        """`then` changes the folders after a first reading. `facts` names tables to keep as the parser gave them."""
        parsers = load_parsers()
        sources = find_sources([SourceConfig(path=str(folder)) for folder in folders], parsers, {})
        with (
            tempfile.TemporaryDirectory() as folder,
            open_state(Path(folder)) as state,
            closing(Engine(NOW, live=live)) as engine,
        ):
            readings = [Reading(s.path, lambda: NOW, live, Masker(), lambda *_: None, state.scratch) for s in sources]
            if then:
                for source, reading in zip(sources, readings, strict=True):
                    ingest(source, state, reading)
                then()
            reports = [ingest(source, state, reading) for source, reading in zip(sources, readings, strict=True)]
            load_facts(engine, state, sources, {report.name: report.problems for report in reports})
            self.facts = {table: engine.rows(f"FROM facts.{table}") for table in facts}
            link(engine, parsers.values(), "sweeper", thresholds(Config(), load_rules()))
            self.tables = {table: engine.rows(f"FROM {table} ORDER BY {order}") for table, order in ORDER.items()}

    @property
    def problems(self):
        return [one["problem"] for source in self.tables["sources"] for one in source["problems"]]

    def intakes(self, agent):
        """The author and text of all that the agent's sessions took in."""
        sessions = self.of(agent, "sessions", "session_id")
        return [(row["author"], row["text"]) for row in self.tables["facts.intakes"] if row["session_id"] in sessions]

    def of(self, agent, table, *columns):
        """One agent's rows: a value each for one column, and a tuple each for several."""
        rows = [tuple(row[column] for column in columns) for row in self.tables[table] if row["agent"] == agent]
        return [row[0] for row in rows] if len(columns) == 1 else rows
