import re
import shutil
import subprocess
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from sweeper.alerts.checks import check_alerts
from sweeper.alerts.delivery_worker import DeliveryWorker
from sweeper.alerts.ping import note_sweep, ping, ping_error
from sweeper.alerts.sweep_end import after_sweep
from sweeper.alerts.textfile import METRICS
from sweeper.core.result import SourceReport, SweepResult
from tests.alerts.cases import MARKUP, incident
from tests.alerts.loopback import START, Service

DOCS = Path(__file__).parents[2] / "docs"
SOURCE = SourceReport("fleet", "pinkybot", "/fleet", last_event_at=START - timedelta(seconds=90))
RESULT = SweepResult(START, True, False, "/state", 3, (SOURCE,), (incident(),))
needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="no promtool; on Debian it is in prometheus")


@pytest.fixture
def monitor(rig):
    service = rig.serve(Service)
    rig.extra = f'[monitoring]\nping_url = "{service.url}?create=1"\ntextfile = "sweeper.prom"'
    return service


def end(rig, result=RESULT, deliver=True):
    return after_sweep(rig.config, rig.state, result, rig.clock, rig.environment, deliver=deliver)


def test_a_sweep_that_finds_incidents_has_still_completed(rig, monitor):
    assert end(rig).errors == ()
    [ping] = monitor.requests
    assert (ping.path, ping.query) == (monitor.path, {"create": "1"})
    assert ping.body == b"The sweep completed: 1 source, 1 open incident."


def test_a_dead_channel_makes_the_sweep_incomplete_and_fails_the_ping(rig, monitor, hook):
    hook.outage = (410, "")
    assert end(rig).errors[0].startswith("alert webhook: it answered HTTP 410; its alerts are kept")
    assert [ping.path for ping in monitor.requests] == [f"{monitor.path}/fail"]
    assert 'sweeper_channel_up{host="pi4",channel="webhook"} 0' in (rig.folder / "sweeper.prom").read_text()


def test_a_sweep_of_a_copy_alerts_nobody_and_is_no_sign_of_life(rig, monitor, hook):
    end(rig, replace(RESULT, live=False))
    assert (monitor.requests, hook.requests, rig.status.waiting) == ([], [], 0)
    assert not (rig.folder / "sweeper.prom").exists()


def test_a_failed_ping_is_an_error_until_one_gets_through(rig, monitor):
    monitor.script = [(404, "not found: s3cretpath")]
    assert end(rig).errors == ("ping: it answered HTTP 404 (not found: [masked]); check ping_url",)
    assert end(rig).errors == ()


@pytest.mark.parametrize("body", ["OK (not found)", '<form><input type="password"></form>'])
def test_a_200_that_recorded_no_ping_is_an_error(rig, monitor, body):
    monitor.script = [(200, body)]
    assert end(rig).errors[0].startswith("ping: it answered HTTP 200")


def test_a_ping_outlasts_a_blip(rig, monitor):
    monitor.script = [(502, "")] * 2
    note_sweep(rig.state, RESULT, rig.clock())
    ping(rig.state, rig.config.monitoring, rig.around)
    assert (len(monitor.taken), rig.clock.slept, ping_error(rig.state)) == (1, [1, 3], "")


def test_watch_pings_once_a_minute_or_on_a_change_and_never_without_a_sweep(rig, monitor):
    worker = DeliveryWorker(rig.clock, rig.environment)

    def pings_after(seconds, result=None):
        rig.clock.skip(seconds=seconds)
        if result:
            end(rig, result, deliver=False)
        worker.poke(rig.config, swept=bool(result))
        worker.close(30)
        return len(monitor.requests)

    broken = replace(RESULT, errors=("a rule is broken",))
    steps = [(0, RESULT), (30, RESULT), (31, None), (1, broken), (600, None)]
    assert [pings_after(*step) for step in steps] == [1, 1, 2, 3, 3]


def test_the_textfile_holds_each_measure(rig, monitor, hook):
    rig.queue(incident())
    rig.clock.skip(seconds=30)
    end(rig, deliver=False)
    path = rig.folder / "sweeper.prom"
    assert {
        f'sweeper_last_sweep_timestamp_seconds{{host="pi4"}} {START.timestamp() + 30:.0f}',
        'sweeper_last_sweep_complete{host="pi4"} 1',
        'sweeper_open_incidents{host="pi4",severity="critical"} 1',
        'sweeper_open_incidents{host="pi4",severity="warning"} 0',
        'sweeper_source_lag_seconds{host="pi4",source="fleet",kind="pinkybot"} 120',
        'sweeper_outbox_depth{host="pi4",channel="webhook"} 1',
        'sweeper_outbox_oldest_age_seconds{host="pi4",channel="webhook"} 30',
    } <= set(path.read_text().splitlines())
    assert path.stat().st_mode & 0o777 == 0o644


def test_a_textfile_that_cannot_be_written_is_an_error(rig):
    rig.extra = '[monitoring]\ntextfile = "missing/sweeper.prom"'
    assert "sweeper.prom: cannot be written" in end(rig).errors[0]
    assert "is not a folder that sweeper may write to" in check_alerts(rig.config, {})[0].problem


def test_the_checks_send_nothing_and_see_what_cron_would_lack(rig, monitor, hook):
    assert [check.problem for check in check_alerts(rig.config, rig.environment)] == [None] * 3
    assert [check.name for check in check_alerts(rig.config, {}) if check.problem] == ["alert webhook"]
    assert monitor.requests == hook.requests == []


def test_every_metric_is_documented_and_the_example_rules_use_no_other():
    assert all(f"`{name}`" in (DOCS / "reference/monitoring.md").read_text() for name in METRICS)
    assert set(re.findall(r"\bsweeper_\w+", (DOCS / "prometheus-rules.yml").read_text())) <= set(METRICS)


def promtool(*arguments, text=None):
    done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@needs_promtool
def test_promtool_takes_the_textfile_whatever_a_source_is_called(rig, monitor, hook):
    end(rig, replace(RESULT, sources=(replace(SOURCE, name=MARKUP),)))
    promtool("check", "metrics", text=(rig.folder / "sweeper.prom").read_text())


@needs_promtool
def test_the_example_rules_fire_and_stay_quiet_when_they_should():
    promtool("test", "rules", Path(__file__).with_name("prometheus-rules.test.yml"))
