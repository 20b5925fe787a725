import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import duckdb
import pytest

from sweeper.model.engine import Engine
from sweeper.model.lanes import query_after, run_scripts
from sweeper.model.scripts import Script

SLOW_ONE = "(SELECT count(*) FROM range(3000000) WHERE range % 2 = 0) // 1500000"


@pytest.fixture
def engine():
    with closing(Engine(datetime(2026, 7, 1, tzinfo=UTC), live=False)) as engine:
        yield engine


def script_of(path, text):
    path.write_text(text)
    script = Script()
    script.add_file(path)
    return script


@pytest.mark.parametrize("large", [False, True])
def test_scripts_keep_their_names_and_their_order_and_a_fault_costs_only_its_own(engine, tmp_path, large):
    engine.large = large
    engine.db.execute("CREATE TABLE answers (n BIGINT)")
    scripts = []
    for number, value in enumerate([f"n + {SLOW_ONE}", "no_such_column", "n + 3"]):
        text = f"CREATE TABLE given AS SELECT 10 AS n;\nCREATE TABLE answer AS SELECT {value} AS n FROM given;"
        scripts.append(script_of(tmp_path / f"{number}.sql", text))
        scripts[-1].end_with(lambda lane: lane.db.execute("INSERT INTO main.answers FROM answer"))
    run_scripts(engine, scripts)
    assert [script.fault is not None for script in scripts] == [False, True, False]
    assert "1.sql, line 2: " in str(scripts[1].fault)
    assert [row["n"] for row in engine.rows("FROM answers")] == [11, 13]
    assert engine.rows("FROM duckdb_schemas() WHERE schema_name LIKE 'steps%'") == []


@pytest.mark.parametrize(
    "text",
    [
        # Through a view, and through a macro.
        "CREATE TABLE t (n INT); CREATE VIEW v AS FROM t; INSERT INTO t SELECT {slow}; CREATE TABLE a AS FROM v;",
        "CREATE TABLE t (n INT); CREATE MACRO m() AS (FROM t); INSERT INTO t SELECT {slow};"
        " CREATE TABLE a AS SELECT m() AS n;",
        # Through a view that has since been replaced.
        "CREATE VIEW w AS SELECT 0 AS n; CREATE VIEW v AS FROM w; CREATE TABLE t (n INT);"
        " CREATE OR REPLACE VIEW w AS FROM t; INSERT INTO t SELECT {slow}; CREATE TABLE a AS FROM v;",
        # A change waits for those that read the table before it.
        "CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE s AS SELECT {slow} AS n; CREATE TABLE a AS FROM t JOIN s"
        " USING (n); DELETE FROM t; DROP TABLE t;",
        "CREATE TABLE t AS SELECT {slow} AS n; CREATE TABLE a AS FROM query_table('t');",
        'CREATE TABLE IF NOT EXISTS "T" AS SELECT {slow} AS n; /* first */ CREATE TABLE a AS FROM t;',
        "CREATE TABLE t AS SELECT {slow} AS n; CREATE TABLE a AS SELECT n FROM (SELECT '--'), t;",
        # A semicolon ends no statement inside a text, a name or a comment.
        "CREATE TABLE a AS SELECT length(';') * length(e'\\';'[2:]) * length($$;$$) AS n -- one; two\n/* ; */;;",
        'CREATE TABLE a AS SELECT "a;b" AS n FROM (SELECT 1 AS "a;b") -- and no semicolon',
        "CREATE TABLE a AS SELECT 1 AS n; /* not now: /* it's old */ DELETE FROM a; DROP TABLE a; */",
        "CREATE TABLE t AS SELECT {slow} AS n; CREATE TABLE a AS FROM/* the slow one */t;",
        # What lives in a connection, or has a name that is no word.
        "CREATE TABLE x AS SELECT {slow}; CREATE TEMP TABLE t AS SELECT 1 AS n; CREATE TABLE y AS SELECT {slow};"
        " CREATE TABLE a AS FROM t;",
        "SET VARIABLE one = {slow}; CREATE TABLE y AS SELECT {slow}; CREATE TABLE a AS SELECT getvariable('one') AS n;",
        'CREATE TABLE "my t" AS SELECT {slow} AS n; CREATE TABLE a AS FROM "my t";',
        "CREATE TABLE t AS SELECT 0 AS n; UPDATE t SET n = {slow}; CREATE TABLE a AS FROM t;",
    ],
)
def test_statements_give_what_they_would_in_order(engine, tmp_path, text):
    script = script_of(tmp_path / "steps.sql", text.format(slow=SLOW_ONE))
    assert query_after(engine, script, "FROM a") == [{"n": 1}]


def test_of_two_faults_the_first_in_the_file_is_told(engine, tmp_path):
    text = f"CREATE TABLE a AS SELECT error('first' || {SLOW_ONE});\nCREATE TABLE b AS SELECT second;"
    run_scripts(engine, [script := script_of(tmp_path / "steps.sql", text)])
    assert "line 1: " in str(script.fault) and "first1" in str(script.fault)


def test_a_step_that_runs_out_of_memory_is_tried_alone_and_then_with_more(tmp_path):
    limits = []

    def hungry(lane):
        limits.append(lane.rows("SELECT current_setting('memory_limit') AS mb")[0]["mb"])
        if len(limits) < 3:
            raise duckdb.OutOfMemoryException

    with closing(Engine(datetime(2026, 7, 1, tzinfo=UTC), live=False, scratch=tmp_path)) as engine:
        script = Script()
        script.end_with(hungry)
        run_scripts(engine, [script])
    assert script.fault is None and limits[0] == limits[1] != limits[2]


def test_no_lane_lowers_the_limit_that_another_has_raised(tmp_path):
    def limit_after(lane, failures):
        def hungry():
            if failures:
                raise failures.pop()

        lane.retrying(hungry)
        return float(lane.rows("SELECT current_setting('memory_limit') AS mb")[0]["mb"].split()[0])

    with (
        closing(Engine(datetime(2026, 7, 1, tzinfo=UTC), live=False, scratch=tmp_path)) as engine,
        engine.branch("main") as one,
        engine.branch("main") as other,
    ):
        assert limit_after(one, [duckdb.OutOfMemoryException] * 2) < limit_after(other, [duckdb.OutOfMemoryException])


def test_ctrl_c_stops_an_endless_statement_though_polars_is_loaded():
    program = """if True:
        import datetime, os, polars, signal, threading
        from sweeper.model import engine, lanes, scripts
        script = scripts.Script()
        script.add_sql("CREATE TABLE a AS SELECT sum(hash(range)) FROM range(1000000000000)")
        started = engine.Engine(datetime.datetime.now(datetime.UTC), live=False)
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        lanes.run_script(started, script)
    """
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=20, check=False)
    assert run.stderr.endswith("KeyboardInterrupt\n")


def test_a_file_runs_only_if_its_query_gives_a_row(tmp_path, engine):
    script = Script()
    script.add_sql("CREATE TABLE numbers AS SELECT 1 AS n")
    for n in (1, 2):
        path = tmp_path / f"{n}.sql"
        path.write_text(f"-- only if: FROM numbers WHERE n = {n}\nINSERT INTO numbers VALUES ({n}0);")
        script.add_file(path)
    assert query_after(engine, script, "FROM numbers ORDER BY n") == [{"n": 1}, {"n": 10}]
