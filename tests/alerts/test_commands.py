"""Each command runs while the sweep lock is held, as it is under `sweeper watch`."""

import json
from datetime import UTC, datetime

import pytest

from sweeper.core.incidents import Tracked
from sweeper.store.records import load_incidents, save_incidents
from sweeper.store.state import open_state
from tests.alerts.cases import MARKUP, closed, incident, saying, suspected
from tests.alerts.loopback import Service
from tests.command import sweeper

INCIDENTS = (suspected(id="aab222", agent="finch", rule="lost_wake"), incident(), closed(incident("ccc333")))


@pytest.fixture
def run(rig):
    rig.clock.now = datetime.now(UTC)
    save_incidents(rig.state, [Tracked(one.id, one) for one in INCIDENTS])
    with open_state(rig.state.folder):
        yield lambda *arguments: sweeper(*arguments, "--config", rig.config_file)


def listed(run, *flags):
    return json.loads(run("incidents", "--json", *flags).out)["incidents"]


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ((), ["aaa111", "aab222"]),
        (("--all",), ["aaa111", "aab222", "ccc333"]),
        (("--severity", "critical"), ["aaa111"]),
        (("--rule", "lost_*"), ["aab222"]),
        (("--agent", "nobody"), []),
    ],
)
def test_incidents_lists_the_gravest_first(run, flags, ids):
    assert [one["id"] for one in listed(run, *flags)] == ids


def test_fleet_text_cannot_drive_the_terminal(rig, run):
    save_incidents(rig.state, [Tracked("k", saying(MARKUP))])
    for shown in (run("incidents"), run("ack", "aaa")):
        assert "@everyone" in shown.out
        assert "\x1b" not in shown.out


def test_ack_shows_in_the_list_until_it_is_taken_back(run):
    done = run("ack", "AAA", "--by", "ada", "--note", "on it")
    assert (done.status, done.out) == (0, "Acknowledged: aaa111 stalled_assignment on wren\n")
    assert "Acknowledged by ada" in run("incidents").prose
    assert [bool(one["acknowledged"]) for one in listed(run)] == [True, False]
    run("ack", "--all")
    run("ack", "aaa", "--undo")
    assert [bool(one["acknowledged"]) for one in listed(run)] == [False, True]


def test_resolve_closes_it_and_tells_the_channel_at_once(rig, run):
    service = rig.add(Service)
    rig.sweep(incident())
    assert run("resolve", "aaa111", "--by", "ada", "--reason", "token=abcdefgh12345678").status == 0
    assert service.bodies[-1]["data"]["incidents"][0]["resolution"] == "Resolved by ada: token=[masked]"
    assert [one["id"] for one in listed(run)] == ["aab222"]
    assert "Already resolved" in run("resolve", "aaa111").out
    assert len(service.bodies) == 2


def test_resolve_holds_though_the_channel_is_down(rig, run):
    service = rig.add(Service)
    rig.sweep(incident())
    service.outage = (410, "")
    done = run("resolve", "aaa111")
    assert (done.status, rig.status.waiting) == (0, 1)
    assert done.err.startswith("warning: alert webhook: it answered HTTP 410")


def test_a_silence_is_listed_and_can_be_ended(run):
    assert "covers 1 open incident" in run("silence", "--agent", "wren", "--for", "1h30m", "--reason", "moving").out
    [silence] = json.loads(run("silence", "--list", "--json").out)["silences"]
    assert [one["silenced"] for one in listed(run)] == [silence, None]
    assert "agent wren, until" in run("silence", "--list").prose
    run("silence", "--end", silence["id"])
    assert run("silence", "--list").out == "No silence is in force.\n"


def test_a_silence_can_come_before_the_first_sweep(tmp_path):
    assert sweeper("silence", "--all", "--for", "1h", "--reason", "set-up", "--state", tmp_path / "new").status == 0
    assert "everything" in sweeper("silence", "--list", "--state", tmp_path / "new").out


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("ack", "either incident ids or --all"),
        ("ack aaa --all", "either incident ids or --all"),
        ("resolve aaa111 fff", "holds no incident 'fff'"),
        ("resolve a", "holds no incident 'a'"),
        ("silence --for 1h --reason x", "say what to silence"),
        ("silence --all --for 1h", "needs a duration and a reason"),
        ("silence --all --for soon --reason x", "'soon' is not a duration"),
        ("silence --all --for 0s --reason x", "no length"),
        ("silence --rule lost_wakes --for 1h --reason x", "did you mean 'lost_wake'"),
        ("silence --end 123", "no silence '123'"),
        ("alert test", "has no [[alert]]"),
    ],
)
def test_bad_usage_names_the_cause_and_changes_nothing(rig, run, command, cause):
    before = load_incidents(rig.state)
    done = run(*command.split())
    assert (done.status, done.out, load_incidents(rig.state)) == (2, "", before)
    assert cause in done.err


def test_an_id_that_could_be_two_is_refused(rig, run):
    save_incidents(rig.state, [Tracked("k", incident("aaa999"))])
    assert "begins the ids of 2 incidents; give one of" in run("ack", "aaa").err


def test_alert_test_reports_each_channel(rig, run):
    good, bad = rig.add(Service), rig.add(Service)
    bad.outage = (404, "no such hook")
    done = run("alert", "test")
    assert done.status == 3
    assert done.out.splitlines() == [
        "sent    webhook (webhook at 127.0.0.1)",
        "FAILED  webhook-2: it answered HTTP 404 (no such hook)",
    ]
    assert run("alert", "test", "webhook").status == 0
    assert (len(good.requests), len(bad.requests)) == (2, 1)
    assert "did you mean 'webhook'" in run("alert", "test", "webhok").err


def test_status_shows_a_dead_channel_and_flush_revives_it(rig, run):
    service = rig.add(Service)
    service.script = [(410, "")]
    rig.sweep(incident())
    done = run("alert", "status", "--json")
    [channel] = json.loads(done.out)["channels"]
    assert (done.status, channel["condition"], channel["waiting"], len(service.requests)) == (3, "dead", 1, 1)
    assert (run("alert", "flush").status, len(service.taken)) == (0, 1)
