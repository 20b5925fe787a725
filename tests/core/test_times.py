from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweeper.core.times import parse_duration, parse_time, parse_zone, show_time, show_zone

NOW = datetime(2026, 7, 10, 13, 13, tzinfo=UTC)  # a Friday
BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("now", "07-10 13:13"),
        ("2h", "07-10 11:13"),
        ("-1h30m", "07-10 11:43"),
        ("2 Days ago", "07-08 13:13"),
        ("today", "07-09 22:00"),
        ("Yesterday", "07-08 22:00"),
        ("yesterday at 9pm", "07-09 19:00"),
        ("yesterday 12:30am UTC", "07-09 00:30"),
        ("monday", "07-05 22:00"),
        ("friday 23:00", "07-03 21:00"),
        ("12:38", "07-10 10:38"),
        ("22:00", "07-09 20:00"),
        ("2026-07-10", "07-09 22:00"),
        ("2026-07-10 12:38", "07-10 10:38"),
        ("2026/1/10  12:38", "01-10 11:38"),
        ("2026-07-10T12:38:00.123456789Z", "07-10 12:38"),
        ("2026-07-10 12:38:00 UTC", "07-10 12:38"),
        ("2026-07-10 12:38 PDT", "07-10 19:38"),
        ("2026-07-10T12:38-07:00", "07-10 19:38"),
        ("2026-07-10 12:38 +0530", "07-10 07:08"),
        ("2026-07-10 12:38 America/New_York", "07-10 16:38"),
        ("2026-07-10 12:38 asia/tokyo", "07-10 03:38"),
        ("20260710T123800", "07-10 10:38"),
        ("1783687080", "07-10 12:38"),
        ("1783687080000", "07-10 12:38"),
    ],
)
def test_a_time_is_read_as_people_type_it(text, utc):
    assert f"{parse_time(text, NOW, BERLIN):%Y-%m-%d %H:%M %Z}" == f"2026-{utc} UTC"


def test_a_time_with_no_zone_is_utc_unless_told_otherwise():
    assert parse_time("2026-07-10 13:13") == NOW


@pytest.mark.parametrize(
    "text", ["", "soon", "12", "2026-02-30", "25:00", "13pm", "10/07/2026", "0001-01-01 00:00 +14"]
)
def test_what_is_no_time_is_refused(text):
    with pytest.raises(ValueError, match="is not a time; write it like"):
        parse_time(text, NOW)


@pytest.mark.parametrize("zone", ["IST", "CST", "Europe/Atlantis"])
def test_a_zone_with_no_one_meaning_is_not_guessed(zone):
    with pytest.raises(ValueError, match="is not a time zone"):
        parse_time(f"2026-07-10 12:38 {zone}")


def test_local_is_the_systems_zone_by_name(monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    assert show_zone(parse_zone("local")) == "Europe/Berlin"


@given(
    st.integers(0, 10**9),
    st.sampled_from(["UTC", "Europe/Berlin", "America/Los_Angeles", "-03:30", "Asia/Kolkata", "America/Chicago"]),
)
def test_a_time_that_is_shown_can_be_typed_back(seconds, name):
    moment, zone = NOW - timedelta(seconds=seconds), parse_zone(name)
    assert parse_time(show_time(moment, zone), NOW, zone) == moment


@given(st.text("0123456789-:+/ Tzhapm.", max_size=25))
def test_no_text_raises_anything_but_a_value_error(text):
    try:
        assert parse_time(text, NOW).tzinfo is UTC
    except ValueError as error:
        assert "write it like" in str(error)


@pytest.mark.parametrize(
    ("parse", "text"), [(parse_duration, "1M"), (parse_duration, "1 M 2d"), (parse_time, "3M"), (parse_time, "1M ago")]
)
def test_a_capital_m_that_may_be_months_is_refused(parse, text):
    with pytest.raises(ValueError, match="minutes or months"):
        parse(text)


@pytest.mark.parametrize(
    ("text", "seconds"), [("1m", 60), ("1 MIN", 60), ("1H30M", 5400), ("1M30S", 90), ("2D", 172800)]
)
def test_capitals_with_one_meaning_are_read(text, seconds):
    assert parse_duration(text) == NOW - parse_time(f"{text} AGO", NOW) == timedelta(seconds=seconds)
