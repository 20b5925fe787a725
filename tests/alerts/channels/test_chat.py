import re

import pytest

from sweeper.store.outbox import Condition
from tests.alerts.cases import MARKUP, closed, incident, many, saying
from tests.alerts.services import Discord, Ntfy, Slack, Telegram


def test_slack_gets_no_live_markup(rig):
    slack = rig.add(Slack)
    rig.sweep(saying(MARKUP))
    [body] = slack.bodies
    assert b"<" not in slack.taken[0].body
    assert b"&lt;!channel&gt;" in slack.taken[0].body
    assert {text["type"] for b in body["blocks"] for text in b.get("elements") or [b["text"]]} == {"plain_text"}
    assert (body["mrkdwn"], body["unfurl_links"], body["unfurl_media"]) == (False, False, False)


def test_slack_is_never_cut_inside_an_entity(rig):
    slack = rig.add(Slack)
    rig.sweep(saying("&" * 5000))
    text = slack.bodies[0]["blocks"][1]["text"]["text"]
    assert text.endswith("(cut)")
    assert not re.search("&(?!amp;)", text)


@pytest.mark.parametrize("shape", [Slack, Telegram])
def test_messages_keep_the_services_pace(rig, shape):
    service = rig.add(shape)
    rig.sweep()
    rig.sweep(*many(3))
    assert (len(service.requests), len(service.taken), rig.clock.slept) == (3, 3, [1, 1])


def test_discord_gets_the_fleets_words_only_as_code(rig):
    discord = rig.add(Discord, thread_id=77)
    rig.sweep(saying(MARKUP))
    [body] = discord.bodies
    assert re.fullmatch(r"\*\*Critical:\*\* `[^`\n]+`\n```text\n[^`]+sweeper ack aaa111\n```", body["content"])
    assert (body["allowed_mentions"], body["flags"]) == ({"parse": []}, 4)
    assert discord.taken[0].query == {"wait": "true", "thread_id": "77"}


def test_telegram_gets_the_fleets_words_only_as_code(rig):
    telegram = rig.add(Telegram, thread_id="9")
    rig.sweep(saying(MARKUP))
    [body] = telegram.bodies
    assert re.fullmatch(r"<b>Critical:</b> <code>[^<>]+</code>\n<pre>[^<>]+</pre>", body["text"])
    assert (body["message_thread_id"], body["disable_notification"]) == (9, False)


def test_telegram_follows_a_group_that_has_moved_and_remembers_it(rig):
    telegram = rig.add(Telegram)
    telegram.chat = -1002345678901234
    rig.sweep(incident())
    rig.sweep(closed(incident()))
    assert [request.json["chat_id"] for request in telegram.requests] == [-42, telegram.chat, telegram.chat]


@pytest.mark.parametrize(
    ("shape", "answer", "wait"),
    [
        (Discord, (429, {"retry_after": 2.5}, {"retry-after": 3}), 2.5),
        (Telegram, (429, {"ok": False, "parameters": {"retry_after": 7}}), 7),
        (Ntfy, (429, {"code": 42901}), 5),
    ],
)
def test_a_short_wait_in_the_services_own_terms_is_waited_out(rig, shape, answer, wait):
    service = rig.add(shape)
    service.script = [answer]
    rig.sweep(incident())
    assert (rig.clock.slept, len(service.taken)) == ([wait], 1)


@pytest.mark.parametrize(
    ("shape", "answer", "condition", "minutes"),
    [
        (Slack, (400, "invalid_payload"), Condition.OK, None),
        (Slack, (400, "invalid_token"), Condition.DEAD, 1),
        (Slack, (410, "channel_is_archived"), Condition.DEAD, None),
        (Discord, (404, {"code": 10015}), Condition.DEAD, None),
        (Discord, (400, {"code": 220001}), Condition.DEAD, 1),
        (Discord, (400, {"code": 50035}), Condition.OK, None),
        (Telegram, (400, {"description": "Bad Request: chat not found"}), Condition.DEAD, 1),
        (Telegram, (403, {"description": "Forbidden: bot was kicked"}), Condition.DEAD, 1),
        (Telegram, (400, {"description": "Bad Request: message is too long"}), Condition.OK, None),
        (Ntfy, (429, {"code": 42908}), Condition.BUSY, 60),
    ],
)
def test_a_dead_endpoint_is_told_from_a_busy_one_and_from_a_bad_message(rig, shape, answer, condition, minutes):
    rig.add(shape).outage = answer
    rig.sweep(incident())
    status = rig.status
    assert (status.condition, status.refused) == (condition, int(condition is Condition.OK))
    assert (status.retry_at and (status.retry_at - rig.clock()).total_seconds() / 60) == minutes


def test_ntfy_is_loud_for_loss_and_quiet_for_its_end(rig):
    ntfy = rig.add(Ntfy)
    rig.sweep(incident())
    rig.sweep(closed(incident()))
    assert [(body["topic"], body["priority"]) for body in ntfy.bodies] == [("s3cretpath", 5), ("s3cretpath", 2)]
    assert "markdown" not in ntfy.bodies[0]


def test_ntfy_takes_the_topic_from_its_own_key_too(rig):
    ntfy = rig.add(Ntfy, topic="crew")
    rig.tables[0]["url"] = ntfy.root
    rig.sweep(incident())
    assert ntfy.bodies[0]["topic"] == "crew"
    del rig.tables[0]["topic"]
    assert "names no valid topic" in rig.status.problem


def test_ntfy_json_never_goes_to_what_it_would_take_for_a_topic(rig):
    ntfy = rig.add(Ntfy, topic="crew")
    rig.sweep(incident())
    assert {request.path for request in ntfy.requests} == {"/s3cretpath/"}
