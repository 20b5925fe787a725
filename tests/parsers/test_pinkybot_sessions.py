"""Restarts, messages, settings and tasks. Each story is one agent's, and all lie in one install."""

# ruff: noqa: E501

import gzip

import pytest

from tests.parsers import claude_rows
from tests.parsers.model import Model, epoch, from_finch, moment
from tests.parsers.pinkybot_install import Install

KILL = "tmux[{a}]: inflight head aged 611.0s > 600.0s, transcript quiet + REPL not idle — REPL stuck; scheduling force_restart (deque depth=3)"
REQUEUE = "tmux[{a}]: requeued 2 turn(s) for replay after force_restart (tail=2/2, unaccepted_head=no, in_hand=no)"
RESPAWN = [
    "tmux[{a}]: force_restart",
    "tmux[{a}]: disconnected",
    "tmux[{a}]: force_restart complete (wake_reason=wake_resume)",
]
CONNECT = "tmux[{a}]: connected, session=pinky-{a}, worker started, wake_reason="
SDK_START = ["streaming[{a}]: connected, reader loop started", "streaming[{a}]: sent wake prompt (resume)"]
STATE = "transport_state[{a}-tmux]: connected → reconnecting via user_agent [result=owned] reason='force_restart'"
INJECTED = "broker: injected agent message finch -> {a} (confirmed=False)"
OFFLINE = "broker: can't deliver agent message to {a} — not connected"

RESTARTS = {
    "watchdog": ([KILL, REQUEUE, STATE, *RESPAWN], ["watchdog"]),
    "loop_on_a_plateau": ([KILL, REQUEUE, *RESPAWN] * 3, ["watchdog"] * 3),
    "never_started": (["tmux[{a}]: WATCHDOG_NEVER_STARTED_RESTART age_s=700 — scheduling force_restart (deque depth=1)", *RESPAWN], ["watchdog"]),
    "long_turn_left_alone": (["tmux[{a}]: inflight head aged 700.0s but transcript is growing (deque depth=2)", "tmux[{a}]: inflight head aged 700.0s and REPL is idle (deque depth=2)", "tmux[{a}]: WATCHDOG_STALE_LIVE_STATUS_VETO deque depth=2"], []),
    "quoted_kill": (["api: waking agent finch with prompt: " + KILL, "  " + KILL], []),
    "respawn_with_no_reason": (RESPAWN, ["respawn"]),
    "first_start": ([CONNECT + "wake_new_session"], ["start"]),
    "idle_sleep": (["tmux[{a}]: idle_sleep", "tmux[{a}]: disconnected", "tmux[{a}]: idle_sleep complete", CONNECT + "wake_resume"], ["sleep"]),
    "context_restart": (["tmux[{a}]: disconnected", CONNECT + "wake_context_restart"], ["context"]),
    "sdk_context_restart": (["streaming[{a}]: disconnected", "streaming[{a}]: sent wake prompt (reason=context_restart)"], ["context"]),
    "stopped": (["streaming[{a}]: disconnected", "api: agent {a} force-stopped, closed 1 session(s)"], ["stop"]),
    "sdk_crash": (["streaming[{a}]: reader loop error: Command failed with exit code -9", "Error output: see stderr", "streaming[{a}]: attempting reconnect #1", "streaming[{a}]: disconnected", *SDK_START], ["crash"]),
    "deploy": (["INFO:     Shutting down", "streaming[{a}]: disconnected", "[pinky] Starting API server", *SDK_START], ["daemon"]),
}  # fmt: skip
HANDOVERS = {
    "injected": ([INJECTED], "handed"),
    "injected_in_april": (["broker: injected agent message finch -> {a}", "streaming[{a}]: turn complete (total: 2)"], "finished"),
    "woken_for_it": ([OFFLINE, "api: agent message finch -> {a} — target offline, auto-waking", INJECTED], "handed"),
    "dropped_as_a_phantom": ([INJECTED, "tmux[{a}]: DROPPING unconsumed phantom turn after 3 replay(s) (cap=3)"], "dropped"),
    "offline": ([OFFLINE], "failed"),
    "could_not_be_woken": ([OFFLINE, "api: auto-wake failed for {a}: spawn timed out"], "failed"),
    "handoff_failed": (["broker: agent message handoff failed finch -> {a}"], "failed"),
    "dropped_by_tmux": ([INJECTED, "tmux[{a}]: turn delivery raised: paste failed"], "dropped"),
    "dropped_while_injecting": (["tmux[{a}]: not connected (state=dead), dropping message", INJECTED], "dropped"),
    "dropped_at_the_replay_cap": ([INJECTED, "tmux[{a}]: DROPPING plain turn after 3 replay(s) (cap=3)"], "dropped"),
    "read_says_nothing": ([], None),
}  # fmt: skip


def stories(install):
    for agent, (lines, _) in (RESTARTS | HANDOVERS).items():
        install.agent(agent)
        if agent in HANDOVERS:
            install.message(0, agent)
        install.log(*(line.format(a=agent) for line in lines))


def messages(install, claude):
    for agent in ("purposes", "twins", "slow_start", "bounded"):
        install.agent(agent)
    first = install.message(1, "purposes", "a", content_type="task_request", read=0)
    install.message(2, "purposes", "b", content_type="task_response", parent_message_id=first)
    install.message(3, "purposes", "c", metadata='{"auto_routed": true}')
    install.message(4, "purposes", "d", to_session="*", message_type="broadcast")
    install.message(5, "purposes", "e", metadata="not JSON")
    for t in (10.1, 10.6):
        install.message(t, "twins", "status?")
    twice = [
        row for t in (11, 20) for row in (claude_rows.prompt(t, from_finch("status?", 10)), claude_rows.says(t + 1))
    ]
    claude_rows.write(claude, "twins", "twins", twice)
    for agent, handed in ("both_woke_it", 2), ("the_second_woke_it", 1):
        install.agent(agent)
        for t in (21, 22):
            install.message(t, agent)
            install.log(OFFLINE.format(a=agent))
        install.log(*[INJECTED.format(a=agent)] * handed)
    install.message(30, "slow_start")
    install.add("streaming_session_labels", agent_name="slow_start", label="main", session_id="labelled")
    claude_rows.write(claude, "moved", "labelled", [claude_rows.prompt(38, from_finch("Review the parser", 37))])
    install.message(100, "bounded")
    install.log("tmux[bounded]: disconnected")
    install.message(200, "bounded")
    install.log(f"tmux[bounded]: verdict_wedged_inputs head_started_at={epoch(0)} age_s=611.0 depth=3")
    install.log("tmux[bounded]: turn delivery raised: https://api.telegram.org/bot123456789:" + "x" * 35)


def settings_and_tasks(install):
    install.agent("disabled", enabled=0, updated_at=epoch(50))
    install.agent("retired", status="retired", updated_at=epoch(50))
    install.agent("unwatched", watchdog_config='{"enabled": false}', updated_at=epoch(50))
    install.agent("holder", watchdog_config="{}", working_status="working", last_seen_at=epoch(9000))
    task = {"title": "Runbook", "assigned_agent": "holder", "created_by": "finch", "updated_at": epoch(61)}
    number = install.add("tasks", status="in_progress", **task)
    install.add("tasks", status="pending", **task)
    for t, author, content in (60, "holder", "Claimed and started work"), (500, "holder", "Half"), (900, "finch", "?"):
        install.add("task_comments", task_id=number, author=author, content=content, created_at=epoch(t))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, install = tmp_path_factory.mktemp("fleet"), Install()
    stories(install)
    messages(install, folder / "claude")
    settings_and_tasks(install)
    return Model(install.write(folder / "pinkybot"), folder / "claude")


@pytest.mark.parametrize("agent", RESTARTS)
def test_restart(model, agent):
    assert model.of(agent, "restarts", "cause") == RESTARTS[agent][1]


@pytest.mark.parametrize("agent", HANDOVERS)
def test_handover(model, agent):
    assert model.of(agent, "messages", "handover") == [HANDOVERS[agent][1]]


def test_no_story_is_taken_for_a_damaged_source(model):
    assert model.problems == []


@pytest.mark.parametrize("agent", ["watchdog", "loop_on_a_plateau"])
def test_a_watchdog_restart_has_its_wait_depth_and_replays(model, agent):
    assert set(model.of(agent, "restarts", "waited_s", "depth", "requeued", "came_back")) == {(611, 3, 2, True)}


def test_a_resume_keeps_the_context_and_a_new_session_does_not(model):
    assert model.of("sdk_crash", "restarts", "fresh") == [False]
    assert model.of("first_start", "restarts", "fresh") == [True]


def test_replies_and_announcements_are_told_from_work(model):
    assert model.of("purposes", "messages", "purpose") == ["work", "reply", "automatic", "announcement", "work"]
    assert model.of("purposes", "messages", "unread") == [True, False, False, False, False]


def test_two_sends_in_one_second_are_no_replay(model):
    assert model.of("twins", "messages", "deliveries") == [1, 1]


def test_a_header_stamped_after_an_auto_wake_finds_its_row_through_the_sessions_label(model):
    assert model.of("slow_start", "messages", "sent_at", "delivered_at") == [(moment(30), moment(38))]


def test_a_line_has_only_the_bounds_that_its_neighbours_give(model):
    bounds = {event: times for event, *times in model.of("bounded", "log_events", "event", "earliest", "latest")}
    assert bounds["disconnected"] == [moment(100), moment(200)]
    assert bounds["watchdog_verdict"] == [moment(611), moment(611)]
    assert bounds["delivery_raised"] == [moment(611), None]


def test_a_bot_token_in_the_log_is_masked(model):
    assert model.of("bounded", "log_events", "text")[-1].endswith("/bot[masked]")


def test_settings_date_from_their_rows_last_change(model):
    columns = ("disabled_since", "watchdog_off_since")
    assert model.of("disabled", "agents", *columns) == model.of("retired", "agents", *columns) == [(moment(50), None)]
    assert model.of("unwatched", "agents", *columns) == [(None, moment(50))]


def test_a_status_column_is_no_sign_of_life(model):
    assert model.of("holder", "agents", "busy", "last_active_at") == [(False, None)]


def test_a_claim_is_timed_by_its_holders_comments(model):
    assert model.of("holder", "claims", "claimed_at", "touched_at", "released_at") == [(moment(60), moment(500), None)]


@pytest.fixture
def two_messages():
    install = Install()
    install.agent("wren")
    install.log("[pinky] Starting API server")
    for t in (100, 200):
        install.message(t, "wren")
        install.log("tmux[wren]: disconnected")
    return install


def test_lines_are_paired_with_rows_from_the_end_and_across_archives(two_messages, tmp_path):
    two_messages.message(300, "wren")
    archived, two_messages.lines = two_messages.lines[3:5], two_messages.lines[5:]
    root = two_messages.write(tmp_path)
    (root / "logs/api.log.2026-05-04.gz").write_bytes(gzip.compress("".join(f"{line}\n" for line in archived).encode()))
    (root / "logs/api.log.2026-05-05.gz.part").write_bytes(b"\x1f\x8b unfinished")
    model = Model(root)
    assert model.of("wren", "restarts", "earliest", "latest") == [(moment(200), moment(300))]
    assert model.problems == []


def test_a_logged_message_with_no_row_is_reported_as_a_deleted_wal(two_messages, tmp_path):
    two_messages.log("comms: finch -> wren (direct, 1 recipients)")
    [problem] = Model(two_messages.write(tmp_path)).problems
    assert "deleted WAL" in problem


def test_a_corrupt_database_is_not_also_reported_as_a_deleted_wal(two_messages, tmp_path):
    root = two_messages.write(tmp_path)
    (root / "data/conversations_agent_comms.db").write_bytes(b"not a database" * 500)
    [problem] = Model(root).problems
    assert "corrupt" in problem


def test_a_start_with_no_shutdown_before_it_is_a_crash_for_sdk_sessions_alone(two_messages, tmp_path):
    two_messages.agent("child", transport="sdk")
    two_messages.agent("pane", transport="tmux")
    two_messages.log("[pinky] Starting API server")
    model = Model(two_messages.write(tmp_path))
    assert (model.of("child", "restarts", "cause"), model.of("pane", "restarts", "cause")) == (["crash"], [])


def test_messages_that_waited_for_one_start_are_each_handed_over(model):
    assert model.of("both_woke_it", "messages", "handover") == ["handed", "handed"]
    assert model.of("the_second_woke_it", "messages", "handover") == ["failed", "handed"]


def test_equal_texts_of_one_second_arrive_in_the_order_sent(model):
    assert model.of("twins", "messages", "delivered_at") == [moment(11), moment(20)]
