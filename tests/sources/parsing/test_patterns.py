import re
import string

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweeper.sources.parsing.patterns import compile_pattern


def holes(pattern, line):
    """What both engines make of it, or None."""
    regex = compile_pattern(pattern).regex
    found = re.match(regex, line)
    assert pl.Series([line]).str.contains(regex).item() == bool(found)
    if found and found.groupdict():
        assert pl.Series([line]).str.extract_groups(regex).item() == found.groupdict()
    return found and found.groupdict()


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        (
            "fired '{name}' for {agent:word}",
            "fired 'wren's check' for wren (x)",
            {"name": "wren's check", "agent": "wren"},
        ),
        ("aged {age:number}s, #{n:int}", "aged 6.5s, #12 and more", {"age": "6.5", "n": "12"}),
        ("error: {rest}", "error: all: of it", {"rest": "all: of it"}),
        ("from {_} to {_:word} {{now}}", "from a b to c {now}", {}),
        ("count {n:int}", "count many", None),
        ("error: {rest}", "quoted error: x", None),
    ],
)
def test_holes_take_their_text_from_the_start_of_a_line(pattern, line, expected):
    assert holes(pattern, line) == expected


@given(st.text(string.punctuation + " a→"))
def test_literal_text_means_only_itself(text):
    pattern = "line" + text.replace("{", "{{").replace("}", "}}")
    assert holes(pattern, f"line{text}") == {}
    assert compile_pattern(pattern).needle in f"line{text}"


@pytest.mark.parametrize("pattern", ["seen {a} {a}", "seen {a:date}", "seen {}", "seen {A}", "seen {a", "{a} x {b}"])
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match=r"hole|literal|expected"):
        compile_pattern(pattern)


def test_no_line_takes_more_than_linear_time():
    """It offers each hole 100,000 places to end. A backtracking engine would not finish."""
    regex = compile_pattern("from {a} to {b} to {c} to {d} at last").regex
    line = "from " + "x to " * 100_000
    assert pl.Series([line, f"{line} at last"]).str.contains(regex).to_list() == [False, True]


@pytest.mark.parametrize(
    ("pattern", "needle"),
    [("INFO:     Shutting down", "Shutting down"), ("INFO:     Done", "INFO:     Done"), ("a: b {c}", "a: b ")],
)
def test_a_padded_level_is_left_out_of_the_search_where_enough_follows(pattern, needle):
    assert compile_pattern(pattern).needle == needle
