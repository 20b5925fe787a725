"""Every fleet for days on end, on one clock. Each episode is a script that yields the hours until it goes on."""

import os
import random
import shutil
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import count

from sweeper.config import SourceConfig
from sweeper.demo.simulation import Cli, Delivery, Era, Fleet, Outcome, agmsg, alone, bb

START = datetime(2026, 9, 1, 9, tzinfo=UTC)
EPISODES = []


class World(ExitStack):
    def __init__(self, folder, seed):
        super().__init__()
        self.folder, self.chance, self._numbers = folder, random.Random(seed), count(1)
        self.pinky = self.enter_context(Fleet(folder, self.chance.choice([Era.AUG2, Era.JUL]), START, seed=seed))
        self.bb = self.enter_context(bb.Bb(folder, bb.Era.NEW, START, seed=seed + 1))
        self.agmsg = self.enter_context(agmsg.Agmsg(folder, start=START, seed=seed + 2))
        self.home = alone.Home(folder, START, seed=seed + 3)
        self.lead, self.team = self.pinky.agent("lead"), self.agmsg.team("dock")
        self.harbour = self.team.join("harbour")
        roots = (self.pinky.root, self.pinky.claude_home, self.pinky.codex_home, self.bb.root, self.agmsg.root)
        self.sources = tuple(SourceConfig(path=str(root)) for root in roots)
        self._due = []

    @property
    def now(self):
        return max(install.now for install in (self.pinky, self.bb, self.agmsg, self.home))

    def wait(self, **span):
        moment = self.now + timedelta(**span)
        for install in (self.pinky, self.bb, self.agmsg, self.home):
            install.at(moment)

    def begin(self, episode, hour):
        self._due.append((hour, episode(self)))

    def play(self, hour):
        self.wait(seconds=max(0, (START + timedelta(hours=hour) - self.now).total_seconds()))
        due, self._due = [s for h, s in self._due if h <= hour], [(h, s) for h, s in self._due if h > hour]
        for script in due:
            self.wait(seconds=20)
            if (hours := next(script, None)) is not None:
                self._due.append((hour + hours, script))
        self.wait(minutes=self.chance.choice([1, 10, 40]))

    def name(self, word):
        return f"{word}{next(self._numbers)}"

    def job(self):
        return f"Please check the figures of {self.name('batch ')}."

    def agent(self):
        return self.pinky.agent(self.name("agent"), cli=self.chance.choice([Cli.CLAUDE, Cli.CLAUDE, Cli.CODEX]))

    def soon(self):
        return self.chance.randint(1, 9)

    def days_later(self):
        """Long enough for what was settled to have left the window."""
        return self.chance.randint(36, 50)


def routine(world):
    agent, thread, session = world.agent(), world.bb.thread("routine"), world.home.session("routine")
    schedule = world.pinky.scheduler.add(agent, "check", "0 0 1 1 *", "Check your queue.")
    rollout = world.home.thread("rollout")
    while True:
        world.pinky.scheduler.fire(schedule)
        world.lead.send(agent, world.chance.choice(["status?", world.job()]), answer="Done.")
        thread.send(world.job())
        thread.finish()
        session.chat(world.job())
        rollout.prompt(world.job())
        rollout.answer("Done.")
        if world.chance.random() < 0.1:
            agent.context_restart()
        yield world.chance.randint(1, 4)


def episode(script):
    EPISODES.append(script)
    return script


@episode
def a_long_idle_agent_is_killed(world):
    agent, job = world.agent(), world.job()
    world.lead.send(agent, world.job(), answer="Done.")
    yield world.days_later()
    world.lead.send(agent, job)
    agent.begin_tool()
    agent.crash()
    world.wait(seconds=20)
    agent.resume()
    yield world.soon()
    world.lead.send(agent, job, answer="Done.")


@episode
def old_work_stays_open_and_is_excused_by_a_reply(world):
    agent, job = world.agent(), world.job()
    world.lead.send(agent, job)
    agent.crash()
    world.wait(seconds=20)
    agent.respawn()
    yield world.soon()
    agent.send(world.lead, "That is finished.", answer="Noted.")
    yield 26
    world.lead.send(agent, job, answer="Done.")


@episode
def a_message_to_an_idle_agent_is_never_shown(world):
    agent, job = world.agent(), world.job()
    yield world.days_later()
    world.lead.send(agent, job, Delivery.VANISHED)
    yield world.soon()
    world.lead.send(agent, job, answer="Done.")


@episode
def a_stopped_agent_stays_stopped(world):
    agent = world.agent()
    world.wait(seconds=30)
    agent.stop()
    yield 1


@episode
def a_rare_wake_fails(world):
    agent = world.agent()
    schedule = world.pinky.scheduler.add(agent, "rare", "0 0 1 1 *", "Renew the lease.")
    world.pinky.scheduler.fire(schedule)
    yield world.days_later()
    world.pinky.scheduler.fire(schedule, Outcome.SKIPPED)
    yield world.soon()
    world.pinky.scheduler.fire(schedule)


@episode
def a_turn_runs_for_a_day(world):
    agent = world.agent()
    world.lead.send(agent, world.job())
    for _ in range(3):
        yield 10
        agent.run()
    agent.finish()


@episode
def a_thread_is_edited_far_back(world):
    thread = world.bb.thread(world.name("edited"))
    request = thread.send(world.job())
    thread.finish()
    yield world.days_later()
    thread.edit(request, world.job())
    thread.finish()


@episode
def an_old_thread_is_forked(world):
    thread = world.bb.thread(world.name("forked"))
    yield world.days_later()
    fork = world.bb.fork(thread)
    fork.send(world.job())
    fork.finish()


@episode
def a_row_waits_in_a_thread_that_was_stopped_long_ago(world):
    thread = world.bb.thread(world.name("paused"))
    thread.send(world.job())
    thread.stop()
    yield world.days_later()
    row = thread.queue.add(world.job())
    yield world.soon()
    row.dispatch()
    thread.finish()


@episode
def a_row_is_stranded_in_a_long_idle_thread(world):
    thread = world.bb.thread(world.name("stranded"))
    yield world.days_later()
    row = thread.queue.add(world.job())
    yield world.soon()
    row.delete()


@episode
def an_old_session_is_forked(world):
    session = world.home.session(world.name("forked"))
    session.chat(world.job())
    yield world.days_later()
    original = session.path
    session.fresh()
    session.path.write_text(original.read_text().replace(original.stem, session.session_id))
    session.chat(world.job())


@episode
def a_transcript_comes_late(world):
    session = world.home.session(world.name("late"))
    session.chat(world.job())
    session.chat(world.job())
    aside = shutil.move(session.path, world.folder / session.path.name)
    yield world.days_later()
    shutil.move(aside, session.path)


@episode
def a_daily_timer_fires_and_then_does_not(world):
    session = world.home.session(world.name("timer"))
    session.prompt("Check the queue each day.")
    timer = session.add_timer("0 9 * * 1", "Check the queue.")
    session.answer("It is set.")
    yield world.days_later()
    session.fire(timer, "Check the queue.")
    session.answer("Done.")


@episode
def a_team_is_idle_and_then_gets_mail(world):
    lead = world.home.session(world.name("team"))
    lead.prompt(world.job())
    team = alone.Team(lead)
    mate = team.spawn("mate", world.job())
    mate.answer("Done.")
    lead.answer("Done.")
    yield world.days_later()
    lead.prompt(world.job())
    team.send("team-lead", "mate", world.job())
    mate.answer("Done.")
    lead.answer("Done.")


@episode
def a_job_is_out_for_hours(world):
    session = world.home.session(world.name("job"))
    session.prompt(world.job())
    job = session.start_subagent(world.job())
    session.answer("It is under way.")
    yield world.soon()
    job.child.answer("Done.")
    session.job_ends(job)
    session.take_notice(job)
    session.answer("Done.")


@episode
def a_member_with_no_name_is_known_by_old_mail(world):
    member = world.team.join(world.name("member"), start=False)
    member.start_unnamed()
    transcript, job = member.transcript(world.home.claude_home), world.job()
    transcript.prompt("/agmsg")
    transcript.answer("Ready.")
    world.harbour.send(member, world.job())
    transcript.monitor_event(member.watch())
    transcript.answer("Done.")
    yield world.days_later()
    world.harbour.send(member, job)
    member.read()
    world.wait(minutes=1)
    transcript.prompt(world.job())
    transcript.answer("Done.")
    yield world.soon()
    world.harbour.send(member, job)
    transcript.monitor_event(member.watch())
    transcript.answer("Done.")


@episode
def a_background_command_ends_after_days_and_nobody_hears(world):
    session = world.home.session(world.name("command"))
    session.prompt(world.job())
    job = session.start_command("./rebuild-index")
    session.answer("It is under way.")
    yield world.days_later()
    session.job_ends(job)


@episode
def an_old_subagent_is_set_to_work_again(world):
    session = world.home.session(world.name("again"))
    session.prompt(world.job())
    job = session.start_subagent(world.job())
    job.child.answer("Done.")
    session.answer("It is under way.")
    session.job_ends(job)
    session.take_notice(job)
    session.answer("Done.")
    yield world.days_later()
    session.prompt(world.job())
    session.use("SendMessage", {"to": job.id, "message": (more := world.job())}, {"success": True})
    job.child.take(more)
    session.answer("It is under way.")


@episode
def an_old_codex_child_is_given_more_work(world):
    thread = world.home.thread(world.name("parent"))
    thread.prompt(world.job())
    child = thread.spawn(world.job())
    thread.answer("It is under way.")
    child.answer("Done.")
    thread.hear_of(child)
    thread.prompt(world.job())
    thread.answer("Done.")
    yield world.days_later()
    thread.prompt(world.job())
    child.prompt(world.job())
    thread.answer("It is under way.")


@episode
def a_lost_message_is_pasted_in_after_a_quiet_day(world):
    agent, job = world.agent(), world.job()
    world.lead.send(agent, world.job(), answer="Done.")
    yield 30
    world.lead.send(agent, job, Delivery.HANDOFF_FAILED)
    yield 26
    agent.transcript.prompt(job)
    agent.transcript.answer("Done.")


@episode
def work_is_repeated_long_after_it_was_lost(world):
    agent, job = world.agent(), world.job()
    world.lead.send(agent, job)
    agent.api_error()
    yield 30
    world.lead.send(world.agent(), world.job(), answer="Done.")
    yield 26
    world.lead.send(agent, job, answer="Done.")


@episode
def an_agent_that_lost_a_wake_is_disabled_for_days(world):
    agent = world.agent()
    schedule = world.pinky.scheduler.add(agent, "rare", "0 0 1 1 *", "Renew the lease.")
    world.pinky.scheduler.fire(schedule, Outcome.SKIPPED)
    world.wait(minutes=10)
    agent.disable()
    yield world.days_later()
    agent.enable()


def the_new_transcript_of_an_idle_agent_is_unreadable(world):
    agent = world.pinky.agent("idle")
    yield world.days_later()
    world.lead.send(agent, world.job(), Delivery.HANDOFF_FAILED)
    world.wait(minutes=1)
    (path := agent.transcript.path.with_stem("damaged")).write_text('{"type":"user","mess\n')
    os.utime(path, (world.now.timestamp(),) * 2)
