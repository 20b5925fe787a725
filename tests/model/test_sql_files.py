"""In DuckDB `(a, NULL) = (a, NULL)` is true, so a comparison of tuples matches rows that have no key."""

from pathlib import Path

import duckdb
import pytest

ROOT = Path(__file__).parents[2]
FILES = sorted(path for folder in ("parsers", "rules", "sweeper") for path in (ROOT / folder).rglob("*.sql"))
OPENS_A_VALUE = {"and", "having", "not", "on", "or", "qualify", "row", "select", "when", "where", "then", "else"}
COMPARISONS = {"=", "==", "<>", "!="}


def words(sql):
    data = sql.encode()
    tokens = duckdb.tokenize(sql)
    ends = [start for start, _ in tokens[1:]] + [len(data)]
    for (start, kind), end in zip(tokens, ends, strict=True):
        if kind != duckdb.token_type.comment:
            yield data[start:end].decode().split()[0].lower(), data.count(b"\n", 0, start) + 1


def tuple_comparisons(sql):
    tokens = [("(", 0), *words(sql), (")", 0), (";", 0)]
    opened, commas = [], set()
    for place, (word, line) in enumerate(tokens):
        if word in "([{":
            opened.append(place)
        elif word == ",":
            commas.add(opened[-1])
        elif word in ")]}":
            start = opened.pop()
            before, first, after = tokens[start - 1][0], tokens[start + 1][0], tokens[place + 1][0]
            is_call = before.isidentifier() and before not in OPENS_A_VALUE
            is_tuple = word == ")" and start in commas and not is_call and first not in ("select", "from", "with")
            if is_tuple and COMPARISONS & {before, after}:
                yield line


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(ROOT)))
def test_no_file_compares_tuples(path):
    assert list(tuple_comparisons(path.read_text(encoding="utf-8"))) == []


@pytest.mark.parametrize(
    "sql",
    [
        "FROM a JOIN b ON (a.x, a.y) = (b.x, b.y)",
        "SELECT 'é' WHERE (x, f(y, 1))\n<> z",
        "SELECT z = (x, y)",
        "WHERE row(x, y) = z",
    ],
)
def test_a_comparison_of_tuples_is_found(sql):
    assert set(tuple_comparisons(sql)) == {1}


@pytest.mark.parametrize(
    "sql",
    [
        "WHERE coalesce(x, y) = least(a, b)",
        "WHERE (x, y) IS DISTINCT FROM (a, b)",
        "WHERE (x + 1) = (SELECT max(a) FROM t, u) -- (a, b) = (c, d)",
        "SELECT '(a, b) = (c, d)'",
    ],
)
def test_a_call_a_comment_or_a_string_is_none(sql):
    assert list(tuple_comparisons(sql)) == []
