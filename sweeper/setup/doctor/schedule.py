"""Says whether sweeps are scheduled, whether they will re-send, and whether they have been running."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sweeper.config import Config
from sweeper.core.checks import Check, Outcome
from sweeper.core.documents import anchor
from sweeper.core.result import ExitStatus
from sweeper.core.times import show_duration
from sweeper.setup.doctor.entries import Entry
from sweeper.store.sweeps import LiveSweep

_INSTALL = f"`sweeper schedule {'launchd' if sys.platform == 'darwin' else 'cron'} --install`"
_SLACK = timedelta(minutes=30)


def will_act(config: Config, entries: Sequence[Entry], last: LiveSweep | None) -> bool:
    """Tells whether scheduled sweeps will re-send.

    Where no entry is found, something unseen may run the sweeps, and only the last one tells of it.
    """
    flagged = any(entry.command.acts for entry in entries) if entries else bool(last and last.acting)
    return config.recovery.enabled or flagged


def check_schedule(config: Config, path: Path, entries: Sequence[Entry], *, paused: bool) -> Iterator[Check]:
    if not entries:
        text = "no cron line, systemd unit, launch agent or running watch of this user is seen to use this config"
        yield Check("sweeps", Outcome.WARN, f"nothing is scheduled: {text}; run {_INSTALL}")
    for entry in entries:
        command = entry.command
        name = f"{entry.name} ({'a watch' if command.watches else 'sweeps'})"
        if problem := entry.problem or _missing(command.program):
            others = any(not (other.problem or _missing(other.command.program)) for other in entries)
            yield Check("sweeps", Outcome.WARN if others else Outcome.FAIL, f"{name}: {problem}")
        elif not (command.acts or config.recovery.enabled):
            text = "it only reports; to re-send, set enabled = true under [recovery]"
            yield Check("sweeps", Outcome.NOTE, f"{name}: {text}")
        elif paused:
            yield Check("sweeps", Outcome.NOTE, f"{name}: it re-sends nothing until `sweeper resume`")
        else:
            yield Check("sweeps", Outcome.OK, f"{name}: it re-sends proven loss")
        if entry.risk and not problem:
            yield Check("sweeps", Outcome.WARN, f"{name}: {entry.risk}")
        if command.state and os.path.realpath(command.state) != os.path.realpath(config.state_path):
            text = f"it uses the state {command.state}, which was not checked; give doctor that --state"
            yield Check("sweeps", Outcome.WARN, f"{name}: {text}")
        if entry.started and datetime.fromtimestamp(path.stat().st_mtime, UTC) > entry.started:
            text = "the config has changed since it started; it follows the old one until it is sent SIGHUP"
            yield Check("sweeps", Outcome.NOTE, f"{name}: {text}")


def _missing(program: str) -> str | None:
    """Checks that an entry's program exists.

    A bare name is found on the scheduler's own PATH, and a variable by its shell, which are not known here.
    """
    if program.startswith(("/", "~")) and not shutil.which(anchor(program, Path.home())):
        return f"its program, {program}, is gone; install the entry again"
    return None


def check_last_sweep(last: LiveSweep | None, now: datetime, entries: Sequence[Entry] = ()) -> Check:
    if last is None:
        return Check("sweeps", Outcome.NOTE if entries else Outcome.WARN, "none has run yet; try `sweeper sweep`")
    ended = f"the last ended {show_duration(now - last.ended_at)} ago"
    period = min((entry.period for entry in entries), default=timedelta(hours=1))
    if abs(now - last.ended_at) > 2 * period + _SLACK:
        fix = "look at its scheduler's log" if entries else f"start them with {_INSTALL}"
        return Check("sweeps", Outcome.FAIL, f"{ended}; {fix}")
    if last.exit_status == ExitStatus.INCOMPLETE:
        return Check("sweeps", Outcome.WARN, f"{ended}, and was incomplete; `sweeper sweep` says why")
    return Check("sweeps", Outcome.OK, ended)
