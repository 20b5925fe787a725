"""sweeper acts on the real Claude Code and Codex. Each story is judged by what their model was sent."""

import json
import time

from tests.real.clis import ClaudeCode, Codex
from tests.real.fleets import Crew, paste_from
from tests.real.model import Fail
from tests.real.steps import JOB, copies, drain, from_sweeper, kill_mid_turn, works
from tests.real.supervisor import Sweeper

LONG_JOB = "\n".join(
    f"Step {n:02}: migrate the table orders_{n:02}, and then compare its row count." for n in range(30)
)


def start_crew(box):
    """sweeper is already on the job, as it must be to learn which session has which role."""
    crew = Crew(box)
    lead, worker = crew.join("lead"), crew.join("worker")
    sweeper = Sweeper(box, crew.root, worker.home)
    assert sweeper.sweep() == []
    return crew, lead, worker, sweeper


def test_watch_gives_a_restarted_claude_code_its_job_once(box):
    worker = ClaudeCode(box, "worker")
    worker.start()
    worker.prompt("Good morning.")
    sweeper = Sweeper(box, worker.home, routes=["tmux"])
    with sweeper.watching():
        kill_mid_turn(worker, lambda: paste_from("lead", worker, JOB))
        before = len(worker.heard())
        worker.start()
        sweeper.until(lambda: worker.heard()[before:], "the new session is sent something")
        sweeper.until(lambda: time.sleep(3) or sweeper.statuses() == ["completed"], "watch sees the job finished")
    assert sweeper.sweep() == []
    drain(worker)
    assert (copies(worker, "Good morning."), copies(worker, JOB)) == (0, 1)


def test_the_start_up_hook_hands_over_a_job_that_no_sweep_has_seen(box):
    worker = ClaudeCode(box, "worker")
    sweeper = Sweeper(box, worker.home, routes=["tmux"])
    hook = {"hooks": [{"type": "command", "command": sweeper.hook}]}
    (worker.home / "settings.json").write_text(json.dumps({"hooks": {"SessionStart": [hook]}}))
    worker.start()
    kill_mid_turn(worker, lambda: paste_from("lead", worker, JOB))
    worker.start()
    worker.prompt("Good morning.")
    sweeper.sweep_until(lambda: sweeper.statuses() == ["completed"], "the job is seen finished")
    assert sweeper.sweep() == []
    drain(worker)
    assert copies(worker, JOB) == 1


def test_a_resumed_codex_gets_its_job_once_more(box):
    worker = Codex(box, "worker")
    worker.start()
    kill_mid_turn(worker, lambda: paste_from("lead", worker, JOB))
    worker.start(*worker.RESUME)
    sweeper = Sweeper(box, worker.home)
    sweeper.sweep_until(lambda: copies(worker, JOB) > 1, "the job is re-sent")
    sweeper.sweep_until(lambda: sweeper.statuses() == ["completed"], "the job is seen finished")
    assert sweeper.sweep() == []
    drain(worker)
    assert copies(worker, JOB) == 2


def test_a_job_that_a_person_continued_is_not_re_sent(box):
    crew, lead, worker, sweeper = start_crew(box)
    kill_mid_turn(worker, lambda: crew.send(lead, worker, JOB))
    worker.start(*worker.RESUME)
    crew.listen(worker)
    worker.prompt("continue")
    worker.until((worker.working_dir / "deploys.log").exists, "it has deployed")
    sweeper.sweep_past_every_wait(worker)
    drain(worker, crew, lead)
    drain(lead, crew, worker)
    assert (copies(worker, JOB), from_sweeper(worker)) == (1, 0)
    assert from_sweeper(lead) <= 1


def test_a_job_that_was_cancelled_is_not_re_sent_and_its_sender_is_asked_once(box):
    crew, lead, worker, sweeper = start_crew(box)
    kill_mid_turn(worker, lambda: crew.send(lead, worker, JOB))
    worker.start()
    crew.listen(worker)
    crew.send(lead, worker, "Hold off: 4.2 is withdrawn.")
    worker.until(lambda: copies(worker, "Hold off"), "its model has the cancellation")
    sweeper.sweep_past_every_wait(worker)
    drain(worker, crew, lead)
    drain(lead, crew, worker)
    assert (copies(worker, JOB), from_sweeper(worker)) == (0, 0)
    assert (copies(lead, JOB), from_sweeper(lead)) == (1, 1)


def test_a_job_that_hit_a_rate_limit_is_re_sent_once_the_limit_is_over(box):
    worker = ClaudeCode(box, "worker")
    worker.start()
    box.model.script = lambda _: Fail(429, "rate_limit_error", "Too many requests. Please try again in 30 seconds.")
    paste_from("lead", worker, JOB)
    worker.until(lambda: "Too many requests" in worker.transcripts(), "its transcript has the error")
    sweeper, refused = Sweeper(box, worker.home, routes=["tmux"]), len(worker.heard())
    over = time.monotonic() + 30
    sweeper.sweep_until(lambda: time.monotonic() > over, "the limit is over")
    assert len(worker.heard()) == refused
    box.model.script = works
    sweeper.sweep_until(lambda: copies(worker, JOB) > 1, "the job is re-sent")
    sweeper.sweep_until(lambda: sweeper.statuses() == ["completed"], "the job is seen finished")
    assert sweeper.sweep() == []
    drain(worker)
    assert copies(worker, JOB) == 2


def test_a_dead_workers_job_is_not_pasted_into_another_session_in_its_directory(box):
    operator, worker = (ClaudeCode(box, name, box.home / "repo") for name in ("operator", "worker"))
    operator.start()
    operator.prompt("What changed in this repository today?")
    worker.start()
    session = worker.status()["sessionId"]
    kill_mid_turn(worker, lambda: paste_from("lead", worker, JOB))
    operator.prompt("And yesterday?")
    sweeper = Sweeper(box, worker.home, routes=["tmux"])
    sweeper.sweep_past_every_wait(operator)
    drain(operator)
    assert (copies(operator, JOB), copies(operator, "[sweeper")) == (0, 0)
    # It was held back, not overlooked: the worker's own session gets it.
    worker.start("--resume", session)
    sweeper.sweep_until(lambda: copies(worker, JOB) > 1, "the job is re-sent to the worker")
    drain(worker)
    drain(operator)
    assert (copies(worker, JOB), copies(operator, JOB)) == (2, 0)


def test_a_long_job_gets_through_a_monitor_whole_and_once(box):
    crew, lead, worker, sweeper = start_crew(box)
    kill_mid_turn(worker, lambda: crew.send(lead, worker, LONG_JOB))
    assert len(LONG_JOB) >= 2000
    assert copies(worker, "...(truncated)") == 1, "a Monitor no longer cuts long lines"
    worker.start()
    crew.listen(worker)
    sweeper.sweep_until(lambda: from_sweeper(worker), "the job is re-sent")
    sweeper.sweep_until(lambda: sweeper.statuses() == ["completed"], "the job is seen finished")
    assert sweeper.sweep() == []
    drain(worker, crew, lead)
    assert (copies(worker, LONG_JOB), from_sweeper(worker)) == (1, 1)
