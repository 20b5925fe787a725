import io
import time
from datetime import UTC, datetime, timedelta

from rich.console import Console

from sweeper.demo import run_demo


def run(folder, **options):
    console = Console(file=io.StringIO(), width=80)
    return run_demo(folder, console, **options), console.file.getvalue()


def test_recovers_the_lost_work_and_says_where_the_reports_are(tmp_path):
    start, origin = datetime(2026, 8, 9, 23, 59, 59, tzinfo=UTC), time.monotonic()  # so that it runs over midnight
    went_well, output = run(tmp_path, clock=lambda: start + timedelta(seconds=time.monotonic() - origin))
    assert went_well, output
    assert "to quill" in output and "to ferris" in output and "to bastian ─" not in output
    reports = list(tmp_path.rglob("*.html"))
    assert len(reports) >= 5 and all(str(report) in output for report in reports)


def test_owns_up_and_stops_when_the_sweep_does_not_find_what_it_told_of(tmp_path, monkeypatch):
    monkeypatch.setattr("sweeper.demo.simulation.agmsg.Bridge.skip_lock", lambda *_, **__: None)
    went_well, output = run(tmp_path)
    assert not went_well
    assert "FAILED  All seven were found" in output and "to quill" not in output
