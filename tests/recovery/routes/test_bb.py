import json
import re
import socket
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sweeper.config import SourceConfig
from sweeper.core.errors import UsageError
from sweeper.core.facts import AgentFacts, WorkFacts
from sweeper.core.incidents import Item
from sweeper.demo.simulation.bb import Bb, Era, Execution, Fate, Fault, Server
from sweeper.demo.simulation.loopback import Loopback
from sweeper.recovery.message import Enclosure, Message
from sweeper.recovery.plan import PlannedSend
from sweeper.recovery.routes.base import Setup
from sweeper.recovery.routes.bb import BbRoute
from sweeper.sources.finding import Source

RECORDING = Path(__file__).parents[4] / "shared/captures/bb-2026-05/http.md"
CAREFUL = Execution("small-model", "readonly", "low", "fast")
PICTURE = {"type": "localImage", "path": "/srv/shots/before.png"}


def route(url, thread_id, root=Path("bb")):
    fleet = Source("bb", root, None, SourceConfig(path="bb", url=url))
    return BbRoute(Setup(AgentFacts(f"bb/{thread_id}", thread_id), fleet))


def work(row_id=None, **options):
    return WorkFacts("work", "ref", datetime.now(UTC), held_ref=row_id, send_options=json.dumps(options))


def message(text="Rebuild the index.", **options):
    planned_send = PlannedSend("incident", Item("work", text), AgentFacts("id", "thread"), work(**options), 1)
    return Message("thread", text, (), enclosures=(Enclosure(planned_send, text),))


each_era = pytest.mark.parametrize("server", Era, indirect=True, ids=lambda era: era.name)


@pytest.fixture
def server(request, tmp_path):
    with Bb(tmp_path, getattr(request, "param", Era.NEW)) as bb, Server(bb) as server:
        yield server


@pytest.fixture
def thread(server):
    return server.bb.thread("indexing")


@pytest.fixture
def bb_route(server, thread):
    return route(server.url, thread.id, server.bb.root)


@each_era
def test_a_resend_has_the_model_the_mode_the_sender_and_the_attachments_of_the_original(server, thread, bb_route):
    lead = server.bb.thread("lead")
    options = {**CAREFUL.as_json(), "senderThreadId": lead.id, "attachments": [PICTURE]}
    assert bb_route.send(message("索引", **options)).status == "sent"
    request = thread.requests[-1]
    assert (request.execution, request.sender, request.parts[1:]) == (CAREFUL, lead.id, [PICTURE])
    assert request.text.endswith("\n\n索引")


def test_it_goes_without_a_sender_that_is_no_longer_there(thread, bb_route):
    assert bb_route.send(message(**CAREFUL.as_json(), senderThreadId="thr_gone")).status == "sent"
    assert [(request.text, request.execution) for request in thread.requests[1:]] == [("Rebuild the index.", CAREFUL)]


def test_it_does_not_join_a_turn_that_began_after_the_check(thread, bb_route):
    assert bb_route.check().condition == "ready"
    thread.send("Something else.")
    assert bb_route.send(message()).status == "failed"
    assert thread.requests[-1].text == "Something else."


@pytest.mark.parametrize(
    ("happen", "condition"),
    [
        (lambda thread: thread.send("Go.", fate=Fate.REFUSED), "ready"),
        (lambda thread: thread.send("Go."), "busy"),
        (lambda thread: thread.send("Go.", fate=Fate.SILENT), "busy"),
        (lambda thread: thread.archive(), "busy"),
        (lambda thread: setattr(thread, "question", "pint_from_a_plugin"), "busy"),
        (lambda thread: setattr(thread, "status", "hibernating"), "busy"),
    ],
    ids=["in error", "in a turn", "active with no turn", "archived", "idle with a question", "unknown status"],
)
def test_the_check_says_whether_the_thread_may_be_sent_to(server, thread, bb_route, happen, condition):
    happen(thread)
    assert (bb_route.check().condition, server.calls) == (condition, [])


def test_nothing_is_sent_while_a_person_edits_a_row_of_that_thread(server, thread, bb_route):
    lapsed, other = thread.queue.add("One."), server.bb.thread("other").queue.add("Two.")
    lapsed.open_in_editor()
    server.bb.at(datetime.now(UTC))
    other.open_in_editor()
    assert bb_route.check().condition == "ready"
    lapsed.open_in_editor()
    assert (bb_route.check().condition, "editing" in bb_route.check().detail) == ("busy", True)


@each_era
def test_the_check_reads_the_database_of_any_era(thread, bb_route):
    thread.queue.add("One.")
    assert bb_route.check().condition == "ready"


def test_a_database_that_cannot_be_read_hides_no_edit(server, thread, tmp_path):
    found = route(server.url, thread.id, tmp_path / "moved").check()
    assert (found.condition, "moved/bb.db: cannot be read" in found.detail) == ("down", True)


@each_era
def test_a_resend_goes_ahead_of_the_rows_behind_the_failure_and_a_notice_does_not_go(thread, bb_route):
    notice = Message("thread", "A notice.", ())
    thread.send("Build it.")
    thread.queue.add("Then ship it.")
    thread.fail()
    assert [bb_route.send(one).status for one in (notice, message("Build it again."), notice)] == [
        "failed",
        "sent",
        "sent",
    ]
    assert [request.text for request in thread.requests[2:]] == ["Build it again.", "Then ship it.", "A notice."]


def test_unlike_jobs_share_a_request_only_with_rows_behind_them_and_then_as_the_least_trusted(server, thread, bb_route):
    free = message("Build it.", **Execution().as_json(), senderThreadId=server.bb.thread("lead").id)
    careful = message("Check it.", **CAREFUL.as_json(), attachments=[PICTURE])
    planned_sends = [one.enclosures[0].planned_send for one in (free, free, careful, free)]
    assert bb_route.together(planned_sends) == 2
    thread.queue.add("Then ship it.")
    assert bb_route.together(planned_sends) == 4
    bb_route.send(Message("thread", "Both.", (), enclosures=free.enclosures + careful.enclosures))
    request = thread.requests[1]
    assert (request.execution, request.sender, request.parts[1:]) == (CAREFUL, None, [PICTURE])


@each_era
def test_a_row_is_force_sent_once(thread, bb_route):
    row = thread.queue.add("Rebuild the index.", execution=CAREFUL)
    assert [bb_route.release(work(row.id)).status for _ in range(2)] == ["sent", "failed"]
    assert [request.execution for request in thread.requests[1:]] == [CAREFUL]


def test_a_claimed_row_cannot_be_force_sent_and_is_deleted_once(thread, bb_route):
    row = thread.queue.add("Rebuild the index.")
    row.claim()
    assert bb_route.release(work(row.id)).status == "failed"
    assert [bb_route.withdraw(work(row.id)).status for _ in range(2)] == ["sent", "failed"]
    assert (thread.queue.rows, thread.requests[1:]) == ([], [])


@each_era
def test_with_the_host_away_only_the_newest_bb_keeps_the_message(server, thread, bb_route):
    server.bb.host.kill()
    kept = server.bb.era is Era.NEW
    assert (bb_route.send(message()).status, len(thread.queue.rows)) == ("stranded" if kept else "failed", kept)


def test_a_call_with_no_answer_may_have_worked(server, thread, bb_route):
    server.faults = dict.fromkeys(("send", "delete", "force-send"), Fault.HANG_UP)
    first, second = thread.queue.add("One."), thread.queue.add("Two.")
    receipts = bb_route.withdraw(work(first.id)), bb_route.release(work(second.id)), bb_route.send(message())
    assert [receipt.status for receipt in receipts] == ["unknown"] * 3
    assert len(server.calls) == 3


def test_the_url_may_end_in_the_api_base_but_must_be_this_installs(server, thread):
    assert route(f"{server.url}/api/v1/", thread.id, server.bb.root).check().condition == "ready"
    assert "url names this install" in route(server.url, "thr_elsewhere").check().detail


def test_a_server_that_is_down_got_nothing():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        down = route(f"http://127.0.0.1:{unheard.getsockname()[1]}", "thr_a")
        assert (down.check().condition, down.send(message()).status) == ("down", "failed")


@pytest.mark.parametrize(("sender", "words"), [("thr_b", "bb thread tell thr_b "), ("user", "in this thread")])
def test_says_how_to_answer(sender, words):
    assert words in route(None, "thr_a").how_to_answer(WorkFacts("work", "ref", datetime.now(UTC), sender=sender))


def test_no_url_is_guessed():
    with pytest.raises(UsageError, match="has no url"):
        route(None, "thr_a").check()


class Replay(Loopback):
    """Answers one call, as it is told to."""

    def __init__(self, status, answer):
        super().__init__()
        self.answer, self.seen = (status, answer), []

    def handle(self, method, path, headers, body):
        assert headers["content-type"] == "application/json" and "origin" not in headers
        self.seen.append((method, path, body))
        return self.answer


@pytest.mark.parametrize("answer", [(200, "<html>"), (200, {}), (500, {"message": "boom"}), (504, "")])
def test_an_answer_that_is_not_a_refusal_or_a_success_proves_nothing(answer):
    with Replay(*answer) as server:
        strange = route(server.url, "thr_a")
        assert strange.check().condition == "down"
        assert {strange.send(message()).status, strange.withdraw(work("qmsg_a")).status} == {"unknown"}


def recorded(pattern):
    """The exchanges with a real server whose request line fits."""
    if not RECORDING.exists():
        return [pytest.param(*[None] * 5, marks=pytest.mark.skip(reason="the recording of a real bb is not here"))]
    exchange = rf"^### (.*)\n```\n> ({pattern})\n(?:> (.*)\n)?< (\d+) (.*)$"
    found = re.findall(exchange, RECORDING.read_text(encoding="utf-8"), re.MULTILINE)
    assert found
    return [
        pytest.param(*line.split(), json.loads(body or "{}"), int(status), json.loads(answer), id=title)
        for title, line, body, status, answer in found
    ]


EXCHANGE = ("method", "path", "body", "status", "answer")


@pytest.mark.parametrize(EXCHANGE, recorded(r"POST \S+/send|DELETE \S+"))
def test_makes_each_recorded_call_and_understands_the_real_answer(method, path, body, status, answer):
    thread_id, *rest = path.split("/")[4:]
    with Replay(status, answer) as server:
        real = route(server.url, thread_id)
        if rest == ["send"]:
            receipt = real.send(message(body["input"][0]["text"], senderThreadId=body.get("senderThreadId")))
            body = {**body, "mode": "start"}
        else:
            receipt = (real.withdraw if method == "DELETE" else real.release)(work(rest[1]))
    assert server.seen[0] == (method, path, body)
    assert len(server.seen) == 1 + (status == 400 and "senderThreadId" in body)
    assert receipt.status == ("sent" if status == 200 else "failed")
    assert answer.get("message", "").rstrip(".") in receipt.detail


@pytest.mark.parametrize(EXCHANGE, recorded(r"GET /api/v1/threads/\w+(?:/interactions)?"))
def test_the_check_understands_the_real_answers(tmp_path, method, path, body, status, answer):
    thread_id, asks = path.split("/")[4], path.endswith("/interactions")

    class Reads(Replay):
        def handle(self, _, asked, *__):
            others = {"id": thread_id, "status": "idle"} if asks else []
            return self.answer if asked == path else (200, others)

    with Reads(status, answer) as server, Bb(tmp_path, Era.MAY) as bb:
        assert route(server.url, thread_id, bb.root).check().condition == ("busy" if asks else "ready")
