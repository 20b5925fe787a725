import gzip
import io
import os
import tracemalloc

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from sweeper.sources.readers import opening
from sweeper.sources.readers.chunks import Kind, read_chunks
from sweeper.sources.readers.opening import OpenFile
from tests.sources.readers.harness import RECORDS, Watch, append, records

PACKERS = pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("zst", zstandard.compress)])


@given(st.lists(st.integers(0, 30), max_size=12), st.integers(1, 20), st.integers(0, 5))
def test_chunks_cover_every_byte_and_skip_just_the_long_lines(lengths, block, tail):
    lines = [b"x" * length + b"\n" for length in lengths]
    data = b"".join(lines) + b"y" * tail
    chunks = list(read_chunks(OpenFile(io.BytesIO(data)), 20, block))
    assert sum(chunk.size for chunk in chunks) == len(data)
    assert b"".join(chunk.data for chunk in chunks) == b"".join(x for x in lines if len(x) <= 20) + b"y" * tail
    assert sum(chunk.kind is Kind.OVERSIZED for chunk in chunks) == sum(len(line) > 20 for line in lines)


@PACKERS
def test_several_frames_are_one_file(transcripts, suffix, pack):
    append(transcripts.root / f"a.jsonl.{suffix}", pack(records(1).encode()) + pack(records(*range(2, 900)).encode()))
    assert not transcripts.read().problems
    assert transcripts.column("n") == list(range(1, 900))


@PACKERS
def test_an_archive_cut_short_is_a_problem_until_it_is_whole(transcripts, suffix, pack):
    path, whole = transcripts.root / f"a.jsonl.{suffix}", pack(records(*range(500)).encode())
    path.write_bytes(whole[:-30])
    (transcripts.root / "b.jsonl").write_text(records(500))
    for _ in range(2):
        assert f"{path}: is damaged" in transcripts.read().problems[0]
    assert 500 in transcripts.column("n")
    path.write_bytes(whole)
    assert not transcripts.read().problems
    assert sorted(transcripts.column("n")) == list(range(501))


def test_an_archive_that_unpacks_without_end_is_refused(transcripts, monkeypatch):
    monkeypatch.setattr(opening, "EXPANSION_ALLOWANCE", 1 << 20)
    (transcripts.root / "a.jsonl.zst").write_bytes(zstandard.compress(b"x" * (20 << 20)))
    assert "unpacks to over 1000 times its size" in transcripts.read().problems[0]


def test_a_200_mb_line_is_counted_and_never_loaded(transcripts):
    with (transcripts.root / "a.jsonl").open("wb") as file:
        file.write(records(1).encode() + b'{"text": "')
        file.seek(200 << 20)  # a hole takes no room on the disk
        file.write(b'"}\n' + records(3).encode())
    tracemalloc.start()
    try:
        report, peak = transcripts.read(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (report.bad_lines, transcripts.column("n"), transcripts.column("line")) == (1, [1, None, 3], [1, 2, 3])
    assert peak < 50 << 20


def test_lines_that_end_in_cr_alone_are_named_as_the_cause(log):
    (log.root / "api.log").write_bytes(b"job 1 done\r" * 9)
    assert "its lines end in CR alone" in log.read().problems[0]


def test_utf_16_is_named_as_the_cause(transcripts):
    (transcripts.root / "a.jsonl").write_text(records(1), encoding="utf-16")
    assert "is UTF-16" in transcripts.read().problems[0]


@pytest.mark.parametrize("name", ["a b", 'it\'s "so"', "[a]*?{b}", "naïve 日本", "a=b%41#c", "new\nline"])
def test_any_path_will_do(tmp_path, name):
    watch = Watch(tmp_path / name, RECORDS)
    (watch.root / f"{name}.jsonl").write_text(records(1))
    assert not watch.read().problems
    assert (watch.column("n"), watch.read().bytes_read) == ([1], 0)


def test_a_name_that_is_not_utf_8_is_a_problem_of_its_own(transcripts):
    try:
        (transcripts.root / os.fsdecode(b"caf\xe9.jsonl")).write_text(records(1))
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    (transcripts.root / "b.jsonl").write_text(records(2))
    assert "its name is not UTF-8" in transcripts.read().problems[0]
    assert transcripts.column("n") == [2]


def test_what_is_no_regular_file_is_passed_over(transcripts):
    os.mkfifo(transcripts.root / "pipe.jsonl")
    (transcripts.root / "folder.jsonl").mkdir()
    (transcripts.root / "dangling.jsonl").symlink_to("nowhere")
    (transcripts.root / "loop").symlink_to(".")
    (transcripts.root / "._a.jsonl").write_bytes(b"\0\5\x16\7")
    report = transcripts.read()
    assert (report.files, report.problems) == (0, ())


def test_a_link_to_itself_is_a_problem_of_its_own(transcripts):
    (transcripts.root / "a.jsonl").symlink_to("a.jsonl")
    (transcripts.root / "b.jsonl").write_text(records(2))
    assert "a.jsonl: cannot be read" in transcripts.read().problems[0]
    assert transcripts.column("n") == [2]
