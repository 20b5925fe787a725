from datetime import timedelta

from sweeper.core.incidents import SendStatus
from sweeper.reporting.timeline import build_timeline


def steps(incident):
    return [entry.evidence.note if entry.evidence else entry.kind for entry in build_timeline(incident)]


def test_evidence_and_tries_are_merged_in_time_order(build):
    evidence = (build.evidence(note="late", time=build.ago(8)), build.evidence(note="early"))
    attempt = build.attempt(status=SendStatus.COMPLETED, confirmed_at=build.ago(9), ended_at=build.ago(5))
    incident = build.incident(evidence=evidence, actions=(attempt,), closed_at=build.now)
    assert steps(incident) == ["early", "opened", "tried", "confirmed", "late", "ended", "closed"]


def test_a_failed_try_has_no_turn_to_end(build):
    attempt = build.attempt(status=SendStatus.FAILED, ended_at=build.ago(10))
    assert steps(build.incident(evidence=(), actions=(attempt,))) == ["opened", "tried"]


def test_a_bounded_line_falls_on_the_right_side_of_its_anchor(build):
    anchor = build.ago(35)
    evidence = (
        build.evidence(note="undated", time=None),
        build.evidence(note="after", time=None, earliest=anchor),
        build.evidence(note="anchor", time=anchor),
        build.evidence(note="before", time=None, latest=anchor),
    )
    assert steps(build.incident(evidence=evidence)) == ["before", "anchor", "after", "opened", "undated"]


def test_lines_with_the_same_bounds_keep_their_order(build):
    evidence = tuple(build.evidence(note=note, time=None, earliest=build.ago(35)) for note in "cab")
    assert steps(build.incident(evidence=evidence)) == ["c", "a", "b", "opened"]


def test_a_gap_is_measured_only_between_exact_times(build):
    evidence = (
        build.evidence(time=build.ago(50)),
        build.evidence(time=build.ago(45)),
        build.evidence(time=None, earliest=build.ago(40)),
    )
    gaps = [entry.gap for entry in build_timeline(build.incident(evidence=evidence))]
    assert gaps == [None, timedelta(minutes=5), None, None]
