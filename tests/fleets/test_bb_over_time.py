"""bb deletes, prunes and rewrites. These sweep it more than once, so that what was seen earlier must be kept."""

import json

import pytest
from typer.testing import CliRunner

from sweeper.cli import make_app
from sweeper.demo.simulation.bb import Bb, Era, Fate, Server
from sweeper.demo.simulation.bb.store import compact
from sweeper.store.clock import note_time
from sweeper.store.state import open_state

from .harness import WORK, alarms, look, wording

pytestmark = pytest.mark.long


@pytest.fixture
def bb(request, tmp_path):
    with Bb(tmp_path, getattr(request, "param", Era.NEW)) as bb:
        yield bb


def rules(result):
    return [incident.rule for incident in alarms(result)]


def test_an_orphan_is_followed_from_its_claim_to_its_answer(bb):
    thread = bb.thread("orphan")
    row = thread.queue.add(WORK)
    row.claim()
    frees_at = f"{bb.now.hour:02}:{bb.now.minute + 5:02}"
    bb.restart_server()
    bb.wait(minutes=1)
    [first] = alarms(look(bb))
    assert (first.rule, first.remedy.action) == ("orphaned_claim", "wait") and frees_at in wording(first)

    for _ in range(7):  # the line that proved it is rotated away
        bb.store.log.rotate()
    bb.wait(minutes=1)
    assert [(incident.id, incident.certainty) for incident in alarms(look(bb))] == [(first.id, "proven")]

    bb.wait(minutes=3.1)
    bb.drain()
    thread.finish()
    result = look(bb)
    assert (alarms(result), [(i.id, i.status) for i in result.closed]) == ([], [(first.id, "resolved")])
    query = "SELECT ref, deliveries FROM messages WHERE body LIKE '索引%'"
    answer = CliRunner().invoke(make_app(), ["query", query, "--format", "json", "--state", result.state])
    assert json.loads(answer.stdout) == [{"ref": row.id, "deliveries": 1}]


def test_rows_and_events_that_change_between_two_sweeps(bb):
    cancelled, grouped, doubled, retried, reworded, edited = (bb.thread(str(number)) for number in range(6))
    cancelled.queue.add(WORK)
    for text in (WORK, "And then this."):
        grouped.queue.add(text).change(group_with_next=text == WORK)
    doubled.queue.add(WORK).claim()
    failed = retried.send(WORK)
    retried.fail()
    retry = retried.queue.add(WORK)
    retry.change(payload_kind="retry", retry_of_turn_request_id=failed.id)
    row = reworded.queue.add(WORK)
    request = edited.send(WORK)
    edited.fail()
    bb.restart_server()
    doubled.send(WORK)
    doubled.finish()
    bb.wait(minutes=3)
    assert len(alarms(look(bb))) == 6

    edited.edit(request, "Something smaller.")  # the newest rows of the table go, and their rowids are used again
    edited.finish()
    cancelled.queue.rows[0].delete()
    grouped.queue.send_together()
    retry.delete()
    retried.send(WORK, initiator="system", retryOfRequestId=failed.id, retryAttempt=2)
    row.parts = [{"type": "text", "text": "Other words."}]
    row.change(content=compact(row.parts))
    row.dispatch()
    bb.wait(minutes=3)
    doubled.queue.drain()
    for thread in (grouped, doubled, retried, reworded):
        thread.finish()
        thread.events.prune()
    bb.wait(minutes=3)
    assert alarms(look(bb)) == []


def test_a_request_written_after_an_edit_is_not_missed(bb):
    thread = bb.thread("edited")
    request = thread.send("A first try.")
    thread.finish()
    assert rules(look(bb)) == []
    thread.events.cut(request.sequence)
    thread.send(WORK, fate=Fate.REFUSED)
    bb.wait(minutes=3)
    assert [[item.text for item in incident.items] for incident in alarms(look(bb))] == [[WORK]]


@pytest.mark.parametrize("bb", [Era.AUG], indirect=True)
def test_a_deferred_message_waits_only_while_the_question_does(bb):
    bb.store.db.execute(
        "CREATE TABLE deferred_thread_messages (id TEXT PRIMARY KEY, thread_id, kind, payload, created_at)"
    )
    asking, answered = bb.thread("asking"), bb.thread("answered")
    for thread in (asking, answered):
        thread.send("Push it.")
        thread.ask()
        payload = compact({"input": [{"type": "text", "text": WORK}]})
        bb.store.add("deferred_thread_messages", "dmsg", thread_id=thread.id, kind="send", payload=payload)
    answered.approve()
    answered.finish()
    bb.wait(minutes=5)
    [incident] = alarms(look(bb))
    assert (incident.agent, [item.text for item in incident.items]) == (answered.id, [WORK])


def test_a_server_that_does_not_answer_takes_in_what_waits_for_it(bb):
    with Server(bb) as server:
        thread = bb.thread("waiting")
    thread.queue.add(WORK)
    bb.kill_server()
    bb.wait(minutes=3)
    [down] = alarms(look(bb, server.url))
    assert (down.rule, [item.text for item in down.items]) == ("daemon_down", [WORK])
    assert rules(look(bb)) == ["daemon_down"]  # with no url, the lapsed lease shows it
    with Server(bb) as server:
        bb.drain()
        thread.finish()
        assert rules(look(bb, server.url)) == []


def test_time_alone_ends_an_overload_and_a_rate_limit_but_not_an_empty_account(bb):
    failures = {"overloaded": None, "stream-disconnected": 429, "billing": 429}
    threads = [bb.thread(category) for category in failures]
    for thread, (category, http) in zip(threads, failures.items(), strict=True):
        thread.send(f"{WORK} {category}")
        thread.fail(category, http=http)
    for minutes, expected in ((6, ["resend", "wait", "notify"]), (5, ["resend", "resend", "notify"])):
        bb.wait(minutes=minutes)
        remedies = {incident.agent: incident.remedy.action for incident in alarms(look(bb, copy=True))}
        assert [remedies[thread.id] for thread in threads] == expected


def test_a_childs_parent_waits_for_its_first_job_and_a_person_for_their_own(bb):
    parent = bb.thread("planner")
    first, second = bb.thread("first", parent, prompt=WORK), bb.thread("second", parent)
    second.finish()
    parent.finish()
    second.send("Also sort the list.")
    for child in (first, second):
        child.fail("billing")
        parent.finish()
    bb.wait(minutes=3)
    items = [item for incident in alarms(look(bb, copy=True)) for item in incident.items]
    assert {item.agent: item.sender for item in items} == {first.id: parent.id, second.id: "user"}


def test_a_host_that_is_away_matters_only_with_work_waiting(bb):
    thread = bb.thread("on a laptop")
    thread.begin()  # a turn that the provider never ended
    thread.begin()
    thread.finish()
    stopped = bb.thread("stopped")
    stopped.send("Something long.")
    stopped.queue.add("Something that waits for a person.")
    stopped.stop()
    bb.host.kill()
    bb.wait(minutes=30)
    assert rules(look(bb)) == []
    thread.queue.add(WORK).wait_on("host-offline", hostName=bb.host.name)
    bb.wait(minutes=3)
    [down] = alarms(look(bb))
    assert down.rule == "daemon_down" and bb.host.name in down.title
    bb.host.connect()
    bb.wait(5)  # bb has not yet come round to the row
    assert rules(look(bb)) == []


def test_a_row_that_was_cancelled_or_waits_its_turn_is_not_lost_while_an_equal_text_runs(bb):
    thread, twice = bb.thread("cancelled"), bb.thread("queued twice")
    row, first = thread.queue.add(WORK), twice.queue.add(WORK)
    bb.wait(1)
    twice.queue.add(WORK)
    look(bb)
    row.delete()
    first.dispatch()
    look(bb)
    bb.wait(minutes=5)
    thread.send(WORK)
    assert rules(look(bb)) == []


def test_a_paused_row_is_not_forced_once_the_stop_has_expired(bb):
    thread = bb.thread("stopped")
    thread.send("Something long.")
    thread.stop()
    look(bb)
    with open_state(bb.folder / "state") as state:
        for _ in range(31):
            bb.wait(days=1)
            note_time(state, bb.now)
    assert rules(look(bb)) == []
    thread.queue.add(WORK)
    bb.wait(minutes=3)
    assert [(incident.certainty, incident.remedy.action) for incident in alarms(look(bb))] == [("suspected", "notify")]


@pytest.mark.parametrize(
    "migration",
    [
        "ALTER TABLE queued_thread_messages RENAME claimed_at TO leased_at",
        "UPDATE events SET data = replace(data, 'clientRequestId', 'answers')",
        "UPDATE events SET type = 'v2/' || type WHERE type NOT LIKE 'item/%'",
    ],
)
def test_a_store_that_is_no_longer_understood_is_never_healthy(bb, migration):
    for number in range(6):
        bb.thread(str(number))
    bb.store.db.execute(migration)
    bb.wait(minutes=5)
    result = look(bb, complete=False)
    assert (result.exit_status, rules(result)) == (3, ["blind_source"])
