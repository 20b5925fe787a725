import polars as pl
import pytest

from sweeper.core.errors import UsageError
from sweeper.forensics.named import named_queries
from sweeper.forensics.period import Period
from sweeper.forensics.query import Query, run_query, writing
from tests.forensics.conftest import KEY_LINE
from tests.forensics.looking import SECRET, fingerprint


def ask(model, sql, grep=None, period=None, **parameters):
    return list(run_query(model, Query(sql, parameters, (period or Period()).bounds, grep)).rows().values)


def test_a_parameter_is_a_value_and_never_sql(pinkybot):
    sql = "SELECT count(*) FROM messages WHERE agent = $name"
    assert ask(pinkybot.model, sql, name="slow") == [(2,)]
    assert ask(pinkybot.model, sql, name="slow' OR true --") == [(0,)]


def test_earlier_statements_prepare_the_last(pinkybot):
    assert ask(pinkybot.model, "CREATE TEMP MACRO twice(n) AS 2 * n; SELECT twice($n::INTEGER);", n="21") == [(42,)]


@pytest.mark.parametrize(
    ("sql", "parameters", "says"),
    [
        ("-- nothing", {}, "is empty"),
        ("SELECT 1;\nSELECT\n  fait FROM messages", {}, 'line 3: .*"fait".*"fate"'),
        ("SELEC 1", {}, "syntax error"),
        ("SELECT $name", {}, "add --param name=VALUE"),
        ("SELECT 1", {"name": "x"}, r"has no parameter \$name"),
        ("DELETE FROM messages", {}, "no change outlasts it"),
        ("SELECT 'x'::INTEGER", {}, "Could not convert"),
    ],
)
def test_a_bad_query_gets_one_line_that_names_the_cause(pinkybot, sql, parameters, says):
    with pytest.raises(UsageError, match=says) as refusal:
        ask(pinkybot.model, sql, **parameters)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "sql",
    [
        "COPY messages TO '{log}'",
        "EXPLAIN ANALYZE COPY messages TO '{log}'",
        "EXPLAIN ANALYZE COPY messages TO '{folder}/new.csv'",
        "ATTACH '{folder}/new.duckdb'",
        "EXPORT DATABASE '{folder}/dump'",
        "FROM read_text('{log}')",
        "SET enable_external_access = true; SELECT 1",
        "SET temp_directory = '{folder}'; SELECT 1",
        "SET allowed_directories = ['{folder}']; SELECT 1",
    ],
)
def test_a_query_reaches_no_file(pinkybot, sql):
    folder = pinkybot.fleet.root
    before = fingerprint(folder)
    with pytest.raises(UsageError, match=r"neither read nor write files|locked"):
        ask(pinkybot.model, sql.format(folder=folder, log=folder / "logs" / "api.log"))
    assert fingerprint(folder) == before


def test_no_result_is_written_into_a_source_even_through_a_link(pinkybot, tmp_path):
    (tmp_path / "link").symlink_to(pinkybot.fleet.root / "logs")
    with pytest.raises(UsageError, match="is inside a source"), writing(tmp_path / "link" / "api.log", pinkybot.model):
        pass


def test_a_failed_query_leaves_the_old_result_alone(pinkybot, tmp_path):
    (out := tmp_path / "rows.csv").write_text("old")
    with pytest.raises(UsageError), writing(out, pinkybot.model) as draft:
        draft.write_text("half")
        ask(pinkybot.model, "SELEC")
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "old"


def test_parquet_keeps_the_types(pinkybot):
    frame = pl.read_parquet(
        run_query(pinkybot.model, Query("FROM messages WHERE agent = $a", {"a": "slow"})).as_parquet()
    )
    assert frame.height == 2 and frame["sent_at"].dtype == pl.Datetime and frame["evidence"].dtype == pl.Struct


def test_raw_lines_are_searched_in_the_sources_and_their_archives(pinkybot):
    sql = "SELECT path, line, text FROM log_lines WHERE text ILIKE '%flux capacitor%'"
    found = ask(pinkybot.model, sql)
    assert [text for _, _, text in found] == [
        "an old Flux Capacitor",
        *["an unknown line about a flux capacitor, with [masked]"] * 2,
    ]
    log = (pinkybot.fleet.root / "logs" / "api.log").read_text().split("\n")
    assert "flux capacitor" in log[found[-1][1] - 1]
    assert ask(pinkybot.model, "SELECT path, line, text FROM log_lines", grep="FLUX cap") == found


def test_raw_lines_hold_no_secret(pinkybot):
    everything = str(ask(pinkybot.model, "SELECT text FROM log_lines UNION ALL SELECT text FROM transcript_lines"))
    assert "Deploy with [masked]" in everything and "afterwards" in everything
    assert SECRET not in everything and KEY_LINE not in everything
    assert ask(pinkybot.model, "FROM log_lines", grep=SECRET[:12]) == []


def test_the_named_queries_answer(pinkybot):
    def named(name, period=None):
        return [row[1:] for row in ask(pinkybot.model, named_queries()[name].sql, period=period)]

    assert named("delivery_rate_by_schedule")[0][:5] == ("calm", "digest", 3, 1, 33.3)
    assert named("delivery_rate_by_schedule", Period(pinkybot.model.now)) == []
    assert [row[0] for row in named("restarts_by_agent")[:2]] == ["frail", "twice"]
    assert {row[:2]: row[2:4] for row in named("handoff_latency")}["lead", "slow"] == (2, 1)
    assert named("tokens_burnt_by_replay") == named("resends_by_route") == []
    assert named("commonest_log_lines")
