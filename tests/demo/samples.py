"""Writes the sample fleets and their README: `python -m tests.demo.samples samples`."""

import argparse
import shutil
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import Enum
from pathlib import Path
from typing import Any

from sweeper.demo.simulation import agmsg, alone, bb, scenarios
from sweeper.demo.simulation.database import Journal
from sweeper.demo.simulation.install import Install
from sweeper.demo.simulation.pinkybot.fleet import Fleet
from sweeper.demo.simulation.pinkybot.terms import Era
from sweeper.demo.simulation.timeline import Script, play

_INTRODUCTION = """\
# Sample fleets

Seven small fleets, each frozen during one incident. They are simulated: the formats are real, and the agents and their
messages are invented. `PinkyBot/`, `bb/` and `agmsg/` are installs, and `claude/` and `codex/` stand for `~/.claude`
and `~/.codex`.

Run the commands from the top of the repository. `--now` judges a copy as of that time, so nothing is sent, and each
command exits with status 1. `python -m tests.demo.samples samples` writes this folder again.
"""

_EXPECTING = """\
[[source]]
path = "PinkyBot"

[[source]]
path = "claude"

[[expect]]
name = "nightly-report"
agent = "dana"
schedule = "nightly"
within = "30m"
file = "reports/*.md"
"""


@dataclass(frozen=True)
class Sample:
    name: str
    install: Callable[..., Install]  # given its folder, and `start`
    script: Callable[[Any, datetime], Script]
    now: datetime
    length: timedelta
    sources: tuple[str, ...]
    story: str
    verdict: str
    config: str = ""

    @property
    def command(self) -> str:
        paths = " ".join(f"samples/{self.name}/{part}" for part in self.sources)
        paths = f"--config samples/{self.name}/sweeper.toml" if self.config else paths
        return f"sweeper sweep {paths} --now {self.now:%Y-%m-%dT%H:%M:%SZ}"


def _frozen(kind: Callable[..., Install], era: Enum) -> Callable[..., Install]:
    return lambda folder, start: kind(folder, era, start, journal=Journal.ROLLBACK)


SAMPLES = (
    Sample(
        name="ack-then-crash",
        install=_frozen(Fleet, Era.JUL),
        script=scenarios.ack_then_crash,
        now=datetime(2026, 7, 16, 14, 35, tzinfo=UTC),
        length=scenarios.ACK_THEN_CRASH_LENGTH,
        sources=("PinkyBot", "claude"),
        story="`quill` fetches two messages from its inbox: `marlow` wants a review, and `tamsin` is holding a release "
        "for it. It acknowledges both, and crashes while the tests run. Its fresh session finds the inbox empty and "
        "stands by. The store shows both messages as read and answered.",
        verdict="`stalled_assignment` for `quill`, critical and proven, with both messages. Remedy: `resend`.",
    ),
    Sample(
        name="replay-loop",
        install=_frozen(Fleet, Era.JUL),
        script=scenarios.replay_loop,
        now=datetime(2026, 7, 21, 6, 45, tzinfo=UTC),
        length=scenarios.REPLAY_LOOP_LENGTH,
        sources=("PinkyBot", "claude", "codex"),
        story="`bastian`, a Codex agent, starts a long test run for `odile`. The watchdog kills it after 610 s and "
        "replays the queue, then does so three times more, at depth 3, 6, 7 and 7. `odile` gets ten duplicate "
        "acknowledgements and no test result. The watchdog is switched off in `bastian`'s settings.",
        verdict="`replay_amplification` for `bastian`, critical and proven. Remedy: `contain`, since a re-send would "
        "feed the loop. Also `ignored_setting`.",
    ),
    Sample(
        name="no-receipt",
        install=_frozen(Fleet, Era.AUG1),
        script=scenarios.no_receipt,
        now=datetime(2026, 8, 6, 11, 15, tzinfo=UTC),
        length=scenarios.NO_RECEIPT_LENGTH,
        sources=("PinkyBot", "claude"),
        story="`ferris` has an hourly wake, `mailbox-triage`, and a second, `mailbox-guard`, to check that the first "
        "ran. For two days all 96 fires fail at once with `wake callback returned no positive receipt`. `ferris` "
        "still answers messages, so it looks well.",
        verdict="One `instant_no_receipt_wake` for `ferris`, critical and proven. Remedy: `resend`, of the newest fire "
        "of each schedule only.",
    ),
    Sample(
        name="missed-report",
        install=_frozen(Fleet, Era.AUG1),
        script=scenarios.missed_report,
        now=datetime(2026, 8, 12, 6, 45, tzinfo=UTC),
        length=scenarios.MISSED_REPORT_LENGTH,
        sources=("PinkyBot", "claude"),
        story="`dana`'s wake `nightly` is delivered at 06:00. It says that it will write the report next, and its turn "
        "completes. Every record of the fleet shows success. `sweeper.toml` expects a file within 30 minutes.",
        verdict="`missing_artifact` for `dana`, critical and proven: its turn completed and made nothing. Remedy: "
        "`notify`. A live sweep with `--act` would tell `dana` once.",
        config=_EXPECTING,
    ),
    Sample(
        name="orphaned-claim",
        install=_frozen(bb.Bb, bb.Era.AUG),
        script=scenarios.orphaned_claim,
        now=datetime(2026, 8, 19, 10, 12, tzinfo=UTC),
        length=scenarios.ORPHANED_CLAIM_LENGTH,
        sources=("bb",),
        story="One bb thread queues a message for another, and is told that it was accepted. The server claims the "
        "row in order to send it, and dies. Three minutes later the message is in neither the queue listing nor the "
        "thread's log, and the thread looks idle.",
        verdict="`orphaned_claim`, critical and proven. Remedy: `wait`, since bb frees the claim after five minutes, "
        "and a copy sent by hand would be delivered as well. With `--now` four minutes later the remedy is `resend`.",
    ),
    Sample(
        name="lock-skip",
        install=_frozen(agmsg.Agmsg, agmsg.Generation.EVENTS),
        script=scenarios.lock_skip,
        now=datetime(2026, 8, 26, 16, 40, tzinfo=UTC),
        length=scenarios.LOCK_SKIP_LENGTH,
        sources=("agmsg",),
        story="`linnet` is a Codex agent in the agmsg team `dock`. A lock with a live owner makes its bridge skip its "
        "own inbox. The bridge stops after three failures and is restarted every 12 s, so it looks alive. Two "
        "messages from `osric` are unread behind it.",
        verdict="`bridge_down` for `dock/linnet`, critical and proven. It names the lock and its owner, the command "
        "that deletes it, and the risk of that. Remedy: `notify`, since both messages arrive once the bridge works.",
    ),
    Sample(
        name="no-fleet",
        install=alone.Home,
        script=scenarios.no_fleet,
        now=datetime(2026, 12, 3, 15, 20, tzinfo=UTC),
        length=scenarios.NO_FLEET_LENGTH,
        sources=("claude",),
        story="Two sessions of Claude Code, with nothing on top. `planner` gives a job to `orders` by `SendMessage`, "
        "starts a teammate and a subagent, and promises a report. Then both CLIs are killed. `orders` is resumed, and "
        "sits at an empty prompt.",
        verdict="Three `stalled_assignment`s. That of `orders` is critical and proven, and a live sweep that saw its "
        "CLI idle would re-send it. Those of the teammate and of `planner` are suspected. Remedy: `notify`.",
    ),
)


def write_samples(folder: Path) -> None:
    for sample in SAMPLES:
        _write(sample, folder / sample.name)
    sections = [
        f"## {sample.name}\n\n{_wrapped(sample.story)}\n\n```sh\n{sample.command}\n```\n\n{_wrapped(sample.verdict)}\n"
        for sample in SAMPLES
    ]
    (folder / "README.md").write_text("\n".join([_INTRODUCTION, *sections]), encoding="utf-8")


def _write(sample: Sample, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    start = sample.now - sample.length
    with sample.install(folder, start) as fleet:
        play(fleet, sample.script(fleet, start))
    for journal in folder.rglob("*-journal"):
        journal.unlink()
    for unused in {path.name for path in folder.iterdir()} - set(sample.sources):
        shutil.rmtree(folder / unused)
    if sample.config:
        (folder / "sweeper.toml").write_text(sample.config, encoding="utf-8")


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 120, break_on_hyphens=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the sample fleets, replacing any that are there.")
    parser.add_argument("folder", type=Path)
    write_samples(parser.parse_args().folder)
