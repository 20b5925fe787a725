"""A fleet in which nothing is lost, and much looks as if it were. A sweep must find nothing above info in it."""

import random
from datetime import datetime, timedelta

from sweeper.demo.simulation.alone.home import Home
from sweeper.demo.simulation.alone.team import LEAD, Team
from sweeper.demo.simulation.pinkybot.agent import Agent
from sweeper.demo.simulation.pinkybot.cron import due_times
from sweeper.demo.simulation.pinkybot.fleet import Fleet
from sweeper.demo.simulation.pinkybot.terms import Cli, Delivery, Era, Fire, Schedule, Transport
from sweeper.demo.simulation.timeline import Script, Timeline, minutes, seconds

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_LONG_JOB = "Take your time over this one"
_BIG_JOB = "This will fill your context"
_QUOTED_LOG = """\
scheduler: FIRED BUT UNDELIVERED schedule 'queue-check' (#1) for agent 'corvin': \
wake callback returned no positive receipt
tmux[corvin]: inflight head aged 610.0s > 600.0s, transcript quiet + REPL not idle — REPL stuck; \
scheduling force_restart (deque depth=7)
tmux[corvin]: requeued 6 turn(s) for replay after force_restart
streaming[sable]: reader loop error: Command failed with exit code -9
[agent | imogen | internal | 2026-03-02 08:15:00 UTC]
Restore the staging database from last night's dump.
[Request interrupted by user]
Inbox: 1 message(s) (1 unread total)

[#1] From imogen
No response requested."""


class HealthyFleet:
    """Goes on for as long as it is run, so that it can be swept along the way. It may stop with turns open."""

    def __init__(self, fleet: Fleet, seed: int = 0) -> None:
        self._fleet, self._random, self._timeline = fleet, random.Random(seed), Timeline(fleet)
        self._working: set[str] = set()
        self._latest_fire: dict[str, Fire] = {}
        codex = {Era.APR: Cli.CLAUDE, Era.JUL: Cli.CODEX_LEGACY}.get(fleet.era, Cli.CODEX)
        self._lead, self._builder = fleet.agent("imogen"), fleet.agent("corvin")
        self._reviewer = fleet.agent("petra", cli=codex, watchdog=False)
        self._sleeper = fleet.agent("sable", transport=Transport.SDK)
        retired = fleet.agent("hollis", enabled=False)

        add, soon = fleet.scheduler.add, fleet.now + 29 * _HOUR
        schedules = [
            add(self._builder, "queue-check", "0 * * * *", "Check the build queue."),
            add(self._reviewer, "queue-check", "30 * * * *", ""),
            add(self._lead, "stand-up", "0 9 * * 1-5", "Write the stand-up.", timezone="America/Los_Angeles"),
            add(self._sleeper, "backups", "15 */6 * * *", "Verify the backups."),
            add(self._sleeper, "sable's reminder", f"7 {soon.hour} {soon.day} * *", "Renew the lease.", one_shot=True),
            add(retired, "price-watch", "45 * * * *", "Compare the suppliers' prices."),
        ]
        person = Home(fleet.folder, fleet.now)
        person.clock = fleet.clock
        self._timeline.add(working_days(person))
        chores = (self._ask_status, self._assign, self._gossip, self._hold_tasks, self._deploy, self._housekeep)
        for script in [*map(self._fire, schedules), *(chore() for chore in chores), self._rotate()]:
            self._timeline.add(script)

    def run(self, until: datetime) -> None:
        while self._timeline.step(until):
            for agent in self._fleet.agents.values():
                if agent.busy and agent.name not in self._working:
                    self._working.add(agent.name)
                    self._timeline.add(self._work(agent))
        self._fleet.at(until)

    def _between(self, low: float, high: float) -> timedelta:
        return minutes(self._random.uniform(low, high))

    # What starts turns

    def _fire(self, schedule: Schedule) -> Script:
        scheduler, agent = self._fleet.scheduler, self._fleet.agents[schedule.agent]
        for moment in due_times(schedule, self._fleet.now, self._fleet.now + 3650 * _DAY):
            yield moment + seconds(self._random.uniform(0, 30))  # the scheduler's tick
            previous = self._latest_fire.get(agent.name)
            if previous and not agent.enabled and self._fleet.era >= Era.AUG2:
                scheduler.drop_stale(previous)
            self._latest_fire[agent.name] = fire = scheduler.fire(schedule, answer=None)
            if self._fleet.era is Era.AUG1 and agent.queue:
                self._timeline.add(self._await_receipt(agent, fire))
            if schedule.one_shot:
                return

    def _await_receipt(self, agent: Agent, fire: Fire) -> Script:
        prompt = agent.queue[-1]
        yield minutes(10)
        while prompt in agent.queue:
            self._fleet.scheduler.still_pending(fire)
            yield minutes(10)

    def _ask_status(self) -> Script:
        while True:
            yield self._between(120, 420)
            agent = self._random.choice([self._builder, self._reviewer])
            # An impatient lead asks three times in an hour, and now and then twice in one second.
            for _ in range(self._random.choice([1, 1, 3])):
                for _ in range(self._random.choice([1, 1, 1, 2])):
                    self._lead.send(agent, "status?")
                yield self._between(2, 12)

    def _assign(self) -> Script:
        for number in range(500, 100_000):
            yield self._between(240, 600)
            agent = self._random.choice([self._builder, self._reviewer])
            if number % 4 == 3:
                self._lead.send(agent, f"Port module {number} to the new API. {_BIG_JOB}.", Delivery.HELD)
                continue
            text = f"Review change {number}.\n\n- Read every file.\n- Run the slow tests.\n\n{_LONG_JOB}."
            self._lead.send(agent, text, Delivery.HELD, content_type="task_request")
            yield self._between(1, 8)
            self._lead.send(agent, f"Afterwards, close the ticket for change {number}.", Delivery.HELD)
            yield self._between(1, 8)
            self._lead.send(agent, "One more thing: mind the changelog.")

    def _gossip(self) -> Script:
        while True:
            yield self._between(500, 1100)
            self._reviewer.send(self._sleeper, f"From an old post-mortem, in case it recurs:\n{_QUOTED_LOG}")
            yield self._between(5, 60)
            prompt = "What does 'scheduler: no streaming main session for corvin, skipping wake' mean?"
            self._fleet.log.write(f"api: waking agent {self._lead.name} with prompt: {prompt[:80]}...")
            self._lead.begin(prompt)

    # What happens in them

    def _work(self, agent: Agent) -> Script:
        while agent.busy:
            yield seconds(self._random.uniform(2, 9))
            opening = agent.turn[0]
            if _LONG_JOB in opening.text:
                yield from self._long_job(agent)
            elif _BIG_JOB in opening.text:
                yield from self._big_job(agent)
            else:
                yield from self._short_job(agent)
        self._working.discard(agent.name)

    def _tool(self, agent: Agent, duration: timedelta, command: str = "make check", output: str = "ok") -> Script:
        agent.begin_tool(command)
        yield duration
        agent.end_tool(output)
        agent.absorb()

    def _short_job(self, agent: Agent) -> Script:
        opening, luck = agent.turn[0], self._random.random()
        if luck < 0.1:
            agent.check_inbox()
        elif luck < 0.15:
            yield from self._tool(agent, seconds(1), "cat docs/post-mortem.txt", _QUOTED_LOG)
        elif luck < 0.5:
            yield from self._tool(agent, self._between(0.1, 2))
        if opening.text.endswith("\nstatus?") and luck > 0.5:
            agent.send(self._lead, "All green.")
        yield seconds(3)
        if luck > 0.98 and not opening.reply_to and self._unburdened(agent):
            agent.context_restart()
        else:
            agent.finish("Nothing needs attention.")

    def _long_job(self, agent: Agent) -> Script:
        agent.send(self._lead, "Got it, starting now.")
        began, checks = self._fleet.now, 1
        while (age := self._fleet.now - began) < minutes(40):
            if age > checks * minutes(10):
                checks += 1
                agent.heartbeat("stale")
                if agent.transport is Transport.TMUX:
                    depth = f"deque depth={len(agent.turn)}"
                    agent.records.say(f"inflight head aged {age.seconds}.0s but transcript is growing ({depth})")
            yield from self._tool(agent, self._between(1, 6), "make test-slow")
        # From JUL the final text is routed back, so an agent need not send a verdict of its own.
        if self._fleet.era is Era.APR or self._random.random() < 0.5:
            agent.send(self._lead, "Reviewed: approved, with two small remarks.")
        agent.finish("Approved, with two small remarks.")

    def _big_job(self, agent: Agent) -> Script:
        """The agent restarts its own context halfway, and finishes the work in the new one."""
        agent.send(self._lead, "Got it, starting now.")
        yield from self._tool(agent, self._between(3, 8), "make port")
        if self._unburdened(agent):
            agent.run("cat > NOTES.md", "")
            agent.context_restart(carry_on=True)
            agent.run("cat NOTES.md", "Half of the port is done. Finish it and tell imogen.")
        yield from self._tool(agent, self._between(3, 8), "make port")
        agent.send(self._lead, "The port is finished.")
        agent.finish("Ported.")

    @staticmethod
    def _unburdened(agent: Agent) -> bool:
        """A restart would lose anything else that the CLI has been given."""
        return len(agent.turn) == 1 and all(prompt.held for prompt in agent.queue)

    # What goes on around them

    def _hold_tasks(self) -> Script:
        tasks = self._fleet.tasks
        while True:
            yield self._between(30, 240)
            task = tasks.create("Document 'FIRED BUT UNDELIVERED' in the runbook", self._lead)
            tasks.claim(task, self._builder)
            yield self._between(60, 180)
            tasks.comment(task, self._builder, "The outline is done.")
            yield _DAY + self._between(60, 600)
            tasks.complete(task)

    def _deploy(self) -> Script:
        while True:
            yield self._between(1500, 3000)
            while any(agent.busy for agent in self._fleet.agents.values()):
                yield seconds(45)
            self._fleet.deploy(downtime=self._random.uniform(5, 25))

    def _housekeep(self) -> Script:
        while True:
            yield self._between(40, 80)
            self._fleet.log.noise(8)
            self._builder.heartbeat()
            if self._sleeper.connected and not self._sleeper.busy:
                self._sleeper.sleep()
            agent, luck = self._random.choice([self._lead, self._builder, self._reviewer]), self._random.random()
            if agent.connected and not agent.busy:
                if luck < 0.05:
                    agent.context_restart()
                elif luck < 0.15:
                    agent.sleep()

    def _rotate(self) -> Script:
        while self._fleet.era > Era.APR:
            self._fleet.log.leak_token()
            yield self._fleet.now.replace(hour=0, minute=0, second=2) + _DAY
            self._fleet.log.rotate()


def working_days(home: Home) -> Script:
    """A person's sessions, for ever. Nothing is lost, though turns fail, are stopped, and leave jobs out."""
    while True:
        next_day, desk, thread = home.now + timedelta(days=1), home.session("shop"), home.thread("billing")
        desk.prompt("Start the site, and have the tests run.")
        desk.start_command("npm run dev")
        tests, review = desk.start_command("make test"), desk.start_subagent("Review yesterday's commits.")
        desk.answer("Both are running.")
        for job in (tests, review):
            yield minutes(9)
            if job.child:
                job.child.answer("Two remarks.")
            desk.job_ends(job)
            desk.take_notice(job)
            desk.answer("That went well.")
        desk.prompt("Rewrite the checkout.")
        desk.interrupt()
        desk.prompt("Have the copy checked, and look at the queue each hour.")
        team = Team(desk)
        reader, timer = team.spawn("reader", "Check the copy."), desk.add_timer("7 * * * *", "Look at the queue.")
        desk.answer("Will do.")
        thread.prompt("Have the invoices totalled.")
        child = thread.spawn("Total the invoices.")
        yield minutes(5)
        team.send("reader", LEAD, "The copy is fine.")
        for speaker in (reader, desk, child):
            speaker.answer("Done.")
        thread.hear_of(child)
        thread.answer("They come to 412.")
        for _ in range(6):
            yield minutes(58)
            desk.fire(timer, "Look at the queue.")
            desk.answer("It is empty.")
        desk.prompt("One more thing.")
        desk.api_error(rate_limit=True)
        desk.exit()
        thread.automate("Nightly digest", "Sum up the day.")
        thread.answer("A quiet day.")
        yield next_day
