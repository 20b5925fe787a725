"""Each story is one agent's rollouts, the outcomes of its turns, and the fate and deliveries of its messages."""

# ruff: noqa: E501

import json

import pytest

from tests.parsers.codex_rows import (
    answers,
    calls,
    ends,
    event,
    header,
    item,
    legacy_prompt,
    message,
    numbered,
    prompt,
    restamped,
    returns,
    row,
    says,
    starts,
    write,
)
from tests.parsers.model import Model, from_finch, iso, moment

WORK, MORE = from_finch("Review the parser"), from_finch("And the docs", 5)
INBOX = json.dumps({"result": "Inbox: 1 message(s) (1 unread total)\n[#41] From finch\nReview it"})
CONTEXT = "<environment_context>\n  <cwd>/work/AGENT</cwd>\n</environment_context>"
ASKED = [header(0), starts(0), message(0, "developer", "Be brief"), message(0, "user", CONTEXT), *prompt(0, WORK)]
WHOLE = [*ASKED, calls(1), returns(2), says(3), ends(4)]
NEXT = [starts(600, "b"), *prompt(600, "Carry on", "b"), says(601), ends(602, "b")]
WOKEN = [header(0), starts(0), *prompt(0, "Wake")]
OLD_ASKED = [header(0), starts(0), *legacy_prompt(0, WORK)]
OLD_WHOLE = [*OLD_ASKED, says(3), event(3, "agent_message", message="Done."), ends(4)]
OLD_NEXT = [starts(600, "b"), *legacy_prompt(600, "Carry on"), says(601), ends(602, "b")]
UNMARKED = [header(0), message(0, "user", CONTEXT), *legacy_prompt(1, WORK)]
BARE = [message(0, "user", CONTEXT), message(0, "user", WORK), calls(0), returns(0), says(0)]
DONE, DIED, RUNNING = [("done", 1)], [("died", 1)], [("running", 1)]
HOOK = '<hook_prompt hook_run_id="stop:1">1 new message(s):\n  [2026-05-04T09:00:02Z] finch: Tag it</hook_prompt>'
INBOX_SCRIPT = "~/.agents/skills/agmsg/scripts/inbox.sh crew wren"
REVIEWED = [*legacy_prompt(61, "Review"), event(62, "exited_review_mode"), says(62), ends(63, "r", None)]

STORIES = {
    "whole_turn": ([numbered(*WHOLE)], "completed", DONE),
    "call_with_no_output": ([numbered(*ASKED, calls(1))], "open", RUNNING),
    "killed_and_resumed": ([numbered(*ASKED, calls(1), *NEXT)], "died completed", DIED),
    "new_thread_proves_nothing": ([numbered(*ASKED, calls(1)), numbered(header(600, "new"), *NEXT)], "open completed", RUNNING),
    "usage_limit": ([numbered(*ASKED, ends(1, answer=None, error={"message": "No more", "codex_error_info": "usage_limit_exceeded"}))], "failed", DIED),
    "error_as_an_object": ([numbered(*ASKED, ends(1, answer=None, error={"message": "Gone", "codex_error_info": {"http_connection_failed": {"http_status_code": 502}}}), *NEXT)], "failed completed", DIED),
    "works_and_says_nothing": ([numbered(*ASKED, calls(1), returns(2), ends(3, answer=None))], "completed", DONE),
    "interrupt": ([numbered(*ASKED, calls(1), message(2, "user", "<turn_aborted>\nStopped\n</turn_aborted>"), event(2, "turn_aborted", "a", reason="interrupted"), *NEXT)], "stopped completed", [("stopped", 1)]),
    "joins_the_running_turn": ([numbered(*ASKED, calls(1), returns(9), *prompt(9, MORE), says(10), ends(11))], "completed", DONE * 2),
    "replayed": ([numbered(*WHOLE, starts(610, "b"), *prompt(610, WORK, "b"), says(611), ends(612, "b"))], "completed completed", [("done", 2)]),
    "replayed_into_its_own_turn": ([numbered(*ASKED, calls(1), returns(9), *prompt(9, WORK), says(10), ends(11))], "completed", [("done", 2)]),
    "compaction": ([numbered(*WHOLE, starts(60, "c"), row(61, "compacted", replacement_history=[message(0, "user", WORK)["payload"]]), ends(62, "c", None))], "completed completed", DONE),
    "fork": ([numbered(*WHOLE), numbered(header(300, "fork", forked_from_id="AGENT-main"), *NEXT)], "completed completed", DONE),
    "rewind": ([numbered(*WHOLE), numbered(header(300), *NEXT)], "completed completed", DONE),
    "subagent": ([numbered(*WHOLE), numbered(header(2, "sub", {"subagent": {"thread_spawn": {"depth": 1}}}), *restamped(2, ASKED), *NEXT)], "completed", DONE),
    "subagent_reports_back": ([numbered(*ASKED, message(2, "user", f"<subagent_notification>\n{MORE}"), says(3), ends(4))], "completed", DONE),
    "inbox_tool": ([numbered(*WOKEN, calls(1, "mcp__pinky_self__check_inbox"), returns(2, INBOX), *NEXT)], "died completed", DIED),
    "inbox_tool_with_blocks": ([numbered(*WOKEN, calls(1, "check_inbox"), returns(2, [{"type": "input_text", "text": INBOX}]), says(3), ends(4))], "completed", DONE),
    "inbox_tool_behind_a_preamble": ([numbered(*WOKEN, calls(1, "check_inbox"), returns(2, f"Wall time: 0.1 seconds\nOutput:\n{INBOX}"), says(3), ends(4))], "completed", DONE),
    "inbox_as_a_custom_tool": ([numbered(*WOKEN, calls(1, "check_inbox", "custom_tool_call"), returns(2, INBOX, "custom_tool_call_output"), says(3), ends(4))], "completed", DONE),
    "another_tool_prints_an_inbox": ([numbered(*WOKEN, calls(1), returns(2, f"{INBOX}\n{WORK}"), says(3), ends(4))], "completed", []),
    "unreadable_line": ([[*numbered(*ASKED, calls(1)), '{"timestamp": "2026', *numbered(*NEXT)]], "died completed", DIED),
    "v0_142": ([OLD_WHOLE], "completed", DONE),
    "v0_142_error": ([[*OLD_ASKED, ends(1, answer=None), *OLD_NEXT]], "failed completed", DIED),
    "v0_142_compaction": ([[*OLD_WHOLE, starts(60, "c"), ends(62, "c", None)]], "completed completed", DONE),
    "v0_142_escape": ([[*OLD_ASKED, event(1, "turn_aborted", "a"), event(1, "thread_rolled_back"), *OLD_NEXT]], "stopped completed", [("stopped", 1)]),
    "v0_142_fork": ([OLD_WHOLE, [header(300, "fork"), *restamped(300, OLD_WHOLE), *OLD_NEXT]], "completed completed", DONE),
    "v0_142_fork_alone": ([[header(300, "fork"), *restamped(300, OLD_WHOLE), *OLD_NEXT]], "completed completed", DONE),
    "v0_142_fork_of_a_running_turn": ([[*OLD_ASKED, calls(1), returns(700), says(701), ends(702)], [header(300, "fork", forked_from_id="AGENT-main"), *restamped(300, [*OLD_ASKED, calls(1)]), *OLD_NEXT]], "completed completed", DONE),
    "v0_47": ([[*UNMARKED, calls(2), returns(2), says(3), *legacy_prompt(600, "Carry on"), says(601)]], "completed completed", DONE),
    "v0_47_error_leaves_no_row": ([[*UNMARKED, *legacy_prompt(600, "Carry on"), says(601)]], "died completed", DIED),
    "v0_47_interrupt": ([[*UNMARKED, event(2, "turn_aborted", reason="interrupted")]], "stopped", [("stopped", 1)]),
    "v0_25": ([[{"id": "AGENT", "timestamp": iso(0), "instructions": None}, {"record_type": "state"}, *(one["payload"] for one in BARE)]], "completed", DONE),
    "answer_with_no_end": ([numbered(*ASKED, calls(1), returns(2), answers(3), *NEXT)], "completed completed", DONE),
    "answer_with_no_end_and_no_sequel": ([[*OLD_ASKED, answers(3)]], "completed", DONE),
    "remark_with_no_end": ([numbered(*ASKED, answers(3, "commentary"), *NEXT)], "died completed", DIED),
    "unmarked_text_with_no_end": ([[*OLD_ASKED, says(3), *OLD_NEXT]], "died completed", DIED),
    "summary_is_no_answer": ([numbered(*ASKED, calls(1), returns(2), answers(3), item(3, "ContextCompaction"), *NEXT)], "died completed", DIED),
    "stop_hook_brings_work": ([numbered(*ASKED, answers(1), message(3, "user", HOOK), *NEXT)], "died completed", DIED * 2),
    "plan": ([[*OLD_ASKED, calls(1), returns(2), item(3, "Plan"), says(3), ends(4, answer=None)]], "completed", DONE),
    "review": ([numbered(*WHOLE, item(60, "EnteredReviewMode", "r"), starts(60, "inner"), *prompt(60, "Review", "inner"), item(62, "ExitedReviewMode", "r"), says(62), ends(63, "r", None))], "completed completed", DONE),
    "review_is_no_life_in_a_dead_turn": ([numbered(*ASKED, calls(1), item(60, "EnteredReviewMode", "r"), starts(60, "inner"), *NEXT)], "died died completed", DIED),
    "review_with_no_start": ([[*OLD_WHOLE, event(60, "entered_review_mode"), *REVIEWED]], "completed completed", DONE),
    "review_with_two_starts": ([[*OLD_WHOLE, starts(60, "r"), event(60, "entered_review_mode"), starts(60, "inner"), *REVIEWED, *OLD_NEXT]], "completed completed completed", DONE),
    "unknown_last_event": ([numbered(*ASKED, calls(1), returns(2), event(3, "turn_parked", "a"), *NEXT)], "died completed", DIED),
    "unknown_event_in_mid_turn": ([numbered(*ASKED, event(0, "weather"), calls(1), event(599, "thread_settings_applied"), *NEXT)], "died completed", DIED),
    "unknown_abort": ([numbered(*ASKED, calls(1), event(2, "turn_aborted", "a", reason="evicted"))], "failed", DIED),
    "automation": ([numbered(header(0), starts(0), *prompt(0, "Automation: Digest\nAutomation ID: digest"), answers(1), ends(2))], "completed", []),
    "tools": ([numbered(*WOKEN, calls(1, "exec_command", cmd=INBOX_SCRIPT), returns(2, "1 new message(s)"), calls(3, command=["bash", "-lc", INBOX_SCRIPT]), calls(4, cmd=f"{INBOX_SCRIPT}; make"), calls(5), calls(6, None, "web_search_call"), answers(7), ends(8))], "completed", []),
}  # fmt: skip
IN_DOUBT = {
    "stop_hook_brings_work",
    "unknown_abort",
    "unknown_last_event",
    "unmarked_text_with_no_end",
    "unreadable_line",
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    home = tmp_path_factory.mktemp("codex")
    for agent, (files, *_) in STORIES.items():
        for number, rows in enumerate(files):
            write(home, agent, number, rows)
    write(home, "packed", 0, numbered(*WHOLE), packed=True)
    write(home, "archived", 0, numbered(*WHOLE), "archived_sessions")
    write(home, "being_unpacked", 0, numbered(*ASKED), packed=True)
    write(home, "being_unpacked", 0, numbered(*WHOLE))
    write(home, "never_woken", 0, [header(0), message(0, "user", CONTEXT)])
    return Model(home)


@pytest.mark.parametrize("agent", STORIES)
def test_story(model, agent):
    _, outcomes, messages = STORIES[agent]
    assert model.of(agent, "turns", "outcome") == outcomes.split()
    assert model.of(agent, "messages", "fate", "deliveries") == messages
    first, *later = model.of(agent, "turns", "in_doubt")
    assert (first, any(later)) == (agent in IN_DOUBT, False)


def test_no_story_is_taken_for_a_damaged_source(model):
    assert model.problems == []


@pytest.mark.parametrize("agent", ["packed", "archived", "being_unpacked"])
def test_a_cold_rollout_is_read_once(model, agent):
    assert model.of(agent, "messages", "fate", "deliveries") == DONE


def test_an_api_error_is_named(model):
    assert model.of("usage_limit", "turns", "error") == ["rate_limit"]
    assert model.of("error_as_an_object", "turns", "error") == ["http_connection_failed", None]


def test_a_copied_turn_is_dated_by_its_start_and_not_by_the_fork(model):
    assert model.of("v0_142_fork_alone", "deliveries", "delivered_at") == [moment(0)]


@pytest.mark.parametrize("agent", ["inbox_tool", "inbox_tool_with_blocks", "inbox_tool_behind_a_preamble"])
def test_work_from_an_inbox_keeps_the_fleets_id(model, agent):
    assert model.of(agent, "messages", "ref", "sender", "body") == [("41", "finch", "Review it")]


def test_an_intake_names_its_author(model):
    assert set(model.intakes("whole_turn")) == {("cli", None), ("user", WORK)}
    assert model.intakes("automation") == [("timer", "Automation: Digest\nAutomation ID: digest")]
    assert model.intakes("tools") == [("user", "Wake"), (None, "1 new message(s)")]


def test_a_turn_lists_each_tool_once_and_an_inbox_script_with_its_command(model):
    tools = [f"exec_command {INBOX_SCRIPT}", "shell", f"shell {INBOX_SCRIPT}", "web_search"]
    assert model.of("tools", "turns", "tools") == [tools]


def test_only_a_fork_continues_another_thread(model):
    assert model.of("fork", "sessions", "continues") == [None, "fork-main"]
    assert model.of("new_thread_proves_nothing", "sessions", "continues") == [None, None]


def test_a_file_with_no_prompt_is_no_session(model):
    assert model.of("never_woken", "agents", "agent") == []
