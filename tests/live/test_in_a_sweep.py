"""Whole sweeps, beside real processes in a real tmux. Each agent has an open turn that has been silent for an hour."""

import json
import os
from datetime import timedelta

import psutil
import pytest

from sweeper.config import Config, SourceConfig
from sweeper.config.recovery import RecoveryConfig
from sweeper.config.schema import AgentConfig
from sweeper.core.incidents import SendStatus
from sweeper.core.times import system_clock
from sweeper.live.processes import SystemProcesses
from sweeper.recovery.routes import tmux as tmux_route
from sweeper.sweep.run import sweep
from tests.live.private_tmux import private_tmux, until
from tests.live.tables import write_status

pytestmark = pytest.mark.skipif(not SystemProcesses().domain(), reason="this system does not name its pid namespace")


class Crew:
    """The processes are of now, so the sweeps are held an hour later."""

    def __init__(self, root, tmux):
        self.root, self.tmux, self.home, self.agents = root, tmux, root / "claude", {}

    def start(self, name, **how):
        self.agents[name] = AgentConfig(tmux_target="{agent}", tmux_socket=self.tmux.socket)
        pane = self.tmux.start(name, self.root / name, **how)
        return psutil.Process(int(self.tmux.ask(pane, "pane_pid"))).children()[0]

    def assign(self, name, ago=timedelta()):
        at = system_clock() - ago
        text = f"[agent | wren | internal | {at:%Y-%m-%d %H:%M:%S} UTC]\nPlease check the tide tables, {name}."
        row = {"type": "user", "uuid": name, "timestamp": at.isoformat(), "cwd": str(self.root / name)}
        path = self.home / "projects" / f"-{name}" / f"{name}.jsonl"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(row | {"message": {"role": "user", "content": text}}) + "\n")

    def at_work(self, name, state, **status):
        """Without tmux: only its status file speaks for it."""
        process = self.start(name, state=state)
        del self.agents[name]
        self.assign(name)
        write_status(self.home, process.pid, sessionId=name, at=system_clock(), **status)
        return process

    def sweep(self, after=timedelta(hours=1), copy=False, act=False):
        now, source = system_clock() + after, SourceConfig(path=str(self.home))
        state = str(self.root / f"state-{after.seconds}-{copy}")
        config = Config(state=state, source=(source,), agents=self.agents, recovery=RecoveryConfig())
        return sweep(config, act=act, as_of=now if copy else None, clock=lambda: now, environment=os.environ)


def kill(process):
    process.kill()
    until(lambda: not psutil.pid_exists(process.pid))


def verdicts(result):
    assert result.errors == ()
    return {incident.agent: (incident.rule, incident.certainty.value) for incident in result.incidents}


PROVEN, SUSPECTED = ("stalled_assignment", "proven"), ("stalled_assignment", "suspected")
BLOCKED = ("blocked_on_human", "proven")


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    """The route goes by the real clock, on which these CLIs have only just started."""
    monkeypatch.setattr(tmux_route, "SETTLING", timedelta(hours=-1))


@pytest.fixture(scope="module")
def crew(tmp_path_factory):
    with private_tmux() as tmux:
        crew = Crew(tmp_path_factory.mktemp("crew"), tmux)
        kill(crew.at_work("killed", "busy"))
        kill(crew.at_work("remote", "busy", pidDomain="linux:another:pid:[1]"))
        crew.at_work("slow", "busy")
        crew.at_work("asking", "dialog", status="waiting", waitingFor="permission prompt")
        # These have no status file, as with older versions, and the operator has named their panes.
        for name, state in (("pane-slow", "busy"), ("pane-asking", "dialog"), ("pane-strange", "strange")):
            crew.start(name, state=state)
            crew.assign(name)
        kill(crew.start("pane-killed"))
        crew.assign("pane-killed")
        crew.start("pane-new")
        crew.assign("pane-new", ago=timedelta(minutes=5))
        crew.agents["pane-ssh"] = crew.agents["pane-new"]
        tmux.open("pane-ssh", crew.root / "pane-ssh", "cat")
        until(lambda: tmux.ask("=pane-ssh:", "pane_current_command") == "cat")
        crew.assign("pane-ssh")
        kill(crew.start("not-opted-in"))
        del crew.agents["not-opted-in"]
        crew.assign("not-opted-in")
        yield crew


def test_a_suspected_stall_becomes_proven_or_a_wait_or_nothing(crew):
    result = crew.sweep()
    assert verdicts(result) == {
        "killed": PROVEN,
        "remote": SUSPECTED,
        "asking": BLOCKED,
        "pane-asking": BLOCKED,
        "pane-strange": SUSPECTED,
        "pane-killed": PROVEN,
        "pane-new": PROVEN,
        "pane-ssh": SUSPECTED,
        "not-opted-in": SUSPECTED,
    }
    found = {incident.agent: incident for incident in result.incidents}
    assert [name for name, incident in found.items() if incident.remedy.action == "resend"] == ["pane-new"]
    assert any("is gone" in proof.excerpt for proof in found["killed"].evidence)
    assert any("the pane was created at" in proof.excerpt for proof in found["pane-new"].evidence)


def test_in_a_copy_no_process_or_pane_proves_anything(crew):
    found = verdicts(crew.sweep(copy=True))
    assert (len(found), set(found.values())) == (11, {SUSPECTED})


def test_a_turn_that_only_looks_busy_for_hours_is_suspected_after_all(crew):
    assert verdicts(crew.sweep(after=timedelta(hours=5)))["slow"] == SUSPECTED


def test_work_lost_in_a_crash_is_pasted_once_into_the_new_cli(tmp_path):
    with private_tmux() as tmux:
        crew = Crew(tmp_path, tmux)
        crew.start("teal")
        crew.assign("teal", ago=timedelta(minutes=5))
        (sent,) = crew.sweep(act=True).sent
        assert (sent.route, sent.status) == ("tmux", SendStatus.SENT)
        assert crew.sweep(act=True).sent == ()
        (_, pasted), key = tmux.received("teal")
        assert pasted.startswith(f"[{sent.marker}]")
        assert "Please check the tide tables, teal." in pasted
        assert key == ("key", "\r")
