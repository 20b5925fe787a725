"""Runs the demo, step by step."""

import os
import shlex
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from rich.console import Console

from sweeper.config import Config, load_config
from sweeper.core.incidents import Action, SendStatus, Status
from sweeper.core.result import SweepResult
from sweeper.core.times import Clock, system_clock
from sweeper.demo.narrator import Narrator
from sweeper.demo.simulation.bb.scenarios import ORPHAN_EXECUTION
from sweeper.demo.stage import Stage, broken_fleets
from sweeper.reporting.terminal import print_sweep
from sweeper.sweep.run import sweep


def run_demo(folder: Path, console: Console, clock: Clock = system_clock) -> bool:
    """Works inside `folder`, which should be empty. True when everything went as told."""
    narrator = Narrator(console)
    lagging = _LaggingClock(clock)
    with broken_fleets(folder.absolute(), lagging) as stage:
        tour = _Tour(stage, load_config(stage.config_path), narrator, lagging)
        tour.introduce()
        found = tour.detect()
        if narrator.all_passed:  # the rest would tell of work that was not found
            tour.confirm(tour.act())
        tour.conclude(found)
    return narrator.all_passed


@dataclass
class _LaggingClock:
    """Lets the demo skip a wait, and still end in the present."""

    real: Clock
    lag: timedelta = timedelta(minutes=3)

    def __call__(self) -> datetime:
        return self.real() - self.lag


class _Tour:
    def __init__(self, stage: Stage, config: Config, narrator: Narrator, clock: _LaggingClock) -> None:
        self._stage, self._config, self._narrator, self._clock = stage, config, narrator, clock
        self._requests = stage.pinkybot.requests
        self._calls, self._thread = stage.bb_server.calls, stage.orphan.id
        self._environment = {**os.environ, "HOME": str(stage.config_path.parent)}  # for the shared record of sends

    def introduce(self) -> None:
        self._narrator.step(
            "Four fleets that have lost work",
            "A PinkyBot fleet, a bb server, an agmsg team and some plain Claude Code sessions are being simulated on "
            "this machine. Their logs, databases and transcripts are in the real formats. Seven things have gone "
            "wrong, and nobody has been told:",
        )
        self._narrator.entries(
            (
                "quill",
                "read a review request, acknowledged it and crashed. Its fresh session found an empty inbox and is "
                "standing by, while marlow and tamsin wait on it.",
            ),
            (
                "bastian",
                "is killed every 610 s by a watchdog that is switched off. Each restart replays its queue, so odile "
                "has had ten duplicate acknowledgements and no result.",
            ),
            ("ferris", "has missed its hourly wake for two days. The schedule that guards it fails the same way."),
            (
                "dana",
                "was woken to write a report, said that it would do that next, and stopped. It is overdue.",
            ),
            (
                self._thread,
                "is a bb thread. The server died while sending it a queued message, which is now in neither the queue "
                "listing nor the log.",
            ),
            (
                "dock/linnet",
                "has an agmsg bridge that a lock shuts out of its own inbox. It is restarted every 12 s, looks alive, "
                "and delivers nothing.",
            ),
            (
                "planner",
                "is Claude Code by itself. It handed work to the session in orders, to a teammate and to a subagent, "
                "and then both CLIs were killed.",
            ),
        )

    def detect(self) -> SweepResult:
        self._narrator.step("sweeper sweep", "It joins the fleet's records to each agent's transcript. It only reads.")
        result = self._sweep(act=False)
        print_sweep(result, self._narrator.console)
        self._narrator.console.print()
        found = {(incident.rule, incident.agent, incident.remedy.action) for incident in result.incidents}
        expected = {
            ("stalled_assignment", "quill", Action.RESEND),
            ("replay_amplification", "bastian", Action.CONTAIN),
            ("instant_no_receipt_wake", "ferris", Action.RESEND),
            ("missing_artifact", "dana", Action.NOTIFY),
            ("orphaned_claim", self._thread, Action.RESEND),
            ("bridge_down", "dock/linnet", Action.NOTIFY),
            ("stalled_assignment", "planner", Action.NOTIFY),
            ("stalled_assignment", "orders", Action.NOTIFY),
        }
        self._narrator.check(found >= expected, "All seven were found.")
        self._narrator.check(not self._requests and not self._calls, "Nothing was sent, since --act was not given.")
        return result

    def act(self) -> SweepResult:
        self._narrator.step(
            "sweeper sweep --act",
            "Work that is proven lost goes back through each fleet's own API, around the scheduler or the queue that "
            "lost it. This is what the agents received:",
        )
        result = self._sweep(act=True)
        for request in self._requests:
            self._narrator.quote(f"to {request.agent}", request.text)
        for call in (call for call in self._calls if call.text):
            self._narrator.quote(f"to {self._thread}", call.text)
        self._narrator.console.print()
        signed = sorted(request.agent for request in self._requests if request.signed)
        self._narrator.check(
            signed == ["dana", "ferris", "quill"], "quill, ferris and dana each got one signed message."
        )
        owed = sorted(attempt.agent for attempt in result.sent)
        self._narrator.check(owed.count("quill") == 2, "quill's holds both of the requests that it lost.")
        self._narrator.check(
            "ferris" not in owed,
            "ferris's is a bare nudge: any message can make PinkyBot replay a pending wake, which would double it.",
        )
        self._narrator.check(
            [call.kind for call in self._calls] == ["delete", "send"],
            "bb's claimed row was deleted before its text was sent, so bb cannot deliver it as well.",
        )
        self._narrator.check(
            self._stage.orphan.requests[-1].execution == ORPHAN_EXECUTION,
            "It went with the model and the permission mode that it was queued with.",
        )
        return result

    def confirm(self, acted: SweepResult) -> None:
        self._narrator.step(
            "sweeper sweep --act, three minutes later",
            "PinkyBot has replayed nothing, so ferris's wakes go now. Each fleet answered 'delivered', which proves "
            "nothing. A re-send counts once a transcript shows it.",
        )
        self._clock.lag = timedelta()
        result = self._sweep(act=True)
        self._narrator.check(
            [attempt.agent for attempt in result.sent] == ["ferris"] * 2,
            "ferris got the newest fire of each schedule, not all 96.",
        )
        incidents = [*acted.closed, *result.closed, *result.incidents]
        attempts = [attempt for incident in incidents for attempt in incident.actions]
        for agent in ("quill", "ferris", self._thread):
            done = {attempt.status for attempt in attempts if attempt.agent == agent} == {SendStatus.COMPLETED}
            self._narrator.check(done, f"{agent}'s transcript shows a turn that took the re-send in and finished.")
        statuses = {incident.rule: incident.status for incident in incidents if incident.actions}
        resolved = statuses.get("stalled_assignment") is statuses.get("orphaned_claim") is Status.RESOLVED
        self._narrator.check(resolved, f"The incidents of quill and {self._thread} are resolved.")
        self._narrator.check(
            statuses.get("instant_no_receipt_wake") is Status.OPEN,
            "ferris's stays open until the scheduler itself delivers again.",
        )
        recipients = [request.agent for request in self._requests]
        once = sorted(recipients) == ["dana", "ferris", "ferris", "quill"] and len(self._calls) == 2
        self._narrator.check(once, "Nothing went twice, so sweeping every minute piles no work up.")
        self._narrator.check(
            "bastian" not in recipients,
            "Nothing was sent to bastian: a re-send would feed the loop. It needs a person.",
        )
        linnet = self._stage.linnet
        self._narrator.check(
            len(linnet.unread) == 2 and (linnet.team.agmsg.run.folder / linnet.lock).exists(),
            "Nor to dock/linnet, whose two messages will arrive once a person has dealt with the lock.",
        )

    def conclude(self, found: SweepResult) -> None:
        self._narrator.step("The reports", "Each incident has one HTML file, with its timeline and its evidence.")
        reports = [(incident, Path(incident.report)) for incident in found.incidents if incident.report]
        for incident, path in reports:
            self._narrator.unbroken(f"  {incident.rule} on {incident.agent}\n    {path}")
        if (overview := Path(found.state, "reports", "index.html")).exists():
            self._narrator.unbroken(f"  Every fleet on one page\n    {overview}")
        if sum(path.is_file() for _, path in reports) < len(found.incidents):
            self._narrator.check(False, "Every incident has a report.")
        command = f"sweeper sweep --config {shlex.quote(str(self._stage.config_path))}"
        self._narrator.unbroken(f"\nThe fleets stop here, and their files stay. To sweep them yourself:\n  {command}")
        if not self._narrator.all_passed:
            self._narrator.unbroken("\nThe demo did not go as told: see the lines marked FAILED.")

    def _sweep(self, *, act: bool) -> SweepResult:
        self._stage.bb_server.bb.at(self._clock())  # its host's heartbeat
        result = sweep(self._config, act=act, clock=self._clock, environment=self._environment)
        for problem in (*result.errors, *(problem for source in result.sources for problem in source.problems)):
            self._narrator.check(False, f"The sweep was incomplete: {problem}")
        return result
