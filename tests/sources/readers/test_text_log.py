from datetime import datetime

import pytest

from sweeper.sources.parsing.spec import LineSpec
from sweeper.sources.readers.text_log import KEPT_CHARACTERS
from tests.sources.readers.harness import LOG, TOKEN, changed

LINES = ["INFO: started", "job 1 done", "job 2 failed: no disk — again", "job 3 done"]
CLEAN = "".join(f"{line}\n" for line in LINES).encode()
EXPECTED = [(2, "done", LINES[1]), (3, "failed", LINES[2]), (4, "done", LINES[3])]


def read(log, data):
    (log.root / "api.log").write_bytes(data)
    report = log.read()
    return report, [(row["line"], row["event"], row["text"]) for row in log.rows()]


def prefixed(prefix):
    return "".join(f"{prefix}{line}\n" for line in LINES).encode()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"started", b"st\xff\xfe\xed\xa0\x80rted"),
        CLEAN.replace(b"job 2", b"\0" * 5000 + b"job 2"),
        CLEAN.replace(b"job 2", b"job 7 do" + b"\0" * 50 + b"job 2"),
        CLEAN.replace(b"job", b"\x1b[1;32mjob\x1b[0m").replace(b"failed", b"\x1b[31mfailed\x1b[0m"),
        CLEAN.replace(b"job", b"\x1b[38:5:2mjob\x1b(B\x1b[m"),
    ],
    ids=["clean", "crlf", "bom", "invalid utf-8", "nul run", "stump and nuls", "colours", "tput's colours"],
)
def test_a_log_saved_another_way_reads_the_same(log, data):
    report, found = read(log, data)
    assert (found, report.bad_lines, report.problems) == (EXPECTED, 0, ())


@pytest.mark.parametrize(
    ("prefix", "stamp"),
    [
        ("2026-07-10T13:00:01.250000123Z ", datetime.fromisoformat("2026-07-10T13:00:01.250")),
        ("api-1  | 2026-07-10T13:00:01Z ", datetime.fromisoformat("2026-07-10T13:00:01")),
        ("2026-07-10T13:00:01.5Z stderr F ", datetime.fromisoformat("2026-07-10T13:00:01.500")),
        ("2026-07-10T15:00:01+0200 pi python[812]: ", datetime.fromisoformat("2026-07-10T13:00:01")),
        ("2026-07-10T06:00:01.000002-07:00 pi pinky[8]: ", datetime.fromisoformat("2026-07-10T13:00:01.000002")),
        ("Jul  9 13:00:01 pi python[812]: ", None),
        ("Jul 10 13:00:01.123456 pi python[812]: ", None),
        ("Fri 2026-07-10 13:00:01 CEST pi pinky.service[812]: ", None),
        ("api-1  | ", None),
    ],
)
def test_a_collector_s_prefix_is_dropped_and_gives_the_time_if_it_has_a_zone(log, prefix, stamp):
    assert read(log, prefixed(prefix))[1] == EXPECTED
    assert log.column("stamp") == [stamp] * 3


def test_an_unknown_prefix_does_not_pass_for_a_known_format(log):
    assert read(log, prefixed("<6>pinky says "))[1] == []
    assert log.stored()[0][0].known_lines == 0


def test_routine_text_counts_anywhere_if_the_patterns_allow_for_any_prefix(log):
    log.spec = changed(LOG, routine=("Z [",), lines={"gone": LineSpec(pattern="{_}] it is gone", example="")})
    read(log, b"2026-05-04T09:30:00Z [77] no store yet\n")
    assert log.stored()[0][0].known_lines > 0


def test_routine_lines_alone_show_a_known_format(log):
    assert read(log, b"INFO: polled\n" * 50)[1] == []
    assert log.stored()[0][0].known_lines > 0


def test_a_quoted_line_is_no_event(log):
    assert read(log, b"agent said: job 1 done\n  job 2 done\n")[1] == []


def test_holes_become_columns_and_the_first_pattern_wins(log):
    read(log, b"job 4 failed: job 5 done\n")
    assert [(row["event"], row["job"], row["why"]) for row in log.rows()] == [("failed", "4", "job 5 done")]


def test_no_part_of_a_secret_is_stored_even_where_the_line_is_cut(log):
    padding = " " * (KEPT_CHARACTERS - 40)
    read(log, f"job 1 failed: bot{TOKEN}/x\njob 2 failed: {padding}{TOKEN}\n".encode())
    assert log.column("why")[0] == "bot[masked]/x"
    assert TOKEN[:12] not in log.all_text()


def test_an_oversized_line_is_counted_and_the_next_keeps_its_number(log):
    report, found = read(log, b"job 1 failed: " + b"x" * (3 << 20) + b"\njob 2 done\n")
    assert (report.bad_lines, found) == (1, [(2, "done", "job 2 done")])
    assert "api.log: 1 unreadable, the last at line 1" in report.notes[0]
