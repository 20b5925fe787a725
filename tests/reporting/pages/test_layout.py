from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweeper.core.incidents import SendStatus, Severity, Status
from sweeper.reporting.html import render_fleet, render_incident
from sweeper.reporting.pages.activity import Work
from sweeper.reporting.pages.axis import Axis
from sweeper.reporting.pages.fleet import responses
from sweeper.reporting.quantities import share
from tests.reporting import stories
from tests.reporting.page import Page

START = datetime(2026, 3, 4, 12, tzinfo=UTC)


def at(*seconds):
    return [START + timedelta(seconds=s) for s in seconds]


def sections(context):
    return Page(render_incident(context)).sections


def test_a_long_silence_is_folded_and_a_rhythm_is_not():
    folded = Axis(at(0, 30, 60, 86_400))
    assert len(folded.folds) == 1
    assert folded.x(*at(60)) > 50
    assert Axis(at(0, 600, 1200, 1800, 2400)).folds == []


@given(st.lists(st.floats(0, 1e8) | st.integers(0, 600), min_size=1, max_size=8))
def test_an_axis_keeps_order_and_its_labels_apart(seconds):
    axis = Axis(at(*seconds))
    xs = [axis.x(moment) for moment in sorted(at(*seconds))]
    assert xs == sorted(xs) and 3 <= xs[0] <= xs[-1] <= 97
    assert all(b.x - a.x >= 24 for a, b in pairwise(tick for tick in axis.ticks() if tick.major))


def test_a_time_that_is_only_bounds_is_never_given_as_a_time(build):
    words = sections(stories.context(build))["timeline"]
    assert "between 11:21:00 UTC and 11:22:00 UTC wren text was restarted by the watchdog." in words
    assert "after 11:24:00 UTC wren text was restarted by the watchdog." in words


@pytest.mark.parametrize("status", SendStatus)
def test_a_try_is_called_a_re_send_only_if_the_fleet_took_it(build, status):
    words = sections(stories.context(build, actions=(build.attempt(status=status),)))["timeline"]
    taken = status in ("sent", "confirmed", "completed", "died")
    assert f"sweeper {'re-sent' if taken else 'tried to re-send'} work to wren" in words


@pytest.mark.parametrize(
    ("rule", "pictures"),
    [
        ("replay_amplification", {"depths", "repeats"}),
        ("lost_wake", {"fires"}),
        ("orphaned_claim", {"claims"}),
        ("a_rule_of_my_own", set()),
    ],
)
def test_each_rule_gets_its_own_picture(build, rule, pictures):
    assert set(sections(stories.context(build, rule=rule))) & {"depths", "repeats", "fires", "claims"} == pictures


def test_nobody_waits_for_work_that_was_done(build):
    context = stories.context(build, actions=())
    done = replace(context.activity, work=(Work("message:7", build.ago(35), 3),))
    assert "Waiting heron Longest wait 40 min and counting" in sections(context)["impact"]
    over = sections(replace(context, activity=done))["impact"]
    assert "Who waited heron Longest wait 5 min" in over
    assert "and counting" not in over and "owed" not in over


def test_response_times_leave_out_notes_and_what_was_not_resolved(build):
    incidents = [
        build.incident(status=Status.RESOLVED, closed_at=build.ago(19)),
        build.incident(status=Status.EXPIRED, closed_at=build.now, opened_at=build.ago(36)),
        build.incident(severity=Severity.INFO, opened_at=build.now),
    ]
    total = responses([stories.host(build, incidents)])[0]
    assert (total.detect.count, total.detect.median_s, total.detect.worst_s) == (2, 360, 540)
    assert (total.recover.count, total.recover.median_s) == (1, 1200)


def test_a_blind_spot_never_passes_for_health(build):
    assert "Clear No lost work was found" in Page(render_fleet([stories.host(build, [])])).sections["header"]
    blind = Page(render_fleet([stories.host(build, [], problems=("a rule is broken",))])).sections
    assert "Warning 1 blind spot No loss was found, but sweeper cannot see everything" in blind["header"]
    assert "a rule is broken" in blind["unseen"]


def test_a_share_is_never_rounded_to_all_or_none():
    assert [share(part, 1000) for part in (0, 1, 999, 1000)] == ["0%", "<1%", "99%", "100%"]
