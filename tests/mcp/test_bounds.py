"""Answers are masked, marked as quoted and short, and say when they were cut."""

import json

from sweeper.core.masking import Masker
from sweeper.mcp.bounds import ROOM, bounded


def answer(*texts, keys=()):
    return bounded({"cut": [], "items": [{"text": text} for text in texts]}, Masker(keys))


def test_a_short_answer_is_whole_and_each_line_is_quoted():
    assert answer("Do it.\n\nNow.") == {"cut": [], "items": [{"text": "> Do it.\n> \n> Now."}]}


def test_a_large_answer_keeps_its_first_rows_and_says_what_went():
    found = answer(*(f"{number} " + "word " * 200 for number in range(500)))
    assert len(json.dumps(found)) < ROOM and found["items"][0]["text"].startswith("> 0 word")
    assert "after 200 characters" in found["cut"][0] and f"first {len(found['items'])} of `items`" in found["cut"][1]


def test_a_cut_does_not_leave_half_a_secret():
    found = answer("a " * 3995 + "opensesame-opensesame" + " b" * 100, keys=["opensesame-opensesame"])
    assert "opensesame" not in found["items"][0]["text"] and found["cut"]
