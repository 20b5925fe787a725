import json

import pytest

from sweeper.sources.parsing.spec import FieldSpec
from tests.sources.readers.harness import RECORDS, TOKEN, append, changed, records

CLEAN = records(1, 2, 3).encode()


def read(transcripts, data, **changes):
    transcripts.spec = changed(RECORDS, **changes)
    (transcripts.root / "a.jsonl").write_bytes(data)
    return transcripts.read()


def values(transcripts, field, *objects):
    read(transcripts, "".join(json.dumps(o) + "\n" for o in objects).encode(), fields={"x": field, "kind": "kind"})
    return transcripts.column("x")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\n\n  \n"),
        CLEAN.replace(b"record 2", b"rec\xffrd 2"),
        CLEAN.replace(b"record 2", rb"half a pair \ud83d"),
        CLEAN.replace(b"record 2", b"a raw\ttab"),
        CLEAN.replace(b'"n": 2', b'"cost": NaN, "n": 2'),
        CLEAN.replace(b"\n", b"", 1),
        CLEAN.replace(b"{", b"2026-07-10T13:00:01.25Z {"),
        CLEAN.replace(b"{", b"Jul 10 13:00:01 pi node[812]: {"),
        CLEAN.replace(b"{", b"\x1b[32m{").replace(b"}", b"}\x1b[0m"),
    ],
    ids=[
        "crlf",
        "bom",
        "blank",
        "invalid",
        "surrogate",
        "tab",
        "nan",
        "joined",
        "docker",
        "journal",
        "colours",
    ],
)
def test_a_file_saved_or_damaged_in_a_known_way_loses_no_record(transcripts, data):
    assert read(transcripts, data).bad_lines == 0
    assert transcripts.column("n") == [1, 2, 3]


def test_a_record_written_over_a_stump_is_kept_and_the_stump_is_counted(transcripts):
    assert read(transcripts, b'{"n": 0, "in": {"text": "cut sh' + CLEAN).bad_lines == 1
    assert [(row["line"], row["bad"], row["n"]) for row in transcripts.rows()][:2] == [(1, True, None), (1, False, 1)]


@pytest.mark.parametrize("key", [b"text", b"unread"])
def test_a_zeroed_block_that_joins_two_records_is_counted_and_makes_no_record(transcripts, key):
    joined = b'{"n": 8, "in": {"' + key + b'": "start of one' + b"\0" * 4096 + b'end of another"}}\n'
    assert read(transcripts, joined + CLEAN).bad_lines == 1
    assert (transcripts.column("bad")[0], transcripts.column("n")) == (True, [None, 1, 2, 3])


@pytest.mark.parametrize(
    ("data", "numbers"),
    [
        (b"\0" * 900 + CLEAN, [None, 1, 2, 3]),
        (CLEAN.replace(b"\n", b"\n" + b"\0" * 900, 1), [1, None, 2, 3]),
        (CLEAN.replace(b"\n", b"\n" + b"\0" * 900 + b"\n", 1), [1, None, 2, 3]),
        (CLEAN.replace(b"\n", b"\0" * 900, 1), [1, None, 2, 3]),
        (CLEAN.replace(b"\n", b"\n" + b"\0" * (3 << 20), 1), [1, None, 2, 3]),
    ],
    ids=["head", "between records", "a line of its own", "with the newline", "many blocks"],
)
def test_zeroed_records_leave_a_bad_row_in_their_place(transcripts, data, numbers):
    assert read(transcripts, data).bad_lines == 1
    assert (transcripts.column("n"), transcripts.column("bad")) == (numbers, [n is None for n in numbers])


@pytest.mark.parametrize("line", [b"not json", b"[1]", b"7", b'{"n": ', b'{"a":' * 100_000 + b"1" + b"}" * 100_000])
def test_a_bad_line_is_counted_and_leaves_a_row_that_says_so(transcripts, line):
    report = read(transcripts, line + b"\n" + CLEAN, keep=({"text": ("record 3",)},))
    assert (report.bad_lines, transcripts.column("bad"), transcripts.column("line")) == (1, [True, False], [1, 4])
    assert transcripts.read().bad_lines == 1


def test_nesting_within_the_limit_is_read(transcripts):
    assert read(transcripts, b'{"n": 1, "a":' + b"[" * 500 + b"]" * 500 + b"}\n").bad_lines == 0


def test_a_line_of_many_records_is_read_in_linear_time(transcripts):
    """Copying the rest of this line for each record would move 50 GB."""
    assert read(transcripts, b"{}" * 5000 + b" " * 10_000_000 + b'{"n": 1}\n').rows_stored == 5001


@pytest.mark.parametrize(
    ("field", "given", "expected"),
    [
        (FieldSpec(path="v"), ["a", 7, None, {"b": 1}, ["c"], True], ["a", "7", None, None, None, None]),
        (FieldSpec(path="v", type="int"), [7, 7.9, "7", 2**70, True], [7, 7, None, None, None]),
        (FieldSpec(path="v", type="float"), [7, 0.5, "x", 10**400], [7.0, 0.5, None, None]),
        (FieldSpec(path="v", type="bool"), [True, False, 1], [True, False, None]),
        (FieldSpec(path="v", type="json"), [{"a": [1]}, "x", None], ['{"a":[1]}', '"x"', None]),
        (FieldSpec(path="v.title"), [{"title": "a"}, "text", [1], 0], ["a", None, None, None]),
        (FieldSpec(path="v[].t"), [[{"t": "a"}, 5, {"t": "b"}], [], {"t": "c"}], ["a\nb", None, None]),
        (FieldSpec(path="v[].w[].t"), [[{"w": [{"t": "a"}]}, {"w": "x"}, {"w": [{"t": "b"}]}]], ["a\nb"]),
        (FieldSpec(path="v[]"), [["a", 1, None, "b"], [""], "c"], ["a\nb", None, None]),
        (FieldSpec(path="v[].t", type="json"), [[{"t": False}, {}, {"t": 0}], [{}]], ["[false,0]", None]),
        (FieldSpec(path="v.it's {0}"), [{"it's {0}": "a\0\u2028"}], ["a\0\u2028"]),
        (FieldSpec(path="v", containing=("'{0}\n",)), ["a'{0}\n", "a"], ["a'{0}\n", None]),
        (FieldSpec(path=("v", "v[].t")), ["a", [{"t": "b"}], 0], ["a", "b", "0"]),
        (FieldSpec(path="v", containing=("box",)), ["an inbox", "other"], ["an inbox", None]),
        (FieldSpec(path="v", limit=3), ["éèêë", ""], ["éèê", ""]),
    ],
)
def test_a_field_takes_values_of_its_type_and_reads_the_rest_as_missing(transcripts, field, given, expected):
    assert values(transcripts, field, *({"v": value} for value in given)) == expected


def test_a_field_applies_only_when_its_condition_holds(transcripts):
    field = FieldSpec(path="v", when={"kind": ("user", "")})
    assert values(transcripts, field, {"kind": "user", "v": "a"}, {"kind": "tool", "v": "b"}, {"v": "c"}) == [
        "a",
        None,
        "c",
    ]


def test_a_secret_is_masked_before_a_limit_cuts_it(transcripts):
    assert values(transcripts, FieldSpec(path="v", limit=20), {"v": f"use {TOKEN}"}) == ["use [masked]"]


@pytest.mark.parametrize("text", ["] From ", "<é/>"])
def test_a_field_that_must_hold_a_text_is_found_however_its_line_is_escaped(transcripts, text):
    transcripts.spec = changed(transcripts.spec, fields={"v": FieldSpec(path="v[].t", containing=(text,))})
    lines = [{"v": [{"t": "none"}], "other": text}, {"v": [{"t": f"a{text}b"}]}, {"v": [{"t": "none"}]}]
    append(transcripts.root / "a.jsonl", "".join(json.dumps(line).replace("<", "\\u003c") + "\n" for line in lines))
    transcripts.read()
    assert transcripts.column("v") == [None, f"a{text}b", None]


def test_records_that_share_a_line_keep_their_order(transcripts):
    append(transcripts.root / "a.jsonl", '{"n": 1}{"n": 2}{"n": 3}\n{"n": 4}\n')
    transcripts.read()
    assert [(row["line"], row["part_of_line"]) for row in transcripts.rows()] == [(1, 0), (1, 1), (1, 2), (2, 0)]
