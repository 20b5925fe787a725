"""The real Claude Code and Codex with no fleet on top: their own messages, teams, jobs and timers."""

import re
import signal

import psutil

from tests.real.clis import ClaudeCode, Codex, kill
from tests.real.model import Call, Fail, Hang, Say, Shell
from tests.real.steps import JOB, copies, drain, kill_mid_turn
from tests.real.supervisor import Sweeper


def follows(**plans):
    """A text with `PLAN name` in it has the model make those calls, one after another, and then answer."""

    def script(request):
        asked = [
            (place, found[1])
            for place, entry in enumerate(request.history)
            if entry.role == "user" and "notification>" not in entry.text
            for found in re.finditer(r"PLAN (\w+)", entry.text)
        ]
        if not asked or not (request.follows_a_tool or "PLAN" in request.news):
            return Say("Noted.")
        place, name = asked[-1]
        steps = plans[name][sum(entry.role == "tool" for entry in request.history[place:]) :]
        return steps[0] if steps else Say("Finished.")

    return script


def agent(prompt, **options):
    return Call("Agent", {"description": "a job", "prompt": prompt, "subagent_type": "general-purpose", **options})


def in_background(command):
    return Call("Bash", {"command": command, "run_in_background": True})


def children(cli):
    """All that its subagents and teammates have written down."""
    return "".join(path.read_text() for path in cli.home.glob("projects/*/*/subagents/*.jsonl"))


def lost(incidents, rule="stalled_assignment"):
    return {item["text"] for found in incidents if found["rule"] == rule for item in found["items"]}


def test_a_message_from_another_session_comes_back_once_after_a_kill(box):
    lead, worker = ClaudeCode(box, "lead"), ClaudeCode(box, "worker")
    lead.start()
    worker.start()
    leads = follows(send=[Call("SendMessage", {"to": worker.status()["name"], "summary": "a job", "message": JOB})])

    def hand_over():
        hangs = box.model.script
        box.model.script = lambda request: (leads if request.agent == "lead" else hangs)(request)
        lead.prompt("PLAN send")
        worker.until(worker.heard, "its model has the message")

    kill_mid_turn(worker, hand_over)
    sweeper = Sweeper(box, worker.home, routes=["tmux"])
    assert (lost(sweeper.sweep()), sweeper.agents()["worker"]) == ({JOB}, "dead")
    worker.start()
    sweeper.sweep_until(lambda: sweeper.statuses() == ["completed"], "the job is re-sent, and seen finished")
    assert sweeper.sweep() == []
    drain(worker)
    assert copies(worker, JOB) == 1


def test_a_teammate_a_subagent_and_a_command_are_lost_with_their_cli_and_a_server_is_not(box):
    box.environment["CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"] = "1"
    box.model.script = follows(
        quick=[
            agent("PLAN report", name="auditor"),
            agent("PLAN nap", run_in_background=True),
            in_background("sleep 2"),
        ],
        report=[Call("SendMessage", {"to": "team-lead", "summary": "done", "message": "No advisories."})],
        nap=[Shell("sleep 2")],
        slow=[
            Call("SendMessage", {"to": "auditor", "summary": "more", "message": "PLAN hang as a teammate"}),
            agent("PLAN hang as a subagent", run_in_background=True),
            in_background("sleep 900"),
            in_background("tail -f /dev/null"),
        ],
        hang=[Hang()],
    )
    lead = ClaudeCode(box, "lead")
    lead.start()
    sweeper = Sweeper(box, lead.home, routes=["tmux"], prompt_grace="1s")
    lead.prompt("PLAN quick")
    lead.until(
        lambda: copies(lead, "<status>completed") == 2 and copies(lead, "No advisories."), "it has heard from all"
    )
    lead.until(lambda: lead.status()["status"] == "idle", "it is idle")
    assert sweeper.sweep() == []
    assert sweeper.work("message") == {("PLAN report", "done"), ("No advisories.", "done")}

    lead.prompt("PLAN slow")
    lead.until(
        lambda: all(f"PLAN hang as a {who}" in children(lead) for who in ("teammate", "subagent")), "both are at work"
    )
    lead.until(lambda: "end_turn" in lead.transcripts().partition("tail -f /dev/null")[2], "its turn is over")
    assert sweeper.sweep() == [] and ("PLAN slow", "running") in sweeper.work("prompt")
    lead.kill()
    assert lost(sweeper.sweep()) == {"PLAN slow", "PLAN hang as a teammate", "PLAN hang as a subagent", "sleep 900"}
    assert sweeper.statuses() == []


def test_timers_are_wakes_that_can_fail_and_stop(box):
    worker = ClaudeCode(box, "worker")
    worker.start()
    sets = follows(
        set=[
            Call("CronCreate", {"cron": "* * * * *", "prompt": "Look at the queue.", "recurring": True}),
            Call("ScheduleWakeup", {"delaySeconds": 60, "reason": "a pause", "prompt": "Read the build log."}),
        ]
    )
    refusal = Fail(400, "invalid_request_error", "The model is not there.")
    box.model.script = lambda request: (
        refusal if "Read the build log." in request.news and not request.follows_a_tool else sets(request)
    )
    worker.prompt("PLAN set")
    worker.until(lambda: "is not there" in worker.transcripts(), "the wake-up has failed")
    box.model.script = sets
    failed = len(worker.heard())
    worker.until(lambda: worker.heard()[failed:] and worker.status()["status"] == "idle", "the other timer has fired")
    worker.kill()
    sweeper = Sweeper(box, worker.home, routes=["tmux"])
    assert lost(sweeper.sweep(), "lost_wake") == {"Read the build log."}
    assert ("Look at the queue.", "done") in sweeper.work("wake") and sweeper.statuses() == []
    assert "Look at the queue." in [item.text for found in sweeper.later(minutes=25) for item in found.items]


def test_a_hang_up_is_a_death_and_exit_settles_a_persons_prompt(box):
    worker, desk = ClaudeCode(box, "worker"), ClaudeCode(box, "desk")
    box.model.script = lambda request: Hang() if request.agent == "worker" else Fail(529, "overloaded_error", "Busy.")
    for cli in (worker, desk):
        cli.start()
        cli.prompt(f"The work of {cli.name}.")
        cli.until(lambda cli=cli: f"The work of {cli.name}." in cli.transcripts(), "its transcript has the prompt")
    desk.until(lambda: "API Error" in desk.transcripts(), "its turn has failed")
    psutil.Process(worker.status()["pid"]).send_signal(signal.SIGHUP)
    box.tmux("send-keys", "-t", desk.pane, "/exit")
    desk.until(lambda: "/exit" in desk.screen(), "it shows the command")
    desk.until(lambda: not desk.processes() or box.tmux("send-keys", "-t", desk.pane, "Enter"), "it has gone")
    worker.until(lambda: not worker.processes(), "it has gone")
    sweeper = Sweeper(box, worker.home, prompt_grace="1s")
    assert [(found["certainty"], lost([found])) for found in sweeper.sweep()] == [("proven", {"The work of worker."})]
    assert sweeper.agents()["worker"] == "dead" != sweeper.agents()["desk"]


def test_a_codex_child_is_done_once_it_has_reported_and_lost_if_it_never_does(box):
    def spawn(message):
        return [Call("spawn_agent", {"message": message}, "multi_agent_v1")]

    box.model.script = follows(quick=spawn("PLAN nap"), slow=spawn("PLAN hang"), nap=[Shell("sleep 2")], hang=[Hang()])
    worker = Codex(box, "worker")
    worker.start()
    worker.prompt("PLAN quick")
    worker.until(lambda: '"<subagent_notification>' in worker.transcripts(), "its child has reported")
    worker.prompt("PLAN slow")
    worker.until(lambda: worker.transcripts().count('"task_complete"') == 3, "its turn is over")
    worker.until(lambda: any("PLAN hang" in request.news for request in worker.heard()), "its child is at work")
    sweeper = Sweeper(box, worker.home)
    assert sweeper.sweep() == [] and sweeper.work("prompt") == {("PLAN quick", "done"), ("PLAN slow", "running")}
    kill(box.processes())
    assert {item.text for found in sweeper.later(minutes=31) for item in found.items} == {"PLAN slow", "PLAN hang"}
