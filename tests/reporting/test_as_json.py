import json
from dataclasses import fields
from datetime import datetime

import msgspec
import pytest

from sweeper.core.result import SweepResult
from sweeper.reporting.as_json import sweep_json


def test_it_holds_every_field_of_the_result_and_whether_it_is_complete(build):
    printed = json.loads(sweep_json(build.result()))
    assert set(printed) == {field.name for field in fields(SweepResult)} | {"complete"}
    assert printed["complete"] is True


def test_a_source_problem_makes_it_incomplete(build):
    result = build.result(sources=(build.source(problems=("gone",)),))
    assert json.loads(sweep_json(result))["complete"] is False


def test_an_incident_has_the_documented_shape(build):
    (incident,) = json.loads(sweep_json(build.result(build.incident())))["incidents"]
    assert (incident["severity"], incident["certainty"], incident["agent"]) == ("critical", "proven", "wren")
    assert incident["remedy"] == {"action": "resend", "reason": "wren is idle and can work."}
    assert incident["items"][0]["text"] == "Please review the parser change."
    assert incident["evidence"][0]["time"] == "2026-03-04T11:21:00Z"
    assert incident["evidence"][0]["earliest"] is None


@pytest.mark.parametrize("now", ["2026-03-04T12:00:00+00:00", "2026-03-04T14:00:00+02:00", "2026-03-04T12:00:00"])
def test_times_are_utc_with_a_z(build, now):
    assert json.loads(sweep_json(build.result(now=datetime.fromisoformat(now))))["now"] == "2026-03-04T12:00:00Z"


def test_hostile_text_reaches_a_strict_reader_whole_and_a_terminal_as_plain_ascii(build):
    printed = sweep_json(build.hostile(build.result(build.incident(actions=(build.attempt(),)), errors=("e",))))
    assert printed.isascii()
    assert printed.replace("\n", "").isprintable()
    title = msgspec.json.decode(printed)["incidents"][0]["title"]
    assert title == "title " + build.hostile_text.replace("\ud83d", "\ufffd")
