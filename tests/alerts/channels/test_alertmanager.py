"""Against the real Alertmanager, on a free loopback port with clustering off."""

import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from sweeper.alerts import triage
from sweeper.alerts.trial import try_channels
from sweeper.core.incidents import Tracked
from sweeper.store.records import save_incidents
from tests.alerts.cases import MARKUP, closed, incident, saying, suspected
from tests.alerts.services import Alertmanager


@pytest.fixture
def firing(rig, tmp_path):
    program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    if not program:
        pytest.skip("Alertmanager is not installed; on Debian it is prometheus-alertmanager")
    (tmp_path / "am.yml").write_text("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
    flags = [f"--config.file={tmp_path}/am.yml", f"--storage.path={tmp_path}/am", "--cluster.listen-address="]
    command = [program, *flags, "--web.listen-address=127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={}) as server:
        try:
            found = (re.search(r"Listening on.*(127\.0\.0\.1:[1-9]\d*)", line) for line in server.stderr)
            url = f"http://{next(filter(None, found))[1]}"
            rig.tables.append({"kind": "alertmanager", "url": url})
            rig.clock.now = datetime.now(UTC) - timedelta(minutes=10)
            yield lambda: httpx.get(f"{url}/api/v2/alerts", trust_env=False).json()
        finally:
            server.terminate()


def catch_up(rig):
    rig.clock.now = datetime.now(UTC)


def test_an_incident_is_one_firing_alert_until_it_resolves(rig, firing):
    since = {"since": rig.clock() - timedelta(hours=1)}
    catch_up(rig)
    rig.sweep(suspected(**since))
    assert [alert["labels"] for alert in firing()] == [
        {
            "alertname": "stalled_assignment",
            "job": "sweeper",
            "host": "pi4",
            "incident": "aaa111",
            "severity": "warning",
            "agent": "wren",
            "system": "pinkybot",
        }
    ]
    catch_up(rig)
    rig.sweep(incident(**since))
    assert [alert["labels"]["severity"] for alert in firing()] == ["critical"]
    catch_up(rig)
    rig.sweep(closed(incident(**since)))
    assert firing() == []


def test_it_is_kept_firing_by_each_sweep_even_once_acknowledged(rig, firing):
    rig.sweep(incident())
    triage.acknowledge(rig.state, [incident()], "ada", "", rig.clock())
    catch_up(rig)
    rig.sweep(incident())
    [alert] = firing()
    assert datetime.fromisoformat(alert["endsAt"]) - rig.clock() > timedelta(hours=3, minutes=59)


def test_it_takes_awkward_text_a_start_in_the_future_and_a_test(rig, firing):
    catch_up(rig)
    rig.sweep(saying(MARKUP * 50), incident("bbb222", since=rig.clock() + timedelta(days=1)))
    assert [check.problem for check in try_channels(rig.config, (), rig.around)] == [None]
    assert len(firing()) == 3


def test_extra_labels_are_added_and_replace_none_of_sweepers(rig):
    service = rig.serve(Alertmanager)
    rig.extra = f'[[alert]]\nkind = "alertmanager"\nurl = "{service.url}"\nextra_labels = {{team = "ai", job = "x"}}'
    rig.sweep(incident())
    labels = service.bodies[0][0]["labels"]
    assert (labels["team"], labels["job"]) == ("ai", "sweeper")


@pytest.mark.parametrize("days", [45, -45])
def test_it_fires_and_ends_by_the_servers_clock_if_sweepers_is_wrong(rig, firing, days):
    rig.sweep(incident(since=rig.clock() + timedelta(days=days)), days=days)
    [alert] = firing()
    assert timedelta(hours=3) < datetime.fromisoformat(alert["endsAt"]) - datetime.now(UTC) <= timedelta(hours=4)
    rig.sweep(closed(incident()))
    assert firing() == []


@pytest.mark.parametrize(("minutes", "endings"), [(1, 6), (60, 2)])
def test_an_ending_is_repeated_for_five_minutes_or_by_the_next_sweep(rig, minutes, endings):
    service = rig.add(Alertmanager)
    rig.sweep(incident())
    save_incidents(rig.state, [Tracked("k", closed(incident()))])
    for _ in range(9):
        rig.sweep(minutes=minutes)
    assert sum("It was taken up" in alert["annotations"]["description"] for (alert,) in service.bodies) == endings
