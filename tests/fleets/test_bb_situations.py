from contextlib import contextmanager

import pytest

from sweeper.demo.simulation.bb import Bb, Era, Server
from sweeper.demo.simulation.timeline import minutes, play
from tests.agreement import check_views

from .bb_situations import HOST_RESTART, SERVER_RESTART, SWEEP, afterwards, queue, turns
from .harness import alarms, config_for, look


def restarts(bb):
    yield HOST_RESTART - 0.5
    bb.host.kill()
    yield HOST_RESTART + 0.1
    bb.restart_host()
    yield SERVER_RESTART
    bb.store.log.rotate()
    bb.restart_server()
    bb.store.log.rotate()
    yield SWEEP


@contextmanager
def staged(folder, era, situations):
    with Bb(folder, era) as bb, Server(bb) as server:
        threads = {situation.name: bb.thread(f"ветка {number}") for number, situation in enumerate(situations)}
        start = bb.now
        scripts = [*(situation.script(bb, threads[situation.name]) for situation in situations), restarts(bb)]
        play(bb, *((start + minutes(minute) for minute in script) for script in scripts))
        yield server, threads


def fitting(era):
    return [one for group in (queue, turns, afterwards) for one in group.GALLERY.situations if one.fits(era)]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    sweeps = {}
    for era in Era:
        with staged(tmp_path_factory.mktemp(era.name), era, fitting(era)) as (server, threads):
            sweeps[era] = look(server.bb, server.url), threads
            assert server.calls == []
            check_views(config_for(server.bb, server.url), server.bb.clock)
    return sweeps


@pytest.mark.parametrize(
    ("era", "situation"), [pytest.param(era, s, id=f"{era.name}-{s.name}") for era in Era for s in fitting(era)]
)
def test_situation(swept, era, situation):
    result, threads = swept[era]
    situation.check(result, threads[situation.name].id)


@pytest.mark.parametrize("era", Era, ids=lambda era: era.name)
def test_no_other_thread_is_blamed(swept, era):
    result, threads = swept[era]
    blamed = {agent for incident in alarms(result) for agent in incident.agent.split(", ")}
    assert blamed == {threads[situation.name].id for situation in fitting(era) if situation.rules}


def test_a_healthy_bb_raises_nothing_and_is_sent_nothing(tmp_path, era=Era.NEW):
    with staged(tmp_path, era, [situation for situation in fitting(era) if not situation.rules]) as (server, _):
        result = look(server.bb, server.url, act=True)
    assert (result.exit_status, server.calls) == (0, [])
