"""Claude Code and Codex with no fleet on top. Each story has a project of its own, and one sweep judges them all."""

import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from sweeper.config import Config, SourceConfig
from sweeper.config.schema import AgentConfig
from sweeper.demo.simulation.alone import Home, Team
from sweeper.demo.simulation.alone.team import LEAD
from sweeper.demo.simulation.timeline import minutes, play
from sweeper.sweep.run import sweep
from tests.agreement import check_views
from tests.fleets.harness import WORK, Gallery, alarms

GALLERY = Gallery()
fires, quiet = GALLERY.fires, GALLERY.quiet
START, SWEEP = datetime(2026, 9, 8, 9, tzinfo=UTC), 180  # the stories yield minutes from the start


def stalls(**expected):
    return fires("stalled_assignment", **{"certainty": "suspected", "action": "notify"} | expected)


def leave_out(home, name, command="make soak"):
    desk = home.session(name)
    desk.prompt(WORK)
    job = desk.start_command(command) if command else desk.start_subagent("Read the logs.")
    desk.answer("I will report when it ends.")
    return desk, job


def fail(home, name):
    desk = home.session(name)
    desk.prompt(WORK)
    desk.api_error(rate_limit=True)
    return desk


# A person's prompts


@stalls(certainty="proven", severity="warning")
def a_prompt_hit_a_limit(home, name):
    yield 0
    fail(home, name)


@stalls(certainty="proven", action="resend")
def and_its_agent_is_set_to_have_prompts_re_sent(home, name):
    yield 90
    fail(home, name)


@quiet()
def and_that_was_under_half_an_hour_ago(home, name):
    yield SWEEP - 29
    fail(home, name)


@quiet()
def and_its_person_typed_exit(home, name):
    yield 0
    fail(home, name).exit()


@quiet()
def and_its_person_pressed_ctrl_c(home, name):
    yield 0
    fail(home, name).exit(typed=None)


@stalls(certainty="proven", severity="warning")
def a_headless_run_hit_a_limit_and_ended(home, name):
    yield 45  # so that the limit is not the same one
    (run := home.session(name)).sdk = True
    run.prompt(WORK)
    run.api_error(rate_limit=True)
    run.exit(typed=None)


@quiet()
def its_person_typed_exit_in_mid_turn(home, name):
    yield 0
    (desk := home.session(name)).prompt(WORK)
    desk.exit()


@stalls(certainty="proven")
def a_hang_up_cut_a_turn_off(home, name):
    yield 0
    (desk := home.session(name)).prompt(WORK)
    desk.exit(typed=None)


@stalls(says=("after a tool's result",))
def a_turn_stopped_at_a_tool(home, name):
    yield 0
    (desk := home.session(name)).prompt(WORK)
    desk.use("Bash", {"command": "make"})
    desk.end_without_a_word()


@quiet()
def and_its_person_went_on(home, name):
    yield 0
    (desk := home.session(name)).prompt(WORK)
    desk.use("Bash", {"command": "make"})
    desk.end_without_a_word()
    yield 1
    desk.chat("Go on.")


@quiet()
def a_headless_run_was_tried_again(home, name):
    yield 140
    fail(home, name)
    yield 145
    home.session(name).chat(WORK)


# Jobs


@stalls()
def a_command_that_ended_was_no_server(home, name):
    yield 0
    desk, job = leave_out(home, name, "npm run dev")
    desk.job_ends(job)


@stalls(says=("cut off",))
def nor_is_one_that_only_has_a_servers_word_in_it(home, name):
    yield 0
    desk, job = leave_out(home, name, "cd server && ./deploy.sh --env dev")
    desk.job_ends(job, "stopped")


@stalls(says=("gone silent",))
def a_look_at_a_running_subagent_is_no_result(home, name):
    yield 0
    (desk := home.session(name)).prompt(WORK)
    job = desk.start_subagent("Read the logs.")
    desk.use("TaskOutput", {"task_id": job.id}, {"task": {"task_id": job.id, "status": "running"}})
    desk.answer("It is still at it.")


@stalls(says=("gone silent",), work=False)
def a_subagent_was_given_more_work(home, name):
    yield 0
    desk, job = leave_out(home, name, None)
    yield 5
    desk.job_ends(job)
    desk.take_notice(job)
    yield 6
    desk.use("SendMessage", {"to": job.id, "message": "Now the other logs."}, {"success": True})
    desk.answer("One more round.")


@stalls(work=False)
def a_job_outlived_a_turn_that_failed(home, name):
    yield 0
    (desk := home.session(name)).prompt(WORK)
    job = desk.start_command("make soak")
    desk.api_error(rate_limit=False)
    yield 1
    desk.chat("Go on.", "I am waiting for the job.")
    yield 9
    desk.job_ends(job)


@stalls(says=("no turn has taken in its result",))
def a_notice_was_never_taken(home, name):
    yield 0
    desk, job = leave_out(home, name)
    yield 9
    desk.job_ends(job)


@quiet()
def a_notice_was_taken(home, name):
    yield 0
    desk, job = leave_out(home, name)
    yield 9
    desk.job_ends(job)
    desk.take_notice(job)
    desk.answer("It passed.")


@stalls(says=("did not finish",))
def the_turn_that_took_it_failed(home, name):
    yield 0
    desk, job = leave_out(home, name)
    yield 9
    desk.job_ends(job)
    desk.take_notice(job)
    desk.api_error(rate_limit=False)


@stalls()
def that_turn_left_another_job_out(home, name):
    yield 0
    desk, job = leave_out(home, name)
    yield 9
    desk.job_ends(job)
    desk.take_notice(job)
    second = desk.start_command("make bench")
    desk.answer("Now the benchmark.")
    desk.job_ends(second)


@stalls()
def a_running_turn_dropped_the_notice(home, name):
    yield 0
    (desk := home.session(name)).prompt(WORK)
    job = desk.start_command("make soak")
    desk.job_ends(job)
    desk.drop_notice(job)
    desk.answer("It is still running.")


@quiet()
def in_an_older_release_that_is_how_a_turn_takes_one(home, name):
    yield 0
    (desk := home.session(name)).version = "2.1.119"
    desk.prompt(WORK)
    job = desk.start_command("make soak")
    desk.job_ends(job)
    desk.answer("It passed.")


@quiet()
def the_agent_fetched_the_result_itself(home, name):
    yield 0
    (desk := home.session(name)).prompt(WORK)
    job = desk.start_command("make soak")
    desk.use("TaskOutput", {"task_id": job.id})
    desk.job_ends(job)
    desk.answer("It passed.")


@stalls()
def it_only_looked_in_before_the_job_ended(home, name):
    yield 0
    (desk := home.session(name)).prompt(WORK)
    job = desk.start_command("make soak")
    desk.use("Read", {"file_path": f"/tmp/tasks/{job.id}.output"})
    desk.answer("So far so good.")
    yield 9
    desk.job_ends(job)


@quiet()
def a_job_was_killed_on_purpose(home, name):
    yield 0
    desk, job = leave_out(home, name)
    desk.job_ends(job, "killed")


@stalls(says=("cut off",))
def a_job_died_with_its_cli(home, name):
    yield 0
    desk, job = leave_out(home, name)
    yield 9
    desk.job_ends(job, "stopped")
    desk.take_notice(job, "stopped")


@quiet()
def a_server_died_with_its_cli(home, name):
    yield 0
    desk, job = leave_out(home, name, "cd web && npm run dev")
    desk.job_ends(job, "stopped")


@quiet()
def a_command_has_not_ended(home, name):
    yield 0
    leave_out(home, name, "./bin/mystery")


@stalls(says=("gone silent",))
def a_subagent_went_silent(home, name):
    yield 0
    leave_out(home, name, None)


@quiet()
def a_subagent_is_at_work(home, name):
    yield 0
    _, job = leave_out(home, name, None)
    yield SWEEP - 5
    job.child.use("Bash", {"command": "make"})


@quiet()
def a_turn_waits_for_a_subagent_that_is_at_work(home, name):
    yield 0
    (desk := home.session(name)).prompt(WORK)
    child = desk.await_subagent("Read the logs.")
    yield SWEEP - 5
    child.use("Bash", {"command": "make"})


@quiet()
def its_person_typed_exit(home, name):
    yield 0
    leave_out(home, name, None)[0].exit()


def spawn(home, name):
    (thread := home.thread(name)).prompt(WORK)
    child = thread.spawn("Read the logs.")
    thread.answer("It is under way.")
    return thread, child


@quiet()
def a_codex_child_reported_after_its_parents_turn(home, name):
    yield 0
    thread, child = spawn(home, name)
    yield 3
    child.answer("Done.")
    thread.hear_of(child)


@stalls(says=("no turn has taken in",))
def its_report_never_reached_the_parent(home, name):
    yield 0
    spawn(home, name)[1].answer("Done.")


@stalls(says=("cut off",))
def a_codex_child_was_aborted(home, name):
    yield 0
    spawn(home, name)[1].interrupt()


@quiet()
def and_its_parent_had_another_turn(home, name):
    yield 0
    thread, child = spawn(home, name)
    child.interrupt()
    thread.prompt("Well?")
    thread.answer("I will do it myself.")


# Timers


def set_timer(home, name, cron="40 * * * *"):
    (desk := home.session(name)).prompt("Keep looking.")
    timer = desk.add_timer(cron, WORK)
    desk.answer("I will.")
    return desk, timer


@fires("lost_wake", certainty="suspected", action="notify", says=("never fired",))
def a_timer_stopped_firing(home, name):
    yield 0
    desk, timer = set_timer(home, name)
    yield 40
    desk.fire(timer, WORK)
    desk.answer("Nothing new.")
    yield SWEEP - 10
    desk.chat("Did you keep looking?")


@quiet()
def a_timer_is_not_due_yet(home, name):
    yield 0
    desk, _ = set_timer(home, name, "0 6 * * *")
    yield SWEEP - 10
    desk.chat("Hello.")


@quiet()
def a_timer_was_deleted(home, name):
    yield 0
    desk, timer = set_timer(home, name)
    desk.prompt("Stop that.")
    desk.use("CronDelete", {"id": timer})
    desk.answer("Stopped.")
    yield SWEEP - 10
    desk.chat("Hello.")


@quiet()
def a_timers_session_was_closed_and_resumed(home, name):
    yield 0
    desk, _ = set_timer(home, name)
    desk.exit(typed=None)
    yield SWEEP - 10
    desk.chat("Hello.")


@quiet()
def a_timers_session_may_have_been_closed(home, name):
    yield 0
    set_timer(home, name)


@fires("lost_wake", certainty="proven", action="notify")
def a_fires_turn_failed(home, name):
    yield SWEEP - 50
    desk, timer = set_timer(home, name)
    yield SWEEP - 20
    desk.fire(timer, WORK)
    desk.api_error(rate_limit=False)


@fires("lost_wake", certainty="suspected")
def a_wake_up_never_came(home, name):
    yield 0
    (desk := home.session(name)).prompt("Look again later.")
    desk.wake_up_in(timedelta(minutes=20), WORK)
    desk.answer("I will.")
    yield SWEEP - 10
    desk.chat("Well?")


@quiet()
def a_wake_up_came(home, name):
    yield 0
    (desk := home.session(name)).prompt("Look again later.")
    desk.wake_up_in(timedelta(minutes=20), WORK)
    desk.answer("I will.")
    yield 20
    desk.fire("0badcafe", WORK)
    desk.answer("Nothing new.")
    yield SWEEP - 10
    desk.chat("Well?")


@fires("lost_wake", action="notify", work=False)
def an_automation_failed(home, name):
    yield 0
    (thread := home.thread(name)).automate("Digest", WORK)
    thread.api_error(rate_limit=False)


@quiet()
def and_its_next_run_went_well(home, name):
    yield 0
    (thread := home.thread(name)).automate("Digest", WORK)
    thread.api_error(rate_limit=False)
    yield 60
    thread.automate("Digest", WORK)
    thread.answer("Done.")


# Messages between sessions


def message(home, name, **options):
    sender, desk = home.session(f"sender of {name}"), home.session(name)
    desk.chat("Good morning.")
    home.wait(2)
    sender.prompt("Hand it over.")
    sender.send(desk, WORK, **options)
    sender.answer("Sent.")
    return sender, desk


@quiet()
def a_message_was_answered(home, name):
    yield 0
    message(home, name)[1].answer("Done.")


@stalls(certainty="proven", action="resend")
def its_turn_died(home, name):
    yield 0
    _, desk = message(home, name)
    yield 3
    desk.resume()
    desk.fire("0badcafe", "Say hello.")
    desk.answer("Hello.")


@stalls(action="ask", says=("sender_spoke",))
def and_its_sender_wrote_again(home, name):
    yield 0
    sender, desk = message(home, name)
    yield 3
    desk.resume()
    yield 5
    sender.prompt("Call it off.")
    sender.send(desk, "Leave that.")
    for session in (sender, desk):
        session.answer("Done.")


@stalls(action="ask", says=("sender_spoke", "Leave that."))
def and_its_sender_tried_to_while_it_was_dead(home, name):
    yield 0
    sender, desk = message(home, name)
    yield 2
    sender.prompt("Call it off.")
    sender.send_in_vain(desk, "Leave that.")
    sender.answer("It cannot be reached.")
    yield 3
    desk.resume()


@stalls(action="ask", says=("person_spoke",))
def its_turn_failed_and_a_person_typed_exit(home, name):
    yield 0
    _, desk = message(home, name)
    desk.api_error(rate_limit=False)
    desk.exit()


@stalls(action="ask", says=("replied",))
def it_was_answered_before_its_turn_failed(home, name):
    yield 0
    sender, desk = message(home, name)
    yield 5
    desk.send(sender, "That is done.")
    sender.answer("Good.")
    yield 6
    desk.api_error(rate_limit=False)


@stalls(certainty="proven", work=False, says=("a prompt from user",))
def a_persons_command_after_it_is_a_turn_of_its_own(home, name):
    yield 0
    _, desk = message(home, name)
    desk.answer("Done.")
    yield 1
    for text in ("<bash-input>git status</bash-input>", "<bash-stdout>clean</bash-stdout>"):
        desk.take(text)
    desk.api_error(rate_limit=False)


@fires("undelivered_message", certainty="suspected", action="notify")
def a_message_stayed_in_the_queue(home, name):
    yield 0
    message(home, name, taken=False)


# Teams. The incident is the teammate's, unless the story says otherwise.


def team_of(home, name, named):
    (lead := home.session(f"lead of {name}")).prompt("Form a team.")
    team = Team(lead, f"team of {name}" if named else None)
    team.spawn(name, "Wait for work.").answer("Ready.")
    home.wait(2)
    return team, lead


def in_both_kinds_of_team(expectation):
    def add(story):
        for named in (True, False):

            def script(home, name, named=named):
                yield 0
                team, lead = team_of(home, name, named)
                story(team, name)
                lead.answer("Done.")

            script.__name__ = f"{story.__name__}_in_{'a_named' if named else 'its_own'}_team"
            expectation(script)

    return add


@in_both_kinds_of_team(quiet())
def a_teammate_did_its_work(team, name):
    for _ in range(2):
        team.send(LEAD, name, WORK)
        team.members[name].answer("Done.")
        team.members[name].clock.move_to(team.members[name].clock.now + timedelta(seconds=3))
    team.post(LEAD, name, json.dumps({"type": "shutdown_request"}), read=False)


@in_both_kinds_of_team(stalls(says=("gone silent",)))
def a_teammate_went_silent(team, name):
    team.send(LEAD, name, WORK)


@in_both_kinds_of_team(fires("undelivered_message", action="notify", says=("still unread",)))
def an_idle_teammate_has_unread_mail(team, name):
    team.send(LEAD, name, WORK, read=False)


@in_both_kinds_of_team(fires("undelivered_message", action="notify", says=("never shown",)))
def mail_was_read_and_never_shown(team, name):
    team.send(LEAD, name, WORK, shown=False)


@in_both_kinds_of_team(quiet())
def a_teammate_was_dismissed_with_mail_unread(team, name):
    team.send(LEAD, name, WORK, read=False)
    team.dismiss(name)


@in_both_kinds_of_team(fires("blocked_on_human", work=False))
def a_teammate_waits_for_permission(team, name):
    team.post(
        name,
        LEAD,
        json.dumps(
            {"type": "permission_request", "request_id": name, "description": "Push", "input": {"content": "Not kept."}}
        ),
        read=False,
    )


@fires("undelivered_message", action="notify", says=("no member of that name",))
def mail_went_to_a_misspelt_name(home, name):
    yield 0
    team, lead = team_of(home, "mason", named=True)
    team.send(LEAD, name, WORK, read=False)
    lead.answer("Sent.")


def clear_under_a_teammate(home, name):
    team, lead = team_of(home, name, named=False)
    team.send(LEAD, name, WORK)
    lead.answer("Sent.")
    lead.exit(typed="/clear")
    lead.fresh()
    lead.chat("Something else.")
    return lead.child(team.members[name].labels["agentId"])


@stalls(says=("gone silent",))
def a_teammate_went_silent_after_its_leads_clear(home, name):
    yield 0
    clear_under_a_teammate(home, name)


@quiet()
def a_teammate_finished_after_its_leads_clear(home, name):
    yield 0
    clear_under_a_teammate(home, name).answer("Done.")


@fires("orphaned_claim", work=False)
def a_teammate_holds_a_task(home, name):
    yield 0
    team, lead = team_of(home, name, named=True)
    team.assign(name, WORK)
    lead.answer("Done.")


def config_of(home):
    sources = tuple(SourceConfig(path=str(path)) for path in (home.claude_home, home.codex_home))
    unattended = AgentConfig(rules={"stalled_assignment": {"resend_prompts": True}})
    agents = {and_its_agent_is_set_to_have_prompts_re_sent.__name__: unattended}
    return Config(
        state=str(home.folder / "state"), source=sources, rules={"orphaned_claim": {"idle": "1h"}}, agents=agents
    )


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("alone"), START)
    play(home, *((START + minutes(at) for at in one.script(home, one.name)) for one in GALLERY.situations))
    home.at(START + minutes(SWEEP))
    result = sweep(config_of(home), as_of=home.now)
    assert result.complete, result.sources
    check_views(config_of(home), home.clock)
    stored = [pl.read_parquet(path) for path in (home.folder / "state").rglob("*.parquet")]
    texts = "".join(frame.write_ndjson() for frame in stored)
    assert "permission_request" in texts and "Not kept." not in texts
    return result


def test_each_story_has_its_verdict_and_nobody_else_is_blamed(swept):
    blamed = {incident.agent.rpartition("/")[2]: incident.agent for incident in alarms(swept)}
    assert blamed.keys() == {one.name for one in GALLERY.situations if one.rules}
    for situation in GALLERY.situations:
        situation.check(swept, blamed.get(situation.name, situation.name))
