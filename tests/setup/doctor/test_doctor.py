import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from sweeper.core.checks import Outcome
from sweeper.core.facts import AgentFacts
from sweeper.core.result import Coverage
from sweeper.demo.simulation import Era, Fleet, Server, scenarios
from sweeper.demo.simulation.timeline import play
from sweeper.recovery.routes.base import Condition
from sweeper.recovery.routing import RouteReport
from sweeper.recovery.survey import Reach
from sweeper.setup.doctor.fleet import check_routes
from sweeper.setup.doctor.schedule import check_last_sweep
from sweeper.setup.doctor.unguarded import check_unguarded
from sweeper.setup.hooks import hook_json
from sweeper.store.heartbeat import write_heartbeat
from sweeper.store.state import read_state
from sweeper.store.sweeps import LiveSweep
from tests.command import sweeper

KEY = "hunter2222"
CONFIG = """
state = "state"
recovery.enabled = true
[[source]]
path = "claude"
[[source]]
path = "PinkyBot"
url = "{url}"
"""


@pytest.fixture
def doctor(tmp_path):
    """Runs it on a live fleet that has lost work, with more lines at the end of its config."""
    start = datetime.now(UTC) - timedelta(minutes=40)
    with Fleet(tmp_path, Era.JUL, start) as fleet, Server(fleet, KEY) as server:
        play(fleet, scenarios.ack_then_crash(fleet, start))
        fleet.agents["sweeper"].disable()
        (tmp_path / "key").touch(mode=0o600)
        (tmp_path / "key").write_text(KEY)

        def doctor(more, *options):
            (tmp_path / "sweeper.toml").write_text(CONFIG.format(url=server.url) + more)
            run = sweeper("doctor", "--config", tmp_path / "sweeper.toml", *options)
            assert KEY not in run.out + run.err
            assert not server.requests
            return run

        yield doctor


def texts(run, section, outcome):
    checks = json.loads(run.out)["checks"]
    return "\n".join(check["text"] for check in checks if (check["section"], check["outcome"]) == (section, outcome))


def test_a_sound_set_up_is_ready_and_nothing_is_sent_or_opened(doctor, tmp_path):
    run = doctor('key_file = "key"')
    assert run.status == 0 and "Ready: no failures" in run.out
    assert "pinkybot to marlow, quill, tamsin" in run.prose
    assert "took a read that 'sweeper' signed with the key" in run.prose and "nothing is scheduled" in run.prose
    assert "version 2.1.200" in run.prose and "last active" in run.prose
    assert "none has run yet" in run.prose and "Unguarded ok nothing" in run.prose
    with read_state(tmp_path / "state") as state:
        assert not state.ledger.execute("SELECT 1 FROM incidents").fetchall()


def test_a_key_in_this_shell_fails_since_cron_will_not_have_it(doctor, monkeypatch):
    monkeypatch.setenv("PINKY", KEY)
    run = doctor('key_env = "PINKY"', "--json")
    assert run.status == 1 and "use key_file" in texts(run, "routes", "fail")
    assert doctor('key_env = "PINKY"', "--keep-env").status == 0


def test_each_failure_comes_with_its_fix(doctor, tmp_path):
    (tmp_path / "key").chmod(0o644)
    (tmp_path / "birch").mkdir()
    write_heartbeat(tmp_path / "birch", "birch", datetime.now(UTC) - timedelta(hours=9), 0)
    more = """key_file = "key"
        [[source]]
        path = "gone"
        [[alert]]
        kind = "slack"
        url_file = "slack.url"
        [[peer]]
        state = "birch"
        [agents.quil]
        [agents.quill]
    """
    run = doctor(more, "--json")
    assert run.status == 1 and json.loads(run.out)["ready"] is False
    assert "chmod 600" in texts(run, "config", "warn")
    assert "gone: no such folder; check the path" in texts(run, "sources", "fail")
    assert [text.split()[0] for text in texts(run, "rules", "warn").splitlines()] == ["[agents.quil]"]
    assert "slack.url" in texts(run, "alerts", "fail")
    assert "birch last swept 9 h ago; run `sweeper doctor` there" in texts(run, "peers", "fail")


def test_a_damaged_state_fails_and_the_rest_is_still_checked(doctor, tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "state" / "ledger.db").write_text("garbage" * 99)
    run = doctor("", "--json")
    assert "is damaged" in texts(run, "state", "fail")
    assert "there is no channel" in texts(run, "alerts", "warn")


def test_with_no_config_it_points_to_init():
    run = sweeper("doctor")
    assert run.status == 2 and "run `sweeper init`" in run.err


@pytest.mark.parametrize(
    ("hours", "status", "outcome"), [(1, 1, Outcome.OK), (1, 3, Outcome.WARN), (3, 0, Outcome.FAIL)]
)
def test_the_last_sweep(hours, status, outcome):
    now = datetime(2026, 3, 4, tzinfo=UTC)
    assert check_last_sweep(LiveSweep(now - timedelta(hours=hours), False, status), now).outcome is outcome


@pytest.mark.parametrize(
    ("second", "acts", "outcome"),
    [(Condition.BUSY, True, Outcome.NOTE), (Condition.DOWN, True, Outcome.FAIL), (Condition.DOWN, False, Outcome.WARN)],
)
def test_a_route_that_is_down_fails_only_if_it_is_needed(second, acts, outcome):
    routes = [
        RouteReport("pinkybot", "the daemon", Condition.DOWN, "start it"),
        RouteReport("tmux", "", second, "a pane"),
    ]
    first, _ = check_routes([Reach(AgentFacts(name, name, fleet="pinkybot"), routes) for name in "abcdef"], acts=acts)
    assert first.outcome is outcome
    assert first.text == "pinkybot to a, b, c, d, e, f: start it (shared with the fleet's own delivery: the daemon)"


def test_it_names_a_home_that_is_no_source_and_an_agent_with_no_transcript(doctor, tmp_path, monkeypatch):
    (tmp_path / "codex/sessions/2026").mkdir(parents=True)
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    shutil.rmtree(next(tmp_path.glob("claude/projects/*tamsin")))
    found = texts(doctor('key_file = "key"', "--json"), "unguarded", "warn")
    assert f"{tmp_path}/codex: on this machine, but not swept" in found and "tamsin: no transcript" in found


def test_an_agent_of_no_fleet_that_no_route_reaches_is_unguarded_and_no_failure(tmp_path):
    (tmp_path / "settings.json").write_text(hook_json(tmp_path / "config.toml"))
    down, ready = (RouteReport("tmux", "", condition, "a pane") for condition in (Condition.DOWN, Condition.READY))
    reaches = [
        Reach(AgentFacts("a", "bare"), []),
        Reach(AgentFacts("b", "closed", cli="codex", cli_home=str(tmp_path)), [down]),
        Reach(AgentFacts("c", "hooked", cli="claude-code", cli_home=str(tmp_path)), [down]),
        Reach(AgentFacts("d", "reached"), [ready]),
    ]
    assert [check.outcome for check in check_routes(reaches, acts=True)] == [Outcome.NOTE, Outcome.OK]
    found = [(c.outcome, c.text.partition(":")[0]) for c in check_unguarded(Coverage(), reaches, {}, acts=True)]
    assert found == [(Outcome.WARN, "bare and closed"), (Outcome.NOTE, "hooked")]


def test_a_wrong_key_fails_and_no_agent_is_said_to_be_reached(doctor, tmp_path):
    (tmp_path / "key").write_text("another")
    run = doctor('key_file = "key"', "--json")
    assert run.status == 1 and "the daemon refuses the key" in texts(run, "routes", "fail")
    assert "pinkybot to" not in run.out and "no route works now" in texts(run, "unguarded", "warn")


@pytest.mark.parametrize(
    ("hindrance", "seen_dead", "outcome"),
    [
        ("unreachable", False, Outcome.NOTE),
        ("stopped", False, Outcome.NOTE),
        ("disabled", False, Outcome.NOTE),
        ("unreachable", True, Outcome.FAIL),
        (None, False, Outcome.FAIL),
    ],
)
def test_a_fleets_session_that_was_closed_is_no_failure_and_a_crashed_one_is(hindrance, seen_dead, outcome):
    agent = AgentFacts("a", "a", fleet="agmsg", hindrance=hindrance, seen_dead=seen_dead)
    (check,) = check_routes([Reach(agent, [RouteReport("agmsg", "", Condition.DOWN, "start it")])], acts=True)
    assert check.outcome is outcome
