import gzip

import pytest
import zstandard

from sweeper.sources.parsing.spec import FieldSpec
from tests.sources.readers.harness import RECORDS, append, changed, records


@pytest.fixture
def session(transcripts):
    path = transcripts.root / "a.jsonl"
    path.write_text(records(1, 2, 3))
    transcripts.read()
    return path


def test_reads_only_what_was_added_and_then_nothing(transcripts, session):
    append(session, records(4))
    assert transcripts.read().lines_read == 1
    before = transcripts.parquet()
    assert (transcripts.read().bytes_read, transcripts.parquet()) == (0, before)
    assert transcripts.column("n") == [1, 2, 3, 4]


def test_half_a_record_is_neither_stored_nor_bad(transcripts, session):
    append(session, records(4)[:9])
    assert transcripts.read().bad_lines == 0
    assert transcripts.column("n") == [1, 2, 3]
    append(session, records(4)[9:])
    transcripts.read()
    assert transcripts.column("n") == [1, 2, 3, 4]


def test_a_whole_record_counts_before_its_newline_and_only_once(transcripts, session):
    append(session, records(4).rstrip())
    transcripts.read()
    assert transcripts.column("n") == [1, 2, 3, 4]
    append(session, "\n" + records(5))
    transcripts.read()
    assert transcripts.column("n") == [1, 2, 3, 4, 5]


def test_a_fork_is_a_file_of_its_own(transcripts, session):
    session.with_name("b.jsonl").write_text(records(1, 2, 3, 9))
    append(session, records(4))
    transcripts.read()
    assert transcripts.column("n") == [1, 2, 3, 4, 1, 2, 3, 9]


@pytest.mark.parametrize("numbers", [(7,), (1, 2), (1, 2, 7), (1, 7, 3, 4, 5)])
def test_a_rewrite_replaces_what_the_file_held(transcripts, session, numbers):
    session.write_text(records(*numbers))
    transcripts.read()
    assert transcripts.column("n") == list(numbers)


def test_a_rewrite_is_noticed_deep_inside_long_lines(transcripts, session):
    for number in (1, 2):
        session.write_text(f'{{"text": "{"x" * 900}", "n": {number}}}\n' * number)
        transcripts.read()
    assert transcripts.column("n") == [2, 2]


def test_a_file_caught_empty_in_mid_rewrite_loses_and_doubles_nothing(transcripts, session):
    session.write_text("")
    transcripts.read()
    assert transcripts.column("n") == [1, 2, 3]
    session.write_text(records(7, 8))
    transcripts.read()
    assert transcripts.column("n") == [7, 8]


@pytest.mark.parametrize(("suffix", "pack"), [("zst", zstandard.compress), ("gz", gzip.compress)])
def test_packing_and_unpacking_read_nothing_twice(transcripts, session, suffix, pack):
    packed = session.with_name(f"a.jsonl.{suffix}")
    packed.write_bytes(pack(session.read_bytes()))
    assert transcripts.read().rows_stored == 0
    session.unlink()
    assert transcripts.read().rows_stored == 0
    assert set(transcripts.column("file")) == {packed.name}
    session.write_text(records(1, 2, 3, 4))
    packed.unlink()
    assert transcripts.read().rows_stored == 1
    assert transcripts.column("n") == [1, 2, 3, 4]


def test_a_moved_file_is_followed(transcripts, session):
    (transcripts.root / "old").mkdir()
    session.rename(transcripts.root / "old" / "deep-a.jsonl")
    assert transcripts.read().rows_stored == 0
    assert transcripts.column("file") == ["deep-a.jsonl"] * 3


def test_a_deleted_file_is_no_problem_and_its_evidence_stays(transcripts, session):
    session.unlink()
    report = transcripts.read()
    assert (report.problems, report.files, transcripts.column("n")) == ((), 0, [1, 2, 3])


def test_a_sticky_field_outlasts_the_sweep_and_stays_in_its_file(transcripts, session):
    append(session, '{"cwd": "/first"}\n')
    transcripts.read()
    append(session, '{"cwd": "/second"}\n')
    session.with_name("b.jsonl").write_text(records(9))
    transcripts.read()
    assert transcripts.column("cwd") == [None, None, None, "/first", "/first", None]


def test_a_mended_field_reads_the_files_that_are_still_there_again(transcripts, session):
    gone = session.with_name("b.jsonl")
    gone.write_text(records(9))
    transcripts.read()
    gone.unlink()
    transcripts.spec = changed(RECORDS, fields=RECORDS.fields | {"text": FieldSpec(path="n")})
    transcripts.read()
    assert transcripts.column("text") == ["1", "2", "3", "record 9"]


def test_many_small_files_share_one_segment(transcripts):
    for number in range(30):
        (transcripts.root / f"{number:02}.jsonl").write_text(records(number))
    transcripts.read()
    assert len(transcripts.parquet()) == 1
    assert transcripts.column("file") == [f"{number:02}.jsonl" for number in range(30)]
