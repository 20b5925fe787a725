"""The demo, step by step."""

import shlex
from pathlib import Path

from rich.console import Console

from sweeper.config import Config, load_config
from sweeper.demo.narrator import Narrator
from sweeper.demo.stage import Stage, broken_fleet
from sweeper.incidents import Action, SendStatus, Status
from sweeper.reporting.terminal import print_sweep
from sweeper.result import SweepResult
from sweeper.sweep import sweep
from sweeper.times import Clock, system_clock

_EXPECTED = {
    ("stalled_assignment", "quill", Action.RESEND),
    ("replay_amplification", "bastian", Action.CONTAIN),
    ("instant_no_receipt_wake", "ferris", Action.RESEND),
}


def run_demo(folder: Path, console: Console, clock: Clock = system_clock) -> bool:
    """Works inside `folder`, which should be empty. True when everything went as told."""
    narrator = Narrator(console)
    with broken_fleet(folder.absolute(), clock) as stage:
        tour = _Tour(stage, load_config(stage.config_path), narrator, clock)
        tour.introduce()
        found = tour.look()
        acted = tour.act()
        tour.confirm(acted)
        tour.repeat()
        tour.conclude(found)
    return narrator.all_held


class _Tour:
    def __init__(self, stage: Stage, config: Config, narrator: Narrator, clock: Clock) -> None:
        self._stage, self._config, self._narrator, self._clock = stage, config, narrator, clock
        self._requests = stage.server.requests

    def introduce(self) -> None:
        self._narrator.step(
            "A fleet that has lost work",
            f"A simulated PinkyBot fleet is running at {self._stage.server.url}. Its log, databases and transcripts "
            "are in the real formats. Three things have gone wrong, and nobody has been told:",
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
        )

    def look(self) -> SweepResult:
        self._narrator.step("sweeper sweep", "It joins the fleet's records to each agent's transcript. It only reads.")
        result = self._sweep(act=False)
        print_sweep(result, self._narrator.console)
        self._narrator.console.print()
        found = {(incident.rule, incident.agent, incident.remedy.action) for incident in result.incidents}
        self._narrator.check(found >= _EXPECTED, "All three were found.")
        self._narrator.check(not self._requests, "Nothing was sent, since --act was not given.")
        return result

    def act(self) -> SweepResult:
        self._narrator.step(
            "sweeper sweep --act",
            "Work that is proven lost goes back through the fleet's signed message route, which does not depend on "
            "its scheduler. This is what the agents received:",
        )
        result = self._sweep(act=True)
        for request in self._requests:
            self._narrator.quote(f"to {request.agent}", request.text)
        self._narrator.console.print()
        signed = sorted(request.agent for request in self._requests if request.signed)
        self._narrator.check(signed == ["ferris", "quill"], "quill and ferris each got one signed message.")
        owed = sorted(attempt.agent for attempt in result.sent)
        self._narrator.check(owed.count("quill") == 2, "quill's holds both of the requests that it lost.")
        self._narrator.check(owed.count("ferris") == 2, "ferris's holds the newest fire of each schedule, not all 96.")
        return result

    def confirm(self, acted: SweepResult) -> None:
        self._narrator.step(
            "sweeper sweep --act, later",
            "The fleet answered 'delivered', which proves nothing. A re-send counts once a transcript shows it.",
        )
        result = self._sweep(act=True)
        incidents = [*acted.closed, *result.closed, *result.incidents]
        attempts = [attempt for incident in incidents for attempt in incident.actions]
        for agent in ("quill", "ferris"):
            done = {attempt.status for attempt in attempts if attempt.agent == agent} == {SendStatus.COMPLETED}
            self._narrator.check(done, f"{agent}'s transcript shows a turn that took the re-send in and finished.")
        statuses = {incident.rule: incident.status for incident in incidents}
        self._narrator.check(statuses.get("stalled_assignment") is Status.RESOLVED, "quill's incident is resolved.")
        self._narrator.check(
            statuses.get("instant_no_receipt_wake") is Status.OPEN,
            "ferris's stays open until the scheduler itself delivers again.",
        )

    def repeat(self) -> None:
        self._narrator.step("And once more", "Sweeps are meant to run every minute, so they must not pile work up.")
        self._sweep(act=True)
        recipients = [request.agent for request in self._requests]
        self._narrator.check(len(recipients) == len(set(recipients)), "Three sweeps with --act sent nothing twice.")
        self._narrator.check(
            "bastian" not in recipients,
            "Nothing was sent to bastian: a re-send would feed the loop. It needs a person.",
        )

    def conclude(self, found: SweepResult) -> None:
        self._narrator.step("The reports", "Each incident has one HTML file, with its timeline and its evidence.")
        reports = [(incident, Path(incident.report)) for incident in found.incidents if incident.report]
        for incident, path in reports:
            self._narrator.unbroken(f"  {incident.rule} on {incident.agent}\n    {path}")
        if sum(path.is_file() for _, path in reports) < len(_EXPECTED):
            self._narrator.check(False, "Every incident has a report.")
        command = f"sweeper sweep --config {shlex.quote(str(self._stage.config_path))}"
        self._narrator.unbroken(f"\nThe server stops here, and its files stay. To sweep them yourself:\n  {command}")
        if not self._narrator.all_held:
            self._narrator.unbroken("\nThe demo did not go as told: see the lines marked FAILED.")

    def _sweep(self, *, act: bool) -> SweepResult:
        result = sweep(self._config, act=act, clock=self._clock)
        for problem in (*result.errors, *(problem for source in result.sources for problem in source.problems)):
            self._narrator.check(False, f"The sweep was incomplete: {problem}")
        return result
