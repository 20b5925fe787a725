"""Upgrades, odd stores, and the way from a fault to its end."""

import shutil
import subprocess

import pytest

from sweeper.config import Config, SourceConfig
from sweeper.demo.simulation.agmsg import Agmsg, Generation
from sweeper.sweep.run import sweep
from tests.sources.readers.harness import some

from .harness import WORK, alarms, look, wording

pytestmark = [pytest.mark.long, pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")]


@pytest.fixture
def agmsg(request, tmp_path):
    with Agmsg(tmp_path, getattr(request, "param", Generation.EVENTS), live=True) as agmsg:
        yield agmsg


@pytest.fixture
def team(agmsg):
    return agmsg.team("港 チーム")


def texts(incident):
    return [item.text for item in incident.items]


def start_a_turn(team, codex):
    team.agmsg.wait(10)
    team.join("другой").send(codex, "Something else.")
    codex.bridge.deliver()
    team.agmsg.wait(minutes=3)


def test_a_refused_turn_is_resent_once_and_only_when_the_bridge_has_started_another(agmsg, team):
    lead, codex = team.join("глава"), team.join("査読", "codex")
    lead.send(codex, WORK)
    codex.bridge.refuse_turn()
    agmsg.wait(minutes=3)
    [down] = alarms(look(agmsg, act=True))
    assert (down.rule, texts(down), codex.unread) == ("bridge_down", [WORK], [])

    codex.bridge.start()
    agmsg.wait(minutes=1)
    [lost] = alarms(look(agmsg, act=True))
    assert (lost.remedy.action, list(lost.actions), codex.unread) == ("wait", [], [])

    start_a_turn(team, codex)
    look(agmsg, act=True)
    [message] = codex.unread
    assert message.sender == "sweeper" and message.body.endswith(WORK)

    agmsg.wait(2)
    codex.bridge.deliver()
    agmsg.wait(minutes=20)
    result = look(agmsg, act=True)
    assert (alarms(result), codex.unread) == ([], [])


@pytest.mark.parametrize("agmsg", [Generation.LEGACY, Generation.PER_TEAM, Generation.JSONL], indirect=True)
def test_the_original_is_fetched_whole_from_every_other_store(agmsg, team):
    lead, codex = team.join("глава"), team.join("査読", "codex")
    text = f"{WORK}\nUse the token ghp_{'a1B2' * 9}.\n{'Then go on. ' * 2000}End."
    lead.send(codex, text)
    codex.bridge.refuse_turn()
    codex.bridge.start()
    start_a_turn(team, codex)
    look(agmsg, act=True)
    assert [message.body.endswith(text) for message in codex.unread] == [True]


def test_a_lock_skip_ends_when_a_person_runs_the_command_that_it_gives(agmsg, team):
    lead, codex = team.join("глава"), team.join("査読", "codex")
    codex.take_lock()
    lead.send(codex, WORK)
    codex.bridge.skip_lock(cycles=15)
    [down] = alarms(look(agmsg, act=True))
    lock = agmsg.run.folder / codex.lock
    assert lock.exists() and [message.body for message in codex.unread] == [WORK]
    assert "two sessions" in wording(down)

    [command] = [fact.value for fact in down.facts if fact.value.startswith("rm ")]
    subprocess.run(["sh", "-c", command], check=True)
    assert not lock.exists()
    codex.bridge.deliver()
    result = look(agmsg, act=True)
    assert (alarms(result), [(i.id, i.status) for i in result.closed]) == ([], [(down.id, "resolved")])


@pytest.mark.parametrize("agmsg", [Generation.LEGACY], indirect=True)
def test_the_upgrade_swallows_what_was_unread_and_nothing_else(agmsg, team):
    lead, away = team.join("глава"), team.join("留守")
    lead.send(away, "Something that arrives.")
    away.read()
    away.quit()
    agmsg.wait(minutes=1)
    lead.send(away, WORK)
    agmsg.wait(minutes=1)
    assert alarms(look(agmsg)) == []
    agmsg.upgrade()
    away.start()
    agmsg.wait(minutes=3)
    [lost] = alarms(look(agmsg))
    assert (lost.rule, lost.certainty, texts(lost)) == ("undelivered_message", "proven", [WORK])
    assert "upgrade" in lost.title


def test_a_cursor_ahead_of_the_store_hides_new_messages(agmsg, team):
    lead, agent = team.join("глава"), team.join("査読")
    with team.store.open() as db:
        db.insert("read_cursors", team=team.name, agent=agent.name, local_position=900)
    lead.send(agent, WORK)
    agmsg.wait(minutes=3)
    [hidden] = alarms(look(agmsg))
    assert (agent.unread, texts(hidden)) == ([], [WORK]) and "cursor" in hidden.title


def test_an_empty_store_is_blind_once_messages_are_known_to_pass(agmsg, team):
    codex = team.join("査読", "codex")
    assert alarms(look(agmsg)) == []
    codex.bridge.deliver()
    assert look(agmsg, complete=False).exit_status == 3


def test_only_a_store_that_was_opened_is_said_to_be_empty(agmsg, team):
    def said():
        shutil.rmtree(agmsg.folder / "state", ignore_errors=True)
        source = SourceConfig(path=str(agmsg.root), kind="agmsg")
        (report,) = sweep(Config(state=str(agmsg.folder / "state"), source=(source,)), clock=agmsg.clock).sources
        return " ".join([*report.problems, *report.notes])

    codex = team.join("査読", "codex")
    assert "no message" in said()
    codex.bridge.deliver()
    (agmsg.root / "db" / "messages.db").write_bytes(b"\xff" * 9000)
    assert "is corrupt" in (text := said()) and "no message" not in text
    shutil.rmtree(agmsg.root)
    assert said() == f"{agmsg.root}: no such folder; check the path, or remove this source"


@pytest.mark.parametrize("agmsg", some([Generation.EVENTS, Generation.LEGACY], 1), indirect=True)
@pytest.mark.parametrize(("prefix", "known"), [("Jul 21 06:00:01 pi node[812]: ", True), ("[06:00:01] ", False)])
def test_a_bridges_log_behind_a_prefix_is_read_or_named(agmsg, team, prefix, known):
    team.join("査読", "codex")
    (log,) = agmsg.run.folder.glob("codex-bridge.*.log")
    log.write_bytes(b"".join(prefix.encode() + line for line in log.read_bytes().splitlines(keepends=True)))
    (source,) = look(agmsg, complete=False).sources
    named = [problem.startswith(f"{log}: its lines have a prefix") for problem in source.problems]
    assert named == ([] if known else [True])


@pytest.mark.parametrize(
    "migration", ["ALTER TABLE events RENAME to_agent TO recipient", "UPDATE events SET type = 'v2.' || type"]
)
def test_a_store_that_is_no_longer_understood_is_never_healthy(agmsg, team, migration):
    lead, agent = team.join("глава"), team.join("査読")
    for _ in range(3):
        lead.send(agent, WORK)
        agent.read()
    with team.store.open() as db:
        db.execute(migration)
    result = look(agmsg, complete=False)
    assert (result.exit_status, [incident.rule for incident in alarms(result)]) == (3, ["blind_source"])


def test_a_transcript_shows_whether_a_dead_reader_lost_the_work(agmsg, team):
    """Both readers die. One had finished its turn, with no reply due."""
    lead, home, text = team.join("глава"), agmsg.folder / "claude", f"{WORK}\nSecond line, with <b> & more."
    agents = cut_off, finished = team.join("査読"), team.join("書記")
    for agent in agents:
        transcript = agent.transcript(home)
        lead.send(agent, text)
        agmsg.wait(3)
        transcript.monitor_event(agent.watch())
        agmsg.wait(20)
        if agent is finished:
            transcript.answer("Rebuilt.")
        agmsg.wait(5)
        agent.crash()
    agmsg.wait(minutes=3)
    [stall] = alarms(look(agmsg, act=True, also=[home]))
    assert (stall.agent, stall.certainty, cut_off.unread) == (cut_off.address, "proven", [])

    for agent in agents:
        agent.start()
    agmsg.wait(minutes=1)
    look(agmsg, act=True, also=[home])
    assert ([message.body.endswith(text) for message in cut_off.unread], finished.unread) == ([True], [])

    transcript = cut_off.transcript(home)
    transcript.monitor_event(cut_off.watch())
    transcript.answer("I do not read long messages.")
    agmsg.wait(minutes=20)
    [stall] = alarms(look(agmsg, act=True, also=[home]))
    assert [attempt.status for attempt in stall.actions] == ["failed", "sent"]

    transcript.monitor_event(event := cut_off.watch())
    command = event.split("`")[1]
    shown = subprocess.run(command, shell=True, capture_output=True, text=True, check=True).stdout
    transcript.result(transcript.shell_call(command), shown)
    transcript.answer("Rebuilt.")
    result = look(agmsg, also=[home])
    assert (alarms(result), [attempt.status for attempt in result.closed[0].actions]) == ([], ["failed", "completed"])


def test_a_rollout_shows_that_the_turn_which_the_bridge_began_failed(agmsg, team):
    lead, codex, home = team.join("глава"), team.join("査読", "codex"), agmsg.folder / "codex"
    rollout = codex.transcript(home)
    lead.send(codex, f"{WORK}\nSecond line.")
    agmsg.wait(2)
    rollout.prompt(codex.bridge.prompt(codex.bridge.deliver(None)))
    rollout.api_error(rate_limit=False)
    codex.bridge.finish("")
    agmsg.wait(minutes=3)
    [stall] = alarms(look(agmsg, also=[home]))
    assert (stall.rule, stall.certainty, texts(stall)) == ("stalled_assignment", "proven", [f"{WORK}\nSecond line."])


def test_a_read_by_the_watcher_is_no_sign_of_a_missing_transcript(agmsg, team, tmp_path):
    lead, reviewer = team.join("lead"), team.join("reviewer")
    lead.send(reviewer, WORK)
    reviewer.transcript(tmp_path / "claude").prompt(reviewer.watch())
    agmsg.wait(minutes=5)
    team.join("other").send(reviewer, "One more thing.")
    reviewer.watch()
    reviewer.crash()
    agmsg.wait(minutes=45)
    [lost] = [incident for incident in alarms(look(agmsg, also=[tmp_path / "claude"])) if WORK in texts(incident)]
    assert (lost.severity, lost.certainty) == ("critical", "proven")
