"""Each story is one agent's transcripts, the outcomes of its turns, and the fate and deliveries of its messages."""

# ruff: noqa: E501

import json
import re

import pytest

from sweeper.sources.parsing.catalog import load_parsers
from tests.parsers.claude_rows import (
    absorbed,
    api_error,
    aside,
    calls,
    command,
    fires,
    prompt,
    queue,
    resumed,
    returns,
    says,
    system,
    user,
    write,
)
from tests.parsers.model import Model, from_finch, moment

WORK, MORE = from_finch("Review the parser"), from_finch("And the docs", 5)
INBOX = json.dumps({"result": "Inbox: 1 message(s) (1 unread total)\n[#41] From finch (task_request)\nReview it"})
WHOLE = [prompt(0, WORK), calls(1), returns(2), says(3), system(4)]
CUT = [prompt(0, WORK), calls(1)]
NEXT = [prompt(600, "Carry on"), says(601), system(602)]
DONE, DIED, RUNNING = [("done", 1)], [("died", 1)], [("running", 1)]
KILLED = "Exit code 137\n[Request interrupted by user for tool use]"
TAKEN_UP = [("taken_up", 1)]
FETCH = [calls(1, "mcp__pinky-self__check_inbox"), returns(2, INBOX)]
PEER = {"origin": {"kind": "peer", "name": "lead"}, "promptSource": "system"}
BROKE = api_error(70, "server_error", 500)
LISTING = "1 new message(s):\n  [2026-05-04T09:00:02Z] finch: Tag the release"
SCRIPTS = "~/.agents/skills/agmsg/scripts"

STORIES = {
    "whole_turn": ([WHOLE], "completed", DONE),
    "headless": ([[queue(0, "enqueue", WORK), queue(0, "dequeue"), prompt(0, WORK, "sdk"), says(1)]], "completed", DONE),
    "stop_hook_ends_it": ([[user(0, WORK), says(1, stop=None), system(2, "stop_hook_summary")]], "completed", DONE),
    "wrapped_paste": ([[prompt(0, f'\n\n<pasted_content id="a1f0">\n{WORK}\n</pasted_content id="a1f0">'), says(1)]], "completed", DONE),
    "behind_a_draft": ([[prompt(0, f"half a thought{WORK}"), says(1)]], "completed", DONE),
    "bookkeeping_repeats_the_prompt": ([[*WHOLE, {"type": "last-prompt", "lastPrompt": WORK}, {"type": "api-request-blob", "content": WORK}]], "completed", DONE),
    "tool_with_no_result": ([CUT], "open", RUNNING),
    "exit_is_no_progress": ([[*CUT, returns(2, "Interrupted"), {"type": "cost-state"}]], "open", RUNNING),
    "last_word_while_exiting": ([[*CUT, returns(9, KILLED), says(10), *NEXT]], "died completed", DIED),
    "work_goes_on_after_a_killed_tool": ([[*CUT, returns(9, KILLED), says(40), *NEXT]], "completed completed", DONE),
    "resumed_after_a_crash": ([[*CUT, resumed(599), *NEXT]], "died completed", DIED),
    "resumed_in_2_1_200": ([[*CUT, user(598, "Continue from where you left off.", isMeta=True), resumed(599), *NEXT]], "died completed", DIED),
    "finished_by_the_old_process": ([[*CUT, resumed(599), *NEXT, returns(700), says(701)]], "completed completed", DONE),
    "answered_late_by_the_old_process": ([[prompt(0, WORK), resumed(599), *NEXT, says(700)]], "completed completed", DONE),
    "the_new_process_has_its_own_tool": ([[*CUT, resumed(599), NEXT[0], calls(601), returns(602), says(603)]], "died completed", DIED),
    "killed_before_any_output": ([[prompt(0, WORK), resumed(599), *NEXT]], "died completed", DIED),
    "fresh_session_proves_nothing": ([CUT, NEXT], "open completed", RUNNING),
    "rate_limit": ([[prompt(0, WORK), api_error(1, "rate_limit", 429), *NEXT]], "failed completed", DIED),
    "error_with_an_end_row": ([[prompt(0, WORK), api_error(1, "server_error", 500), system(2), resumed(599), *NEXT]], "failed completed", DIED),
    "retry_that_succeeds": ([[user(0, WORK), system(1, "api_error"), says(9, stop=None)]], "completed", DONE),
    "interrupt": ([[*CUT, returns(2), user(3, [{"type": "text", "text": "[Request interrupted by user for tool use]"}]), *NEXT]], "stopped completed", [("stopped", 1)]),
    "escape_before_output": ([[prompt(0, WORK, parentUuid="root"), prompt(60, "Other", parentUuid="root"), says(61)]], "stopped completed", [("stopped", 1)]),
    "taken_mid_turn": ([[*CUT, queue(5, "enqueue", MORE), returns(9), queue(9, "remove", MORE), absorbed(5, MORE), says(10)]], "completed", DONE * 2),
    "taken_mid_turn_in_2_0": ([[user(0, WORK), calls(1, stop=None), queue(5, "enqueue", MORE), returns(9), queue(9, "remove"), says(10, stop=None)]], "completed", DONE * 2),
    "taken_at_turn_end": ([[*CUT, queue(5, "enqueue", MORE), returns(8), says(9), system(9), queue(9, "dequeue"), prompt(10, MORE, "queued"), says(11)]], "completed completed", DONE * 2),
    "queued_and_lost": ([[*CUT, queue(5, "enqueue", MORE), resumed(599), *NEXT]], "died completed", [*DIED, ("unseen", 0)]),
    "two_prompts_one_answer": ([[prompt(9, WORK, "queued"), prompt(9.1, MORE, "queued"), says(11)]], "completed", DONE * 2),
    "merged_into_one_row": ([[user(9, f"{WORK}\n{MORE}"), says(11)]], "completed", DONE * 2),
    "replayed": ([[*WHOLE, prompt(610, WORK), says(611)]], "completed completed", [("done", 2)]),
    "sent_again": ([[*WHOLE, prompt(610, from_finch("Review the parser", 610)), says(611)]], "completed completed", DONE * 2),
    "fork": ([WHOLE, [*WHOLE, *NEXT]], "completed completed", DONE),
    "fork_of_a_running_turn": ([[*CUT, returns(700), says(701)], [*CUT, resumed(599), *NEXT]], "completed completed", DONE),
    "fork_in_2_0": ([[user(0, WORK), says(3, stop=None)], [user(0, [{"type": "text", "text": WORK}]), says(3, stop=None), user(600, "Go on"), says(601, stop=None)]], "completed completed", DONE),
    "history_written_again": ([[*WHOLE, *WHOLE, *NEXT]], "completed completed", DONE),
    "compaction": ([[*WHOLE, system(60, "compact_boundary"), user(61, f"Summary:\n{WORK}", isCompactSummary=True), user(62, "<command-name>/compact</command-name>"), user(63, "<local-command-stdout>Compacted</local-command-stdout>")]], "completed", DONE),
    "compaction_in_mid_turn": ([[*CUT, returns(2), system(60, "compact_boundary"), user(61, WORK, isCompactSummary=True), says(70)]], "completed", DONE),
    "shell_escape_is_no_turn": ([[*WHOLE, user(60, "<bash-input>ls</bash-input>"), user(61, "<bash-stdout>a</bash-stdout>")]], "completed", DONE),
    "sidechain_rows": ([[*CUT, user(2, WORK, isSidechain=True), says(3, isSidechain=True)]], "open", RUNNING),
    "background_job": ([[prompt(0, WORK), says(1), system(2, pendingBackgroundAgentCount=1), user(90, "<task-notification>done</task-notification>", origin={"kind": "task-notification"}), says(91)]], "completed completed", DONE),
    "old_text_before_a_call": ([[user(0, WORK), says(1, "Looking", None), calls(2, stop=None)]], "open", RUNNING),
    "old_summary_has_no_time": ([[{"type": "summary", "summary": WORK}, user(0, WORK), says(1, stop=None)]], "completed", DONE),
    "inbox_tool": ([[prompt(0, "Wake"), calls(1, "mcp__pinky-self__check_inbox"), returns(2, INBOX), resumed(599), *NEXT]], "died completed", DIED),
    "inbox_tool_with_blocks": ([[prompt(0, "Wake"), calls(1, "mcp__pinky-self__check_inbox"), returns(2, [{"type": "text", "text": INBOX}]), says(3)]], "completed", DONE),
    "fetched_again_after_a_crash": ([[prompt(0, "Wake"), *FETCH, resumed(599), prompt(600, "Wake"), calls(601, "check_inbox"), returns(602, INBOX), says(603)]], "died completed", TAKEN_UP),
    "pasted_again_by_a_person": ([[*CUT, resumed(599), prompt(600, "Review the parser"), says(601)]], "died completed", TAKEN_UP),
    "replayed_behind_the_first_prompt": ([[*CUT, resumed(599), user(600, f"Session resumed.\n{WORK}"), says(601)]], "died completed", TAKEN_UP),
    "only_mentioned_after_a_crash": ([[*CUT, resumed(599), prompt(600, "Review the parser later"), says(601)]], "died completed", DIED),
    "only_quoted_after_a_crash": ([[*CUT, resumed(599), prompt(600, from_finch(f"Seen this?\n{WORK}", 600)), says(601)]], "died completed", DIED + DONE),
    "another_tool_prints_an_inbox": ([[prompt(0, "Wake"), calls(1), returns(2, f"{INBOX}\n{WORK}"), says(3, WORK)]], "completed", []),
    "unreadable_line": ([[*CUT, '{"type": "assistant", "mess', *NEXT]], "died completed", DIED),
    "lone_surrogate_in_the_answer": ([[prompt(0, WORK), says(1, "cut \ud83d"), *NEXT]], "completed completed", DONE),
    "blocks_of_one_response": ([[prompt(0, WORK), says(1, stop="tool_use", response="r"), calls(2, response="r"), returns(3), says(4)]], "completed", DONE),
    "timer_fails": ([[*WHOLE, *fires(60, "Tick"), BROKE]], "completed failed", DONE),
    "timer_dies_before_any_output": ([[*WHOLE, *fires(60, "Tick"), resumed(599), *NEXT]], "completed died completed", DONE),
    "timer_does_not_finish_a_dead_turn": ([[*CUT, resumed(59), *fires(60, "Tick"), says(61)]], "died completed", DIED),
    "timer_with_a_command": ([[*WHOLE, system(60, "scheduled_task_fire"), command(60, "tidy"), aside(60.1, "Tidy up"), BROKE]], "completed failed", DONE),
    "peer_dies": ([[*WHOLE, aside(60, "Help me", **PEER), calls(61), resumed(599), *NEXT]], "completed died completed", DONE),
    "unmarked_wake": ([[*WHOLE, aside(60, "Tick"), BROKE]], "completed failed", DONE),
    "unmarked_wake_with_no_end_row": ([[prompt(0, WORK), says(1), aside(60, "Tick"), BROKE]], "completed failed", DONE),
    "skill_text": ([[*CUT, returns(2), aside(30, "How to tidy"), BROKE]], "failed", DIED),
    "slash_command": ([[*WHOLE, command(60, "tidy", "the shed"), aside(60.1, "How to tidy"), says(61)]], "completed completed", DONE),
    "slash_command_dies_before_any_output": ([[*WHOLE, command(60, "tidy"), aside(60.1, "How to tidy"), resumed(599), *NEXT]], "completed died completed", DONE),
    "exit_and_resume": ([[*WHOLE, command(60, "exit"), aside(599, "Continue from where you left off."), resumed(599), *NEXT]], "completed completed", DONE),
    "caveat": ([[*WHOLE, aside(60, "Caveat: local commands"), command(61, "cost"), *NEXT]], "completed completed", DONE),
    "told_to_go_on": ([[prompt(0, WORK), says(1, stop="refusal"), aside(1.01, "Try once more"), says(2), system(3)]], "completed", DONE),
    "stop_hook_goes_on_and_dies": ([[prompt(0, WORK), says(1), aside(9, "Stop hook feedback:\nRun the tests"), calls(10), resumed(599), *NEXT]], "died completed", DIED),
    "stop_hook_brings_work": ([[prompt(0, WORK), says(1), aside(3, f"Stop hook feedback:\n{LISTING}"), system(3, "stop_hook_summary"), resumed(599), *NEXT]], "completed died completed", DONE + DIED),
    "refused_by_a_hook": ([[prompt(0, WORK), aside(0.1, "Operation stopped by hook: no"), *NEXT]], "stopped completed", [("stopped", 1)]),
    "resume_answers_the_open_call": ([[*CUT, returns(599, "[Tool call interrupted]"), resumed(599), *NEXT]], "died completed", DIED),
    "enqueue_before_the_earlier_prompt": ([[queue(5, "enqueue", MORE), *CUT, queue(9, "remove"), returns(9), says(10)]], "completed", DONE * 2),
    "enqueue_behind_a_queued_prompt": ([[queue(0, "enqueue", WORK), queue(5, "enqueue", MORE), queue(6, "dequeue"), prompt(6, WORK), calls(7), queue(9, "remove"), returns(9), says(10)]], "completed", DONE * 2),
    "enqueue_first_and_lost": ([[queue(5, "enqueue", MORE), *CUT, resumed(599), *NEXT]], "died completed", [*DIED, ("unseen", 0)]),
    "a_later_remove_is_anothers": ([[*CUT, queue(5, "enqueue", MORE), prompt(600, "Carry on"), calls(601), queue(602, "enqueue", "Hurry"), queue(603, "remove"), returns(603), says(604)]], "died completed", [*DIED, ("unseen", 0)]),
    "no_stop_reason_and_no_end_row": ([[prompt(-9, "Hello"), says(-8), system(-7), *CUT, returns(2), says(3, stop=None)]], "completed completed", DONE),
    "no_stop_reason_just_now": ([[*CUT, returns(2), says(10_790, stop=None)]], "open", RUNNING),
    "unknown_stop_reason": ([[prompt(0, WORK), says(1, stop="handed_off"), *NEXT]], "died completed", DIED),
    "unknown_stop_reason_with_an_end_row": ([[prompt(0, WORK), says(1, stop="handed_off"), system(2)]], "completed", DONE),
    "unknown_last_row": ([[*CUT, returns(2), system(3, "turn_parked"), *NEXT]], "died completed", DIED),
    "unknown_row_in_mid_turn": ([[prompt(0, WORK), system(0.5, "weather"), calls(1), *NEXT]], "died completed", DIED),
    "unknown_word_of_the_clis": ([[*CUT, returns(2), says(3, "Moved elsewhere.", model="<synthetic>")]], "failed", DIED),
    "retries_and_then_an_end_row": ([[*CUT, returns(2), system(9, "api_error"), system(60)]], "failed", DIED),
    "zeroed_answer": ([[*CUT, returns(2), "\0" * 500 + json.dumps(NEXT[0]), *NEXT[1:]]], "died completed", DIED),
    "fork_after_a_compaction": ([WHOLE, [system(60, "compact_boundary"), user(61, WORK, isCompactSummary=True), *WHOLE[3:], *NEXT]], "completed completed", DONE),
    "compaction_under_a_new_id": ([WHOLE, [system(60, "compact_boundary", logicalParentUuid="compaction_under_a_new_id-system-4"), *NEXT]], "completed completed", DONE),
    "original_goes_on_after_its_fork": ([[*WHOLE, prompt(900, "More"), says(901)], [*(one | {"session_id": "original"} for one in WHOLE), *NEXT]], "completed completed completed", DONE),
    "monitor": ([[user(0, "<task-notification>\n<event>a &lt; b</event>\n</task-notification>", origin={"kind": "task-notification"}), says(1)]], "completed", []),
    "reads_an_inbox": ([[prompt(0, "Wake"), calls(1, "ToolSearch"), calls(2, "ToolSearch"), calls(3, "Monitor", command=f"{SCRIPTS}/watch.sh 7"), calls(4, command=f'{SCRIPTS}/inbox.sh "a;b" wren 2>&1'), returns(5, "2 new message(s)"), says(6)]], "completed", []),
    "reads_an_inbox_and_works": ([[prompt(0, "Wake"), calls(1, command=f"{SCRIPTS}/inbox.sh crew wren && make"), calls(2, "Monitor", command="tail -f deploy.log"), calls(3, "Read"), returns(5, f"[sweeper-0-1] {'long ' * 9000}"), says(6)]], "completed", []),
}  # fmt: skip
IN_DOUBT = {
    "last_word_while_exiting",
    "no_stop_reason_just_now",
    "retries_and_then_an_end_row",
    "stop_hook_goes_on_and_dies",
    "unknown_last_row",
    "unknown_stop_reason",
    "unknown_word_of_the_clis",
    "unreadable_line",
    "zeroed_answer",
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    home = tmp_path_factory.mktemp("claude")
    for agent, (files, *_) in STORIES.items():
        for number, rows in enumerate(files):
            write(home, agent, f"{agent}-{number}", rows)
    write(home, "subagents", "main", WHOLE)
    write(home, "subagents", "main/subagents/agent-a1", [user(1, WORK, isSidechain=True)])
    write(home, "subagents", "agent-b2", [user(9, "Warmup", isSidechain=True)])
    write(home, "never_woken", "empty", [{"type": "file-history-snapshot"}])
    write(home, "wanderer", "moves", [prompt(0, WORK), says(1, cwd="/work/elsewhere")])
    return Model(home)


@pytest.mark.parametrize("agent", STORIES)
def test_story(model, agent):
    _, outcomes, messages = STORIES[agent]
    assert model.of(agent, "turns", "outcome") == outcomes.split()
    assert model.of(agent, "messages", "fate", "deliveries") == messages
    first, *later = model.of(agent, "turns", "in_doubt")
    assert (first, any(later)) == (agent in IN_DOUBT, False)


@pytest.mark.parametrize(
    ("agent", "author", "text"),
    [
        ("headless", "user", WORK),
        ("slash_command", "user", "/tidy the shed"),
        ("timer_fails", "timer", "Tick"),
        ("timer_with_a_command", "timer", "/tidy"),
        ("peer_dies", "session", "Help me"),
        ("monitor", "monitor", "a < b"),
        ("background_job", "cli", None),
        ("compaction_in_mid_turn", "cli", None),
        ("reads_an_inbox", None, "2 new message(s)"),
        ("reads_an_inbox_and_works", None, f"[sweeper-0-1] {'long ' * 9000}"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_intake_names_its_author(model, agent, author, text):
    assert model.intakes(agent).count((author, text)) == 1


def test_only_tools_that_do_no_work_are_reading_tools(model):
    reading = re.compile("|".join(load_parsers()["claude-code"].spec.reading_tools))
    (reads,), (works,) = (model.of(agent, "turns", "tools") for agent in ("reads_an_inbox", "reads_an_inbox_and_works"))
    assert reads == [f'Bash {SCRIPTS}/inbox.sh "a;b" wren 2>&1', f"Monitor {SCRIPTS}/watch.sh 7", "ToolSearch"]
    assert works == ["Bash", "Monitor", "Read"]
    assert list(filter(reading.search, reads + works)) == reads[1:]


@pytest.mark.parametrize(
    "agent",
    ["fork", "fork_in_2_0", "fork_after_a_compaction", "compaction_under_a_new_id", "original_goes_on_after_its_fork"],
)
def test_a_session_names_the_one_that_it_continues(model, agent):
    assert dict(model.of(agent, "sessions", "session_id", "continues")) == {
        f"{agent}-0": None,
        f"{agent}-1": f"{agent}-0",
    }
    assert model.of(agent, "turns", "session_id")[0] == f"{agent}-0"


def test_a_fresh_session_continues_none(model):
    assert model.of("fresh_session_proves_nothing", "sessions", "continues") == [None, None]


def test_no_story_is_taken_for_a_damaged_source(model):
    assert model.problems == []


def test_a_message_has_its_sender_time_and_body_without_the_wrapper(model):
    assert model.of("wrapped_paste", "messages", "sender", "sent_at", "body") == [
        ("finch", moment(0), "Review the parser")
    ]


def test_work_from_an_inbox_keeps_the_fleets_id(model):
    assert model.of("inbox_tool", "messages", "ref", "sender", "body") == [("41", "finch", "Review it")]


def test_an_api_error_is_named(model):
    assert model.of("rate_limit", "turns", "error") == ["rate_limit", None]
    assert model.of("error_with_an_end_row", "turns", "error") == ["server_error", None]


@pytest.mark.parametrize("agent", ["resumed_after_a_crash", "resume_answers_the_open_call"])
def test_a_dead_turns_last_sign_of_life_is_not_the_resume(model, agent):
    assert model.of(agent, "turns", "last_at", "ended_at")[0] == (moment(1), moment(599))


def test_a_response_is_billed_once_however_many_rows_it_has(model):
    assert model.of("blocks_of_one_response", "turns", "tokens") == [220]


def test_pending_background_jobs_are_counted(model):
    assert model.of("background_job", "turns", "pending_jobs") == [1, 0]


def test_subagents_are_no_sessions_and_deliver_nothing(model):
    assert model.of("subagents", "sessions", "session_id") == ["main"]
    assert model.of("subagents", "messages", "deliveries") == [1]


def test_a_file_with_no_conversation_is_no_session(model):
    assert model.of("never_woken", "agents", "agent") == []


def test_an_agent_that_changes_directory_is_still_one_agent(model):
    assert model.of("wanderer", "turns", "outcome") == ["completed"]
    assert model.of("elsewhere", "agents", "agent") == []
