import os
import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from sweeper.config import RecoveryConfig, SourceConfig
from sweeper.core.documents import Duration
from sweeper.core.facts import AgentFacts, Origin, WorkFacts
from sweeper.core.incidents import Item
from sweeper.demo.simulation.agmsg import Agmsg, Generation
from sweeper.recovery.message import Enclosure, Message
from sweeper.recovery.plan import PlannedSend
from sweeper.recovery.routes.agmsg import AgmsgRoute
from sweeper.recovery.routes.base import Setup
from sweeper.sources.finding import Source

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")


@pytest.fixture
def agmsg(request, tmp_path):
    with Agmsg(tmp_path, getattr(request, "param", Generation.EVENTS), live=True) as agmsg:
        yield agmsg


@pytest.fixture
def wren(agmsg):
    return agmsg.team("港 チーム").join("鷦鷯")


def route(member, environment=None, seconds=60, **facts):
    root = member.team.agmsg.root
    agent = AgentFacts(**{"agent_id": "id", "agent": member.address, **facts})
    fleet = Source("agmsg", root, None, SourceConfig(path=str(root)))
    limits = RecoveryConfig(timeout=Duration(seconds=seconds))
    return AgmsgRoute(Setup(agent, fleet, recovery=limits, environment=environment or {"PATH": os.environ["PATH"]}))


def message(text="Rebuild the index.", file="db/messages.db"):
    work = WorkFacts("work", "ref", datetime.now(UTC), origin=Origin("events", file, "1", "body"))
    enclosure = Enclosure(PlannedSend("i", Item("w", text), AgentFacts("", ""), work, 1), text)
    return Message("", text, ("sweeper-0123456789ab-1",), enclosures=(enclosure,))


def replace_script(agmsg, text):
    (agmsg.root / "scripts/send.sh").write_text(text)


@pytest.mark.parametrize("agmsg", Generation, indirect=True, ids=lambda generation: generation.name)
def test_the_text_arrives_as_text(agmsg, wren):
    text = "[marker] 索引\n$(touch made) `touch made` '; touch made; \" --force \\n"
    assert route(wren).check().condition == "ready"
    assert route(wren).send(message(text)).status == "sent"
    assert [(message.sender, message.body) for message in wren.unread] == [("sweeper", text)]
    assert not list(agmsg.folder.rglob("made"))


@pytest.mark.parametrize("agmsg", Generation, indirect=True, ids=lambda generation: generation.name)
def test_a_text_that_a_monitor_would_cut_is_printed_whole_by_the_command_in_its_start(agmsg):
    member, text = agmsg.team("it's $(touch made)").join("a b"), "Go on.\n" * 300
    member.send(member, "Other mail.")
    member.read()
    assert route(member, cli="claude-code").send(message(text + "End.")).status == "sent"
    event = member.watch()
    shown = subprocess.run(event.split("`")[1], shell=True, cwd=agmsg.folder, capture_output=True, text=True).stdout
    assert event.endswith("...(truncated)") and shown.replace("\\n", "\n").endswith(f"{text}End.\n")
    assert "Other mail" not in shown and not list(agmsg.folder.rglob("made"))


@pytest.mark.parametrize(("cli", "text"), [("codex", "x" * 2000), ("claude-code", "x" * 450)])
def test_a_text_that_arrives_whole_has_no_pointer(wren, cli, text):
    route(wren, cli=cli).send(message(text))
    assert [message.body for message in wren.unread] == [text]


def test_a_pointer_that_would_itself_be_cut_is_not_sent(agmsg):
    member = agmsg.team("t" * 180).join("wren", start=False)
    assert (route(member).send(message("x" * 600)).status, member.unread) == ("failed", [])


@pytest.mark.parametrize(("file", "driver"), [("db/events.jsonl", "jsonl"), ("db/teams/a/messages.db", "sqlite")])
def test_it_writes_to_the_store_that_was_swept_and_is_shown_no_secret(agmsg, wren, file, driver):
    replace_script(agmsg, 'echo "$HOME $AGMSG_STORAGE_DRIVER ${AGMSG_STORAGE_PATH-unset} ${FLEET_KEY-unset}" > seen')
    others = {"AGMSG_STORAGE_DRIVER": "other", "AGMSG_STORAGE_PATH": "elsewhere", "FLEET_KEY": "secret"}
    route(wren, {"PATH": os.environ["PATH"], "HOME": "home", **others}).send(message(file=file))
    assert (agmsg.root / "seen").read_text().split() == ["home", driver, str(agmsg.root.resolve() / "db"), "unset"]


@pytest.mark.parametrize(
    ("script", "status", "detail"),
    [
        ("echo 'agmsg: invalid team name' >&2; exit 1", "failed", "exited with 1: agmsg: invalid team name"),
        ("exit 13", "failed", "stayed locked"),
        ("exit 1", "failed", "events.jsonl.lock"),
        ("kill -9 $$", "unknown", "killed"),
    ],
)
def test_a_failure_is_explained(agmsg, wren, script, status, detail):
    replace_script(agmsg, script)
    receipt = route(wren).send(message())
    assert receipt.status == status and detail in receipt.detail


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_slow_script_is_left_to_finish(agmsg, wren):
    os.mkfifo(gate := agmsg.root / "gate")
    replace_script(agmsg, "echo finished > gate")  # which waits for a reader
    assert route(wren, seconds=0.05).send(message()).status == "unknown"
    assert gate.read_text() == "finished\n"


def test_names_the_sender_as_send_sh_wants_it(wren):
    work = WorkFacts("work", "ref", datetime.now(UTC), sender="港/глава")
    assert route(wren).how_to_answer(work) == "Send your answer to глава in team 港"


def test_a_text_that_could_jam_the_inbox_is_not_sent(wren):
    assert (route(wren).send(message("字" * 22_000)).status, wren.unread) == ("failed", [])
    assert route(wren).send(message("字" * 21_000)).status == "sent"


def test_it_is_down_for_a_stranger_and_for_an_agent_that_does_not_listen(wren):
    assert "roster" in route(wren, agent=f"{wren.team.name}/nobody").check().detail
    assert route(wren, agent="no team/nobody").check().condition == "down"
    assert route(wren, hindrance="unreachable").check().condition == "down"


def test_it_is_unset_without_the_script_or_bash_or_as_another_user(agmsg, wren, monkeypatch):
    assert "bash is not on PATH" in route(wren, {"PATH": str(agmsg.folder)}).check().detail
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        assert "another user's" in route(wren).check().detail
    shutil.rmtree(agmsg.root / "scripts")
    assert route(wren).check().condition == "unset"


@pytest.mark.parametrize("agmsg", [Generation.LEGACY], indirect=True)
def test_it_is_never_the_call_that_upgrades_a_store_with_a_backlog(agmsg, wren):
    (agmsg.root / "scripts/drivers/storage").mkdir(parents=True)
    assert route(wren).check().condition == "ready"
    wren.send(wren.team.join("away", start=False), "For when you are back.")
    assert route(wren).check().condition == "down"
    agmsg.upgrade()
    assert route(wren).check().condition == "ready"
