"""Each story is one agent's one fire: what the scheduler logged, its ledger row, and the outcome and failure."""

# ruff: noqa: E501

import sqlite3
from contextlib import closing

import pytest

from tests.parsers import claude_rows
from tests.parsers.model import Model, epoch, moment
from tests.parsers.pinkybot_install import Install

UNDELIVERED = "FIRED BUT UNDELIVERED schedule {S} for agent '{a}': "
NO_RECEIPT = UNDELIVERED + "wake callback returned no positive receipt"
TIMEOUT = UNDELIVERED + "delivery receipt timed out after 600s"
ABANDONED = (
    "RECEIPT_ABANDONED schedule {S} for agent '{a}' fired_at={fired} age_s=1800.0 ceiling_s=3600.0 abandoned=True"
)
STALE = "_STALE_DROPPED pending #900, schedule {S} for agent '{a}': age_s=3610.0 max_age_s=3600.0 discarded=True"
LATER_COLUMNS = {"accepted_at": 0, "failed_at": 0, "last_error": "", "abandoned_at": 0}

ERAS = {
    "april": {
        "handed": (["woke {a} via streaming main"], None, "handed", None),
        "skipped": (["no streaming main session for {a}, skipping wake"], None, "failed", "skipped"),
        "raised": (["wake callback failed for {a}: no such directory"], None, "failed", "error"),
        "a_later_trigger_is_skipped": (["woke {a} via streaming main", "no streaming main session for {a}, skipping wake"], None, "handed", None),
        "nothing_logged": ([], None, None, None),
    },
    "outbox": {
        "confirmed": (["queued confirmed-delivery wake for {a} via streaming main", "delivery confirmed for schedule {S} for agent '{a}'"], None, "delivered", None),
        "no_receipt": (["queued confirmed-delivery wake for {a} via streaming main", NO_RECEIPT], {}, "failed", "no_receipt"),
        "no_receipt_for_want_of_a_session": (["no streaming main session for {a}, skipping wake", NO_RECEIPT], {}, "failed", "no_receipt"),
        "a_later_trigger_is_accepted": ([NO_RECEIPT, "wake accepted for {a} via streaming main"], {}, "failed", "no_receipt"),
        "another_wake_of_the_tick_is_accepted": (["wake accepted for {a} via streaming main", NO_RECEIPT], {}, "failed", "no_receipt"),
        "accepted": (["wake accepted for {a} via streaming main"], None, "delivered", None),
        "timeout": ([TIMEOUT], {}, "failed", "timeout"),
        "canceled": ([UNDELIVERED + "delivery canceled before confirmation"], {}, "failed", "canceled"),
        "could_not_start": ([UNDELIVERED + "wake callback raised OSError: no tmux"], {}, "failed", "error"),
        "still_waiting": (["receipt still pending for schedule {S} for agent '{a}', but its prompt is already pasted"], None, "pending", None),
        "replayed": ([NO_RECEIPT, "persisted wake delivery confirmed for schedule {S} for agent '{a}'"], None, "delivered", "no_receipt"),
        "replay_failed": ([NO_RECEIPT, "persisted wake #{row} for '{a}' remains pending: no positive receipt"], {}, "failed", "no_receipt"),
        "parked": ([TIMEOUT, "PERSISTED_WAKE_PARKED pending #{row}, schedule {S}, fired_at={fired}, attempts=5 for agent '{a}'"], {"parked_at": epoch(900)}, "parked", "timeout"),
        "not_stored": ([NO_RECEIPT, "SCHEDULER_WAKE_PERSIST_FAILURE schedule {S} for agent '{a}': OperationalError: locked"], None, "failed", "no_receipt"),
    },
    "ledger": {
        "a_row_is_mostly_a_success": ([], {"accepted_at": epoch(1)}, "delivered", None),
        "accepted_beats_an_old_error": ([TIMEOUT], {"failed_at": epoch(600), "last_error": "delivery receipt timed out after 600s", "accepted_at": epoch(700)}, "delivered", "timeout"),
        "reason_only_in_the_row": ([], {"failed_at": epoch(1), "last_error": "wake callback returned no positive receipt"}, "failed", "no_receipt"),
        "deferred": (["deferring 1 fired schedule(s) for agent '{a}' until the next turn-idle boundary"], {}, "pending", None),
        "abandoned": ([ABANDONED], {"abandoned_at": epoch(1800)}, "abandoned", None),
        "late_receipt": ([ABANDONED, "late positive receipt retired abandoned schedule {S} for agent '{a}' fired_at={fired}"], {"abandoned_at": epoch(1800), "accepted_at": epoch(2000)}, "delivered", None),
        "collapsed": (["RECURRENCE_COLLAPSED pending #901, schedule {S} for agent '{a}': fired_at={fired} superseded_by_fired_at=1999999999.0"], None, "dropped", None),
        "discarded": (["PERSISTED_WAKE_DISCARDED pending #{row} by agent '{a}'"], {}, "dropped", None),
        "quarantined": (["PERSISTED_WAKE_ZOMBIE_QUARANTINED pending #{row}, schedule #{id} for agent '{a}': schedule disabled; ok"], {"parked_at": epoch(60)}, "parked", None),
        "discarded_with_no_line": ([NO_RECEIPT], {"parked_at": epoch(60), "last_error": "retired via discard"}, "dropped", "no_receipt"),
        "collapsed_with_no_line": ([], {"parked_at": epoch(60), "last_error": "recurrence collapsed into newer pending fire fired_at=1.0"}, "dropped", None),
        "superseded_with_no_line": ([], {"parked_at": epoch(60), "last_error": "terminal replay policy: recurrence superseded by accepted fire at 1.0"}, "dropped", None),
        "switched_off_and_on_again": ([], {"parked_at": epoch(60), "last_error": "terminal replay policy: schedule disabled"}, "dropped", None),
        "out_of_attempts": ([], {"parked_at": epoch(60), "last_error": "delivery attempts exhausted"}, "parked", "error"),
        "held_for_a_drain": (["OUTBOX_DRAIN_EXTENSION_EXPIRED agent='{a}' oldest_fired_at={fired}"], {"drain_parked_at": epoch(1800)}, "pending", None),
        "pasted_and_session_lost": (["PASTED_UNCONFIRMED_SESSION_LOST: outcome unknown for schedule '{a}' fired_at={fired}"], {"pasted_at": epoch(1)}, "abandoned", None),
        "accepted_after_the_clock": ([], {"accepted_at": epoch(86400)}, "pending", None),
        "stale_and_deleted": (["PERSISTED_WAKE" + STALE], None, "dropped", None),
        "stale_before_any_try": (["COHORT" + STALE], None, "dropped", None),
    },
}  # fmt: skip


def tell(install, era, agent, lines, row, name=None, **schedule):
    name = name or agent
    install.agent(agent)
    number, ledger_id = install.schedule(agent, 0, name, **schedule), None
    install.fire(0, agent, name)
    if row is not None:
        row = {"schedule_id": number, "agent_name": agent, "schedule_name": name, "prompt": "Check the queue"} | row
        usual = {"fired_at": epoch(0), "created_at": epoch(1), "parked_at": 0} | (
            LATER_COLUMNS if era == "ledger" else {}
        )
        ledger_id = install.add("pending_schedule_wakes", **usual | row)
    words = {"a": agent, "S": f"'{name}' (#{number})", "id": number, "row": ledger_id, "fired": epoch(0)}
    install.log(*(f"scheduler: {line.format(**words)}" for line in lines))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eras")
    installs = {era: Install() for era in ERAS}
    for era, stories in ERAS.items():
        for agent, (lines, row, *_) in stories.items():
            tell(installs[era], era, agent, lines, row)
    installs["ledger"].lines.sort(key=lambda line: "firing schedule" not in line)  # all fired in one tick

    april, outbox = installs["april"], installs["outbox"]
    tell(april, "april", "apostrophe", ["woke {a} via streaming main"], None, "wren's reminder")
    tell(april, "april", "no_prompt", [], None, "nightly", prompt="")
    tell(april, "april", "one_shot", [], None, enabled=0, one_shot=1)
    tell(april, "april", "switched_off", [], None, enabled=0)
    tell(april, "april", "quoted", ["woke {a} via streaming main"], None)
    april.log("api: waking agent finch with prompt: scheduler: no streaming main session for quoted, skipping wake...")
    april.agent("namesakes")
    for prompt in ("First", "Second"):
        april.schedule("namesakes", 0, prompt=prompt)
        april.fire(0, "namesakes")
    tell(
        outbox,
        "outbox",
        "chat_post",
        [UNDELIVERED + "direct send raised OSError: down"],
        None,
        direct_send=1,
        target_channel="42",
    )
    tell(outbox, "outbox", "late_text", [NO_RECEIPT], {"created_at": epoch(400)})
    tell(outbox, "outbox", "slow_success", [TIMEOUT], {})
    noted = "Note: 2 fires of recurring schedule 'slow_success' were dropped.\n\nCheck the queue"
    claude_rows.write(folder / "claude", "slow_success", "s", [claude_rows.prompt(1, noted), claude_rows.says(700)])
    return Model(*(install.write(folder / era) for era, install in installs.items()), folder / "claude")


@pytest.mark.parametrize(("era", "agent"), [(era, agent) for era, stories in ERAS.items() for agent in stories])
def test_story(model, era, agent):
    *_, outcome, failure = ERAS[era][agent]
    assert model.of(agent, "wakes", "fired_at", "outcome", "failure") == [(moment(0), outcome, failure)]


def test_no_era_is_taken_for_a_damaged_source(model):
    assert model.problems == []


def test_a_timeout_is_a_success_if_the_transcript_has_the_prompt(model):
    assert model.of("slow_success", "wakes", "delivered", "delivered_at") == [(True, moment(1))]
    assert model.of("timeout", "wakes", "delivered") == [False]


def test_only_the_gap_since_the_fire_shows_that_a_failure_was_instant(model):
    assert model.of("no_receipt", "wakes", "failed_at") == [moment(1)]
    assert model.of("late_text", "wakes", "failed_at") == [moment(400)]


def test_a_pending_row_will_replay_and_a_parked_one_will_not(model):
    assert model.of("no_receipt", "wakes", "replay_row") == ["1"]
    assert model.of("parked", "wakes", "replay_row") == [None]


def test_a_name_may_hold_an_apostrophe(model):
    assert model.of("apostrophe", "wakes", "schedule", "outcome") == [("wren's reminder", "handed")]


def test_an_empty_prompt_is_sent_as_the_schedules_name(model):
    assert model.of("no_prompt", "wakes", "prompt") == ["Scheduled wake: nightly"]


def test_a_one_shot_that_switched_itself_off_is_still_owed(model):
    assert model.of("one_shot", "wakes", "withdrawn") == [False]
    assert model.of("switched_off", "wakes", "withdrawn") == [True]


def test_a_fire_that_was_called_off_is_withdrawn_and_one_that_was_given_up_is_not(model):
    assert {agent for agent in ERAS["ledger"] if model.of(agent, "wakes", "withdrawn") == [True]} == {
        *("discarded", "collapsed", "quarantined", "switched_off_and_on_again"),
        *("discarded_with_no_line", "collapsed_with_no_line", "superseded_with_no_line"),
    }


def test_the_ledger_replays_only_a_young_row_that_was_never_pasted_and_is_its_schedules_newest(tmp_path):
    install, young = Install(), 2.5 * 3600
    stories = {
        "young": [(young, {})],
        "held": [(young, {"drain_parked_at": epoch(young + 60)})],
        "pasted": [(young, {"pasted_at": epoch(young + 1)})],
        "old": [(3600, {})],
        "overtaken": [(young - 600, {}), (young, {"accepted_at": epoch(young + 1)})],
        "switched_off": [(young, {})],
    }
    for agent, fires in stories.items():
        install.agent(agent)
        number = install.schedule(agent, fires[-1][0], enabled=agent != "switched_off")
        for t, row in fires:
            names = {"schedule_id": number, "agent_name": agent, "schedule_name": "check"}
            install.add("pending_schedule_wakes", **names, fired_at=epoch(t), **LATER_COLUMNS | row)
    model = Model(install.write(tmp_path))
    assert [agent for agent in stories if any(model.of(agent, "wakes", "replay_row"))] == ["young", "held"]


def test_a_quoted_log_line_is_no_event(model):
    assert model.of("quoted", "wakes", "outcome") == ["handed"]


def test_schedules_of_one_name_keep_their_own_prompts(model):
    assert model.of("namesakes", "wakes", "prompt") == ["First", "Second"]


def test_a_post_to_a_chat_is_no_wake(model):
    assert model.of("chat_post", "wakes", "outcome") == []


def test_a_live_sweep_knows_which_fires_were_due_in_the_schedules_own_zone(tmp_path):
    install = Install()
    install.agent("wren")
    install.schedule("wren", -3600, "tokyo", cron="30 19 * * *", timezone="Asia/Tokyo")
    install.schedule("wren", 2 * 3600, "on time", cron="0 11 * * *")
    install.schedule("wren", -3600, "named", cron="10 7-11/4 * MAY mon-fri")
    install.schedule("wren", -3600, "weekend", cron="10 * * * sat,sun")
    install.schedule("wren", -3600, "nonsense", cron="*/0 9-x * * *")
    install.schedule("wren", -3600, "off", cron="0 * * * *", enabled=0)
    wakes = Model(install.write(tmp_path), live=True).of("wren", "wakes", "outcome", "schedule", "fired_at")
    assert [wake[1:] for wake in wakes if wake[0] == "missed"] == [("tokyo", moment(5400)), ("named", moment(7800))]


def test_fires_of_a_disabled_agent_are_not_owed_once_it_is_enabled_again(tmp_path):
    install = Install()
    install.agent("wren", enabled=0, updated_at=epoch(100))
    install.schedule("wren", 7200)
    for t in (0, 3600, 7200):
        install.fire(t, "wren")
    root = install.write(tmp_path)

    def enable():
        with closing(sqlite3.connect(root / "data/conversations_agents.db")) as db, db:
            db.execute("UPDATE agents SET enabled = 1, updated_at = ?", [epoch(4000)])

    assert Model(root, then=enable).of("wren", "wakes", "withdrawn") == [False, True, False]
