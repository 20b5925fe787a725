import subprocess
import sys
from datetime import timedelta
from email.utils import format_datetime

import pytest

from sweeper.alerts.delivery_worker import DeliveryWorker
from sweeper.alerts.trial import revive, try_channels
from sweeper.store.outbox import Condition
from tests.alerts.cases import closed, incident, many
from tests.alerts.loopback import require
from tests.alerts.services import Slack


@pytest.fixture
def watch(rig):
    """Stands for one tick of `sweeper watch`, and waits for what it starts."""
    worker = DeliveryWorker(rig.clock, rig.environment, rig.clock.sleep)

    def tick(swept=False, **later):
        rig.clock.skip(**later)
        worker.poke(rig.config, swept)
        worker.close(30)
        assert worker.problems() == []

    return tick


def test_watch_backs_off_up_to_half_an_hour(rig, hook, watch):
    hook.outage = (500, "")
    rig.queue(incident())
    watch(swept=True)
    pauses = []
    for _ in range(7):
        tries, due = len(hook.requests), rig.status.retry_at
        pauses.append((due - rig.clock()).total_seconds())
        watch(swept=True)
        assert len(hook.requests) == tries
        watch(seconds=pauses[-1])
    assert pauses == [30, 60, 120, 300, 600, 1800, 1800]


def test_a_sweep_tries_again_at_once_after_a_short_pause_but_not_after_a_long_one(rig, hook):
    hook.outage = (500, "")
    for _ in range(12):
        rig.sweep(incident())
    assert len(hook.requests) == 8


@pytest.mark.parametrize(("header", "seconds"), [("date", 600), ("9" * 30, 86400), ("soon", None), ("nan", None)])
def test_retry_after_in_each_form(rig, hook, header, seconds):
    value = format_datetime(rig.clock().replace(minute=10), usegmt=True) if header == "date" else header
    hook.script = [(503, "", {"retry-after": value})]
    rig.sweep(incident())
    due = rig.status.retry_at
    assert (due and (due - rig.clock()).total_seconds()) == seconds


def test_a_service_that_always_asks_for_no_wait_is_not_hammered(rig, hook):
    hook.outage = (429, "", {"retry-after": 0})
    rig.sweep(incident())
    assert rig.clock.slept == [1, 3, 10, 30]


def test_a_clock_set_back_does_not_stop_alerts(rig, hook):
    hook.script = [(429, "", {"retry-after": 600})]
    rig.sweep(incident())
    rig.sweep(incident(), days=-400)
    assert hook.types() == ["opened"]


def test_a_backlog_leaves_in_order_and_as_a_digest(rig, hook):
    hook.outage = (502, "")
    rig.sweep(incident())
    for number in range(1, 5):
        rig.sweep(closed(incident()), *many(number), hours=1)
    hook.outage = None
    rig.sweep(hours=1)
    assert hook.types() == ["opened", "digest"]
    assert hook.bodies[1]["data"]["title"] == "Digest: 5 incidents on pi4 (4 critical, 1 closed)"


def test_a_refused_message_is_set_aside_and_blocks_no_other(rig, hook):
    rig.sweep()
    hook.script = [(422, "no")] * 3
    rig.sweep(*many(2))
    assert (len(hook.taken), rig.status.refused, rig.status.waiting) == (1, 1, 0)
    assert "refused and set aside" in rig.status.problem
    revive(rig.state, ["webhook"], rejected_too=True)
    rig.sweep()
    assert (len(hook.taken), rig.status.problem) == (2, None)


def test_a_channel_that_has_taken_nothing_since_a_refusal_does_not_pass_for_well(rig, hook):
    hook.outage = (400, "no")
    rig.sweep(incident())
    rig.clock.skip(hours=3)
    assert "refused" in rig.status.problem
    hook.outage = None
    rig.sweep(closed(incident()))
    assert rig.status.problem is None


def test_a_refused_alert_is_not_sent_after_its_incident_has_closed(rig, hook):
    hook.script = [(400, "no")] * 3
    rig.sweep(incident())
    rig.sweep(closed(incident()))
    revive(rig.state, ["webhook"], rejected_too=True)
    rig.sweep()
    assert (hook.types(), rig.status.refused) == (["resolved"], 0)


def test_a_proxy_is_not_used_for_loopback(rig, hook, monkeypatch):
    proxy = rig.serve()
    monkeypatch.setenv("HTTP_PROXY", proxy.root)
    rig.sweep(incident())
    assert (hook.types(), proxy.requests) == (["opened"], [])


@pytest.mark.parametrize(("status", "probed"), [(404, True), (410, False)])
def test_a_lasting_404_is_probed_by_the_next_sweep_and_a_gone_endpoint_is_left_alone(rig, hook, status, probed):
    hook.script = [(status, "")] * 2
    rig.sweep(incident())
    assert (rig.status.condition, len(hook.requests)) == (Condition.DEAD, 2 if probed else 1)
    rig.sweep(hours=1)
    assert bool(hook.taken) is probed


def test_a_dead_endpoint_is_probed_ever_more_rarely_however_long_it_was_busy_before(rig, hook, watch):
    hook.script, hook.outage = [(502, "")] * 2, (404, "")
    rig.queue(incident())
    watch(swept=True)
    minutes = []
    for _ in range(5):
        minutes.append((rig.status.retry_at - rig.clock()).total_seconds() / 60)
        watch(minutes=minutes[-1])
    assert minutes == [1, 5, 15, 30, 30]


def test_a_dead_channel_is_tried_again_once_its_settings_change(rig, hook):
    hook.outage = (410, "")
    rig.sweep(incident())
    new = rig.serve()
    rig.tables[0]["url"] = new.url
    rig.sweep(incident())
    assert len(new.taken) == 1


def test_a_dead_channel_that_takes_a_test_is_alive(rig, hook):
    hook.script = [(410, "")]
    rig.sweep(incident())
    try_channels(rig.config, (), rig.around)
    rig.sweep(incident())
    assert hook.types() == ["test", "opened"]


def test_an_unset_secret_is_a_problem_before_any_alert_and_loses_none(rig, hook):
    key = rig.environment.pop("KEY_0")
    assert "use key_file, which cron needs" in rig.status.problem
    rig.sweep(incident())
    rig.environment["KEY_0"] = key
    rig.sweep(incident())
    assert hook.types() == ["opened"]


def test_no_answer_in_time_is_busy(rig, hook):
    rig.tables[0]["timeout"] = "50ms"
    hook.gate.clear()
    rig.sweep(incident())
    assert (rig.status.condition, rig.status.waiting) == (Condition.BUSY, 1)
    assert "gave no answer within 0.05 s" in rig.status.problem


def test_a_channel_that_hangs_delays_no_other_and_no_later_alert(rig, hook):
    other = rig.add()
    hook.gate.clear()
    worker = DeliveryWorker(rig.clock, rig.environment, rig.clock.sleep)
    for number in (1, 2):
        rig.queue(*many(number))
        worker.poke(rig.config, swept=True)
        while not other.arrived.acquire(timeout=0.05):
            worker.poke(rig.config)
        assert hook.taken == []
    hook.gate.set()
    worker.close(30)
    assert len(hook.taken) == len(other.taken) == 2


def test_under_watch_a_trickle_that_becomes_a_flood_is_gathered(rig, hook, watch):
    for number in range(1, 26):
        rig.queue(*many(number))
        watch(swept=True, seconds=1)
    assert hook.types() == ["opened"] * 10
    watch(seconds=60)
    assert (hook.types()[10:], hook.bodies[-1]["data"]["incident_count"]) == (["digest"], 15)


def test_a_kill_in_the_middle_of_a_send_loses_nothing(rig, hook):
    rig.queue(incident())
    hook.gate.clear()
    command = [sys.executable, "-m", "sweeper", "alert", "flush", "--config", rig.config_file]
    with subprocess.Popen(command, env=rig.environment) as process:
        assert hook.arrived.acquire(timeout=60)
        process.kill()
    hook.gate.set()
    rig.sweep(incident())
    first, second = hook.requests
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert rig.status.waiting == 0


@pytest.mark.parametrize("status", [503, 404, 400])
def test_a_blip_of_two_seconds_is_waited_out_by_the_sweep(rig, hook, status):
    over, serve = rig.clock() + timedelta(seconds=2), hook.serve
    hook.serve = lambda request: require(rig.clock() >= over, status, "") or serve(request)
    rig.sweep(incident())
    assert (hook.types(), rig.status.problem) == (["opened"], None)


def test_each_hourly_sweep_makes_its_own_quick_retries_and_no_more(rig, hook):
    hook.outage = (502, "")
    for _ in range(3):
        rig.sweep(incident(), hours=1)
    assert rig.clock.slept == [1, 3, 10] * 3


def test_a_refused_webhook_is_tried_again_by_later_sweeps(rig, hook):
    hook.script = [(400, "no")] * 4
    for _ in range(3):
        rig.sweep(incident(), hours=1)
    assert (hook.types(), len(hook.requests), rig.status.problem) == (["opened"], 5, None)


def test_what_another_service_refused_is_not(rig):
    slack = rig.add(Slack)
    slack.script = [(400, "invalid_payload")]
    for _ in range(2):
        rig.sweep(incident(), hours=1)
    assert (len(slack.requests), rig.status.refused) == (1, 1)
