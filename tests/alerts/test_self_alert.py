"""A sweep that cannot use its state must still be heard."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sweeper.alerts.self_alert import alert_of_hang, spare_state_path, with_self_alert
from sweeper.core.errors import StateError, UsageError
from sweeper.model.engine import SqlError
from sweeper.store.faults import LockedError, explained
from sweeper.store.lock import BusyError
from sweeper.store.outbox import Outbox
from sweeper.store.state import edit_state, open_state
from tests.alerts.loopback import DROP
from tests.alerts.services import SERVICES, Alertmanager, GitHub, PagerDuty
from tests.command import SAMPLE, SAMPLE_NOW, sweeper

FULL = StateError("/srv/state: has no room left (No space left on device); free some space")


@pytest.fixture(autouse=True)
def note(rig):
    path = spare_state_path(rig.folder / "state")
    yield path
    path.unlink() if path.is_symlink() else shutil.rmtree(path, ignore_errors=True)


def fails(rig, error=FULL, attended=False, **later):
    def work():
        raise error

    rig.clock.skip(**later)
    with pytest.raises(type(error)) as raised:
        with_self_alert(work, rig.config, attended=attended, around=rig.around)
    assert raised.value is error


def works(rig, result="the result", **later):
    rig.clock.skip(**later)
    assert with_self_alert(lambda: result, rig.config, attended=False, around=rig.around) == result


def test_it_is_told_once_then_reminded_of_then_resolved(rig, hook, note):
    fails(rig)
    for _ in range(3):
        fails(rig, hours=1)
    assert hook.types() == ["opened"]
    fails(rig, hours=1)
    works(rig, hours=1)
    works(rig, hours=1)
    assert hook.types() == ["opened", "reminder", "resolved"]
    first = hook.bodies[0]["data"]
    assert first["title"] == "Critical: blind_source on pi4"
    assert "has no room left" in first["text"] and first["text"].endswith("Next: sweeper doctor")
    assert len({body["data"]["incidents"][0]["id"] for body in hook.bodies}) == 1
    assert not note.exists()


def test_sweeps_that_fail_and_work_by_turns_are_one_incident(rig, hook):
    for _ in range(8):
        fails(rig, minutes=1)
        works(rig, minutes=1)
    works(rig, None, minutes=30)  # a pass of a watch that had no need to sweep proves nothing
    assert hook.types() == ["opened"]
    works(rig)
    fails(rig, minutes=1)
    assert hook.types() == ["opened", "resolved", "opened"]
    assert len({body["data"]["incidents"][0]["id"] for body in hook.bodies}) == 2


@pytest.mark.parametrize("shape", SERVICES)
def test_every_service_takes_it_and_its_end_after_an_outage(rig, shape):
    service = rig.add(shape)
    service.outage = 503, "busy"
    fails(rig)
    service.outage = None
    works(rig, hours=1)
    assert b"has no room left" in service.taken[shape is GitHub].body
    assert b"sweeper show" not in b"".join(request.body for request in service.taken)
    if shape is PagerDuty:
        assert list(service.alerts.values()) == ["resolve"]
    elif shape is GitHub:
        assert [issue["state"] for issue in service.issues.values()] == ["closed"]
    else:
        assert len(service.taken) == 2 and b"Sweeps work again" in service.taken[1].body


def test_alertmanager_is_kept_told(rig):
    service = rig.add(Alertmanager)
    fails(rig)
    fails(rig, hours=1)
    assert [alert["labels"]["alertname"] for (alert,) in service.bodies] == ["blind_source"] * 2


def test_a_retry_waits_as_asked_keeps_its_id_and_holds_up_no_other_channel(rig, hook):
    other = rig.add()
    hook.script = [(429, "slow down", {"retry-after": "900"})]
    fails(rig)
    fails(rig, minutes=10)
    assert (len(hook.requests), len(other.taken)) == (1, 1)
    fails(rig, minutes=5)
    assert hook.types() == ["opened"] and len({request.headers["webhook-id"] for request in hook.requests}) == 1


def test_an_issue_that_was_filed_without_an_answer_is_not_filed_again(rig):
    service = rig.add(GitHub)
    service.script = [DROP]
    fails(rig)
    fails(rig, hours=1)
    assert len(service.issues) == 1


@pytest.mark.parametrize("days", [45, -45])
def test_it_is_kept_until_the_channel_takes_it_whatever_the_clock_says(rig, hook, note, days):
    hook.outage = 404, "gone"
    fails(rig)
    works(rig, hours=1)
    works(rig, days=days)
    hook.outage = None
    works(rig, days=-days, hours=1)
    assert hook.types() == ["opened", "resolved"] and not note.exists()


def test_a_second_hang_in_a_row_is_told(rig, hook):
    for told in ([], ["opened"]):
        alert_of_hang(rig.config, rig.around)
        assert hook.types() == told
        rig.clock.skip(hours=1)
    assert "time_limit of 30 min" in hook.bodies[0]["data"]["text"]


@pytest.mark.parametrize(
    ("error", "attended"), [(FULL, True), (BusyError("another sweep has it"), False), (UsageError("a typo"), False)]
)
def test_nobody_is_told_of_what_a_person_sees_or_another_sweep_covers(rig, hook, note, error, attended):
    fails(rig, error, attended)
    assert not hook.requests and not note.exists()


def test_routing_holds(rig):
    service = rig.add(except_rules=["blind_source"])
    fails(rig)
    works(rig, hours=1)
    assert not service.requests


@pytest.mark.parametrize("kind", [KeyError, SqlError])
def test_a_crash_is_told_without_its_text(rig, hook, kind):
    for _ in range(2):
        fails(rig, kind("the fleet's own words"), hours=1)
    assert kind.__name__.encode() in hook.taken[0].body and b"own words" not in hook.taken[0].body


@pytest.mark.parametrize("trouble", ["shared", "link", "held"])
def test_nothing_is_sent_that_cannot_be_noted_in_private(rig, hook, note, tmp_path, trouble):
    if trouble == "shared":
        note.mkdir()
        note.chmod(0o777)
    if trouble == "link":
        (tmp_path / "elsewhere").mkdir(mode=0o700)
        note.symlink_to(tmp_path / "elsewhere")
    with open_state(note if trouble == "held" else tmp_path / "another"):
        fails(rig)
    assert not hook.requests and (trouble == "held" or not any(note.iterdir()))


@pytest.mark.parametrize("command", [["sweep", "--quiet"], ["watch"]])
def test_real_runs_on_a_damaged_ledger_tell_it_once(rig, command):
    service = rig.add(key_env=None)
    service.serve = lambda _: (200, "OK")
    rig.extra = f'[[source]]\npath = "{SAMPLE / "claude"}"'
    (state := rig.folder / "damaged").mkdir()
    (state / "ledger.db").write_bytes(b"not a database" * 100)
    options = ["--config", rig.config_file, "--state", state]
    keyboard, terminal = os.openpty()
    try:
        assert sweeper("sweep", *options, "--now", SAMPLE_NOW).status == 3
        for stdin, told in ((terminal, 0), (subprocess.DEVNULL, 1), (subprocess.DEVNULL, 1)):
            words = [sys.executable, "-m", "sweeper", *command, *options]
            run = subprocess.run(words, stdin=stdin, capture_output=True, text=True)
            assert run.returncode == 3 and "is damaged" in run.stderr and len(service.requests) == told
    finally:
        os.close(keyboard)
        os.close(terminal)
        shutil.rmtree(spare_state_path(state), ignore_errors=True)
    assert [body["type"] for body in service.bodies] == ["incident.opened"]
    assert "is damaged" in service.bodies[0]["data"]["text"]


def test_a_damaged_row_is_not_quoted(rig, hook):
    with pytest.raises(StateError, match="own words") as raised, explained(rig.state.folder):
        rig.state.ledger.execute("SELECT CAST(? AS TEXT)", [b"the fleet's own words \xff"]).fetchall()
    fails(rig, raised.value)
    assert b"is damaged" in hook.taken[0].body and b"own words" not in hook.taken[0].body


def test_a_kill_while_one_channel_hangs_would_repeat_nothing(rig, hook, note):
    slow = rig.add(GitHub)
    slow.gate.clear()
    with ThreadPoolExecutor(1) as pool:
        failing, deadline = pool.submit(fails, rig), time.monotonic() + 10
        assert slow.arrived.acquire(timeout=30)
        with edit_state(note) as state:
            while Outbox(state, "webhook").next_message() or not hook.taken:
                assert time.monotonic() < deadline
                time.sleep(0.01)
            unanswered = Outbox(state, "github").next_message()
        slow.gate.set()
        failing.result()
    assert unanswered.message.repeat


@pytest.mark.parametrize("error", [LockedError("ledger.db: stayed locked"), KeyError("a race")])
def test_a_lock_or_a_crash_is_told_only_if_it_lasts(rig, hook, note, error):
    for _ in range(3):
        fails(rig, error, hours=1)
        fails(rig, error, minutes=4)
        works(rig, minutes=1)
    assert not hook.requests and not note.exists()
    fails(rig, error)
    fails(rig, error, minutes=5)
    works(rig, minutes=9)
    fails(rig, error)
    works(rig, minutes=9)
    assert hook.types() == ["opened"]


def test_a_channel_that_comes_back_is_not_flooded_with_what_is_over(rig, hook):
    hook.outage = 503, "busy"
    for _ in range(5):
        fails(rig, hours=1)
        works(rig, hours=1)
    hook.outage = None
    fails(rig, hours=1)
    assert hook.types() == ["opened", "digest"]


def test_a_fault_in_the_telling_changes_no_sweeps_outcome(rig, hook, monkeypatch):
    def no_threads(*_):
        raise RuntimeError("can't start new thread")

    with monkeypatch.context() as patch:
        patch.setattr("sweeper.alerts.self_alert.deliver_now", no_threads)
        fails(rig)
        works(rig, hours=1)
    works(rig, hours=1)
    assert hook.types() == ["opened", "resolved"]
