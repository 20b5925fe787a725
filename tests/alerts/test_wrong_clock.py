"""One sweep runs under a clock that is 45 days wrong, and the next under the right one."""

from contextlib import contextmanager
from datetime import timedelta

import pytest

from sweeper.alerts import triage
from sweeper.alerts.trial import revive
from sweeper.core.result import SweepResult
from sweeper.store.silences import Silence
from sweeper.store.sweeps import save_sweep
from tests.alerts.cases import incident
from tests.alerts.services import Slack


@pytest.fixture(params=[45, -45], ids=["ahead", "behind"])
def wrong_clock(rig, request):
    @contextmanager
    def wrong():
        rig.clock.skip(days=request.param)
        yield
        rig.clock.skip(days=-request.param, minutes=10)

    return wrong


@pytest.mark.parametrize("answer", [(503, ""), (404, ""), (429, "", {"retry-after": 3600})])
def test_what_waits_is_sent_by_the_next_sweep(rig, hook, wrong_clock, answer):
    hook.outage = answer
    rig.sweep(incident())
    with wrong_clock():
        rig.sweep(incident(), incident("bbb222"))
    hook.outage = None
    rig.sweep()
    assert (hook.types(), rig.status.problem) == (["opened", "opened"], None)


def test_what_was_refused_is_kept_and_is_a_problem_no_longer_than_usual(rig, wrong_clock):
    slack = rig.add(Slack)
    slack.script = [(400, "no")] * 2
    rig.sweep(incident())
    with wrong_clock():
        rig.sweep(incident("bbb222"))
    rig.sweep()
    rig.sweep(incident("ccc333"), hours=2)
    assert (rig.status.refused, rig.status.problem) == (2, None)
    revive(rig.state, ["slack"], rejected_too=True)
    rig.sweep()
    assert len(slack.taken) == 3


def test_reminders_go_on_and_an_acknowledgement_holds(rig, hook, wrong_clock):
    both = incident(), incident("bbb222")
    rig.sweep()
    rig.sweep(*both)
    triage.acknowledge(rig.state, [both[1]], "ada", "", rig.clock())
    with wrong_clock():
        rig.sweep(*both)
    rig.sweep(*both)
    before = len(hook.taken)
    rig.sweep(*both, hours=4)
    assert hook.types()[before:] == ["reminder"]
    assert {body["data"]["incidents"][0]["id"] for body in hook.bodies[2:]} == {"aaa111"}


def test_a_page_that_waits_for_mending_is_not_put_off(rig, hook, wrong_clock):
    with wrong_clock():
        rig.sweep(incident(), acting=True)
    rig.sweep(incident(), acting=True, hours=1)
    assert hook.types() == ["opened"]


def test_a_silence_holds_and_ends_on_time_and_one_that_is_over_stays_so(rig, hook, wrong_clock):
    def sweep(*incidents, **later):
        rig.sweep(*incidents, **later)
        save_sweep(rig.state, SweepResult(rig.clock(), True, False, "", 0, (), ()), rig.clock(), rig.clock())

    now, hour = rig.clock(), timedelta(hours=1)
    triage.silence(rig.state, Silence("", "ada", now - 9 * hour, now - 8 * hour, "over"))
    triage.silence(rig.state, Silence("", "ada", now, now + 2 * hour, "moving", agents=("wren",)))
    sweep(incident())
    with wrong_clock():
        sweep(incident(), incident("bbb222", agent="finch"))
    sweep(incident())
    sweep(incident(), hours=2)
    assert [body["data"]["incidents"][0]["agent"] for body in hook.bodies] == ["finch", "wren"]
