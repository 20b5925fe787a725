import subprocess
from contextlib import closing
from datetime import UTC, datetime

import pytest

from sweeper.model.engine import Engine


@pytest.fixture(scope="module")
def value():
    with closing(Engine(datetime(2026, 7, 1, tzinfo=UTC), live=False)) as engine:
        yield lambda sql, *parameters: engine.rows(f"SELECT {sql} AS v", *parameters)[0]["v"]


@pytest.mark.parametrize(
    ("ids", "said"),
    [
        (["9", "10", "11", "3", None, "13", "14"], "3, 9-11, 13-14"),
        (["4", "4"], "4"),
        (["b", "a"], "a, b"),
        ([None], None),
    ],
)
def test_runs_of_ids_are_said_as_ranges(value, ids, said):
    assert value("say_ranges(?::VARCHAR[])", ids) == said


@pytest.mark.parametrize("path", ["plain", "it's here", "$(echo no) `x` \\ *", "チーム/名"])
def test_a_shell_word_reaches_a_command_unchanged(value, path):
    command = f"printf %s {value('shell_word(?)', path)}"
    assert subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=True).stdout == path


def test_a_text_is_the_same_with_its_line_breaks_spelt_out(value):
    assert value("squash(?) = squash(?)", "one\ntwo  three", "one\\ntwo three")
    assert not value("squash(?) = squash(?)", "one two", "one too")


@pytest.mark.parametrize("shape", ["'Run job' || a || ' on box' || b", "printf('sess-%03d:turn%03d', a, b)"])
def test_texts_that_differ_in_two_digits_have_different_keys(value, shape):
    keys = f"SELECT count(DISTINCT key_of({shape})) FROM range(100) x(a), range(100) y(b)"
    assert value(f"({keys})") == 10_000 and value("key_of(NULL)") is None
