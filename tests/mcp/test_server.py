"""The MCP server, over real stdio, through the SDK's client."""

import json
import os
import sys
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import anyio
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from sweeper.core.errors import SweeperError, UsageError
from sweeper.forensics.scope import Scope
from sweeper.live.processes import SystemProcesses
from sweeper.mcp.calls import Call, Limits, run_call
from sweeper.store.lock import sweep_lock
from sweeper.sweep.caller import Caller, identify
from tests.command import sweeper
from tests.live.tables import write_status
from tests.recovery.scene import staged

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "a1B2c3"


class Session:
    def __init__(self, portal, client, scene):
        self.portal, self.client, self.scene = portal, client, scene

    def ask(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error, result.content
        return result.content[0].text


@contextmanager
def connected(scene, home, folder, *flags):
    arguments = ["-m", "sweeper", "mcp", "--config", str(scene.config_path), *flags]
    server = StdioServerParameters(command=sys.executable, args=arguments, cwd=folder, env={"HOME": str(home)})
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Session(portal, client, scene)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """Each of `lead` and `reviewer` has lost work from the other."""
    folder, start = tmp_path_factory.mktemp("mcp"), datetime.now(UTC) - timedelta(minutes=20)
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setattr("sweeper.demo.simulation.pinkybot.fleet.INSTALL", str(folder))  # a server needs a real directory
        scene = stack.enter_context(staged(folder, start=start))
        Path(scene.reviewer.transcript.cwd).mkdir(parents=True)
        scene.lose(f"Review \x1b[2Jthe branch.\nUse {SECRET}")
        scene.lead.ack(scene.reviewer.send(scene.lead, "Sign the release."))
        scene.lead.begin_tool()
        scene.fleet.wait(seconds=30)
        scene.lead.crash()
        scene.fleet.wait(seconds=20)
        scene.lead.resume()
        scene.fleet.wait(minutes=3)
        scene.sweep(act=False)
        yield scene


@pytest.fixture(scope="module")
def reviewer(scene, private_home):
    with connected(scene, private_home, scene.reviewer.transcript.cwd) as session:
        yield session


def test_every_tool_has_a_typed_result_and_only_two_write(reviewer):
    tools = reviewer.portal.call(reviewer.client.list_tools).tools
    assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == {"expect", "done"}
    assert len(tools) == 8 and all("cut" in tool.output_schema["properties"] for tool in tools)


def test_an_agent_finds_its_work_masked_and_quoted_and_closes_only_its_own(reviewer):
    (item,) = reviewer.ask("owed")["items"]
    assert (item["sender"], item["state"]) == ("lead", "lost")
    assert item["text"].startswith("> Review \\x1b[2Jthe branch.\n> Use ") and SECRET not in json.dumps(item)
    request, acknowledgement = reviewer.ask("waiting")["requests"]
    assert acknowledgement["state"] == "done"
    assert (request["agent"], request["state"], request["text"]) == ("lead", "lost", "> Sign the release.")
    assert "closes only its own" in reviewer.refusal("done", id=request["id"])
    assert reviewer.ask("done", id=item["id"])["closed"] == [f"closed item {item['id']}, from lead"]
    rows = reviewer.ask("query", sql="SELECT agent FROM work WHERE stage = 'closed'")["rows"]
    assert rows == [{"agent": "reviewer"}] and not reviewer.scene.server.requests


@pytest.mark.long
def test_questions_about_the_fleet_need_no_lock(reviewer):
    with sweep_lock(reviewer.scene.config.state_path, 0):
        (story,) = reviewer.ask("trace", text="Sign the release")["stories"]
        assert story["verdict"]["outcome"] == "lost" and story["steps"]
        assert ("reviewer", "lead") in [(wait["sender"], wait["agent"]) for wait in reviewer.ask("status")["waits"]]
        assert [found["rule"] for found in reviewer.ask("incidents", agent="le*")["incidents"]] == [
            "stalled_assignment"
        ]


@pytest.mark.long
def test_a_query_reads_no_file_is_cut_and_leaves_nothing_for_the_next(reviewer):
    assert "neither read nor write" in reviewer.refusal("query", sql=f"FROM read_text('{reviewer.scene.folder}/key')")
    assert "the fleet's own files" in reviewer.refusal("query", sql="FROM transcript_lines")
    endless = reviewer.ask("query", sql="DELETE FROM work; FROM range(1000000000000)")
    assert len(endless["rows"]) == 100 and "first 100 of `rows`" in endless["cut"][0]
    assert reviewer.ask("query", sql="SELECT count(*) > 0 AS kept FROM work")["rows"] == [{"kept": True}]


@pytest.mark.long
def test_an_agent_drops_only_the_expectations_that_it_set(reviewer, scene, private_home):
    (added,) = reviewer.ask("expect", agent="lead", by="2h")["expectations"]
    assert (added["agent"], added["message_to"]) == ("lead", "reviewer")
    assert "no source has an agent named 'laed'" in reviewer.refusal("expect", by="2h", message_to="laed")
    assert "neither agent's working directory" in reviewer.refusal("expect", by="2h", file=str(scene.folder / "key"))
    with connected(scene, private_home, scene.folder, "--agent", "lead") as lead:
        assert lead.ask("expect")["expectations"] == [added]
        assert "ask them to drop it" in lead.refusal("expect", drop=added["id"])
        (owed,) = [item for item in lead.ask("owed")["items"] if "Sign the release" not in item["text"]]
        assert "is an expectation" in lead.refusal("done", id=owed["id"])
    assert reviewer.ask("expect", drop=added["id"])["expectations"][0]["dropped_at"]


@pytest.mark.parametrize(("limits", "words"), [(Limits(seconds=1), "after 1 s"), (Limits(megabytes=20), "over 20 MB")])
def test_a_call_that_takes_too_much_is_ended(scene, limits, words):
    endless = {"sql": "SELECT sum(hash(range)) FROM range(1000000000000000)"}
    with pytest.raises(SweeperError, match=words):
        anyio.run(run_call, Call("query", endless, scene.config, Scope((scene.config,)), None, None, limits))


def test_a_session_beside_an_agents_own_or_below_its_folder_is_not_that_agent(tmp_path):
    with staged(tmp_path, start=SystemProcesses().find(os.getpid()).started) as scene:
        scene.begin()
        session, folder = scene.reviewer.transcript.session_id, Path(scene.reviewer.transcript.cwd)
        write_status(scene.fleet.claude_home, os.getpid(), at=scene.fleet.now, sessionId=session)
        with scene.pipeline() as pipeline, pipeline.model() as (engine, _):
            for own in (Caller(tmp_path, pid=os.getpid()), Caller(tmp_path, session_id=session)):
                agent, found = identify(engine, own)
                assert (agent.agent, found) == ("reviewer", session)
            below = Path(scene.lead.transcript.cwd, "src")
            for other in (Caller(folder), Caller(folder, session_id="a-persons"), Caller(below)):
                with pytest.raises(UsageError, match="is no agent's own"):
                    identify(engine, other)


def test_without_the_sdk_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    run = sweeper("mcp")
    assert (run.status, run.out) == (2, "") and "fleet-sweeper[mcp]" in run.err
