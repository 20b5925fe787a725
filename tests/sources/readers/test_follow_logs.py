import gzip
import os
from datetime import timedelta

import pytest
import zstandard

from sweeper.core.times import naive
from sweeper.sources.parsing.spec import LineSpec
from tests.sources.readers.harness import LOG, TOKEN, Watch, append, changed, jobs


@pytest.fixture
def live(log):
    path = log.root / "api.log"
    path.write_text(jobs(*range(10)))
    log.read()
    return path


def rotate(live, suffix="2030-01-01.gz"):
    archive = live.with_name(f"api.log.{suffix}")
    archive.write_bytes(gzip.compress(live.read_bytes().replace(TOKEN.encode(), b"<redacted>")))
    live.write_bytes(b"")
    return archive


def test_reads_only_what_was_added(log, live):
    append(live, jobs(10))
    report = log.read()
    assert (report.bytes_read, report.lines_read, report.rows_stored) == (len(jobs(10)), 2, 1)
    assert log.jobs() == list(range(11))
    assert log.column("line")[-1] == 21


def test_a_second_pass_parses_and_writes_nothing(log, live):
    rotate(live)
    append(live, jobs(10))
    log.read()
    before = log.parquet()
    report = log.read()
    assert (report.bytes_read, report.rows_stored, log.parquet()) == (0, 0, before)


def test_an_unfinished_line_is_left_for_next_time(log, live):
    append(live, "job 10 failed: no d")
    log.read()
    assert log.jobs() == list(range(10))
    append(live, "isk\n")
    log.read()
    assert log.column("why")[10:] == ["no disk"]


def test_a_copy_s_last_line_counts_without_its_newline_and_only_once(tmp_path):
    copy = Watch(tmp_path, LOG, live=False)
    append(copy.root / "api.log", "job 1 done")
    copy.read()
    assert copy.jobs() == [1]
    append(copy.root / "api.log", "\njob 2 done\n")
    copy.read()
    assert copy.jobs() == [1, 2]


def test_an_archive_with_other_bytes_is_continued_not_repeated(log, live):
    append(live, f"INFO: url bot{TOKEN}/poll\n")
    log.read()
    append(live, jobs(10))
    rotate(live)
    append(live, jobs(11))
    assert log.read().rows_stored == 2
    assert log.jobs() == list(range(12))
    assert log.column("file")[-2:] == ["api.log.2030-01-01.gz", "api.log"]


def test_an_archive_counts_only_once_the_live_file_is_truncated(log, live):
    live.with_name("api.log.2030-01-01.gz").write_bytes(gzip.compress(live.read_bytes()))
    live.with_name("api.log.2030-01-02.gz.part").write_bytes(b"\x1f\x8b")
    assert not log.read().problems
    assert log.jobs() == log.cold().jobs() == list(range(10))


def test_lines_that_missed_the_archive_are_kept_once_through_later_renames(log, live):
    live.with_name("api.log.1").write_bytes(live.read_bytes())
    append(live, jobs(10))
    log.read()
    live.write_text(jobs(11))
    log.read()
    live.with_name("api.log.1").rename(live.with_name("api.log.2"))
    log.read()
    assert log.jobs() == list(range(12))


def test_a_log_truncated_with_no_archive_keeps_its_history(log, live):
    live.write_text(jobs(*range(10, 40)))
    log.read()
    assert log.jobs() == list(range(40))


def test_a_regrown_log_is_noticed_even_after_a_skipped_line(log, live):
    append(live, "x" * (2 << 20) + "\n")
    log.read()
    live.write_text(jobs(10) + "INFO: polled\n" * 200_000)
    log.read()
    assert log.jobs() == list(range(11))


def test_a_hole_left_by_a_writer_that_kept_its_offset_is_no_bad_line(log, live):
    rotate(live)
    live.write_bytes(b"\0" * (3 << 20) + jobs(10).encode())
    assert log.read().bad_lines == 0
    assert log.jobs() == list(range(11))


def test_archives_of_every_form_are_read_oldest_first(log):
    (log.root / "api.log.10.zst").write_bytes(zstandard.compress(jobs(1).encode()))
    (log.root / "api.log.2.gz").write_bytes(gzip.compress(jobs(2).encode()))
    (log.root / "api.log.1").write_text(jobs(3))
    (log.root / "api.log").write_text(jobs(4))
    log.read()
    assert log.jobs() == [1, 2, 3, 4]


def test_separate_logs_that_begin_alike_stay_apart(log):
    a, b, c = (log.root / f"{name}.log" for name in "abc")
    a.write_text(jobs(0))
    b.write_text(jobs(0, 1))
    log.read()
    a.rename(log.root / "a.log.1")
    c.write_text(jobs(0, 2))
    log.read()
    found = sorted(zip(log.column("file"), log.jobs(), strict=True))
    assert found == [("a.log.1", 0), ("b.log", 0), ("b.log", 1), ("c.log", 0), ("c.log", 2)]


def test_a_vanished_log_is_a_problem_and_its_evidence_stays(log, live):
    live.unlink()
    assert "api.log: has vanished" in log.read().problems[0]
    assert log.jobs() == list(range(10))


def test_an_expired_archive_is_no_problem(log, live):
    archive = rotate(live)
    log.read()
    archive.unlink()
    assert not log.read().problems


def test_a_line_is_dated_between_the_last_look_and_the_file_s_mtime(log, live):
    log.read(timedelta(minutes=5))
    quiet_at = log.now
    append(live, jobs(10))
    os.utime(live, (quiet_at.timestamp() + 20,) * 2)
    log.read()
    row = log.rows()[-1]
    assert (row["written_after"], row["written_before"]) == (naive(quiet_at), naive(quiet_at + timedelta(seconds=21)))


def test_a_mended_pattern_reads_every_generation_again_in_order(log, live):
    append(live, "job 10 skipped\n")
    rotate(live)
    append(live, "job 11 skipped\n" + jobs(12))
    log.read()
    log.spec = changed(LOG, lines=LOG.lines | {"skipped": LineSpec(pattern="job {job:int} skipped", example="")})
    log.read()
    assert log.jobs() == list(range(13))
    assert log.read().bytes_read == 0
