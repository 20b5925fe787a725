from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest

from sweeper.model.engine import Engine
from sweeper.model.lanes import side_by_side


@dataclass
class Job:
    sql: str

    def prepare(self, engine, schema):
        engine.db.execute("CREATE TABLE given AS SELECT 10 AS n")

    def run(self, engine, schema):
        engine.db.execute(f"CREATE TABLE answer AS SELECT {self.sql} AS n FROM given")

    def collect(self, engine, schema):
        engine.db.execute("INSERT INTO main.answers FROM answer")


@pytest.mark.parametrize("lanes", [1, 2])
def test_jobs_keep_their_names_and_their_order_and_a_fault_costs_only_its_own(lanes):
    slow = "(SELECT count(*) FROM range(3000000)) // 3000000"
    with closing(Engine(datetime(2026, 7, 1, tzinfo=UTC), live=False)) as engine:
        engine.lanes = lanes
        engine.db.execute("CREATE TABLE answers (n BIGINT)")
        faults = side_by_side(engine, [Job(f"n + {slow}"), Job("no_such_column"), Job("n + 3")])
        assert [fault is not None for fault in faults] == [False, True, False]
        assert [row["n"] for row in engine.rows("FROM answers")] == [11, 13]
        assert engine.rows("FROM duckdb_schemas() WHERE schema_name LIKE 'steps%'") == []
