"""Finds what runs sweeps of one config: this user's crontab, systemd units, launch agents and running watches.

An entry is known by its command, so one that was written by hand counts too.
"""

import argparse
import os
import plistlib
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from pathlib import Path
from xml.parsers.expat import ExpatError

from sweeper.config import default_config_path
from sweeper.core.documents import anchor, read_text
from sweeper.core.errors import UsageError
from sweeper.live.processes import Process, ProcessTable
from sweeper.setup.scheduling.base import call

_CRON_LINE = re.compile(r"(?m)^[ \t]*(?:(@\w+)|[\d*]\S*[ \t]+(\S+)(?:[ \t]+\S+){3})[ \t]+(.*)")
_CRON_DAEMONS = ("cron", "crond", "fcron")


@dataclass(frozen=True)
class Command:
    program: str
    watches: bool
    acts: bool  # it has --act
    config: Path | None  # None for the default one
    state: Path | None


@dataclass(frozen=True)
class Entry:
    name: str  # as in "cron", or "sweeper.timer"
    command: Command
    period: timedelta = timedelta(hours=1)  # the longest time between its sweeps, and an hour at least
    problem: str | None = None  # why it does not run, and the fix
    risk: str | None = None  # why it may stop, and the fix
    started: datetime | None = None  # of a watch that is seen running


def find_entries(config_file: Path, shell: Mapping[str, str], processes: ProcessTable) -> list[Entry]:
    running = processes.everything()
    units = Path(shell.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd", "user")
    return [
        *_cron(config_file, running),
        *_systemd(config_file, units),
        *_launchd(config_file, Path.home() / "Library" / "LaunchAgents"),
        *_watches(config_file, running, processes),
    ]


def read_command(words: Sequence[str], folder: Path) -> Command | None:
    """Reads a live `sweep` or `watch` that uses a config, from the words of a command that starts in `folder`."""
    starts = (i for i, (a, b) in enumerate(pairwise(words)) if Path(a).name == "sweeper" and b in ("sweep", "watch"))
    if (start := next(starts, None)) is None:
        return None
    before = words[:start]
    for word, target in pairwise(before):
        folder = anchor(target, folder) if word == "cd" else folder
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("--config", "--state", "--wait", "--now"):
        parser.add_argument(flag, nargs="?")
    flags, rest = parser.parse_known_args(list(takewhile(lambda word: word.strip("<>|&;()"), words[start + 2 :])))
    folders = [word for word in rest if not re.fullmatch(r"-.*|\d", word)]  # a digit is that of 2>&1
    by_hand = folders and not flags.config and "--act" not in rest
    if flags.now or by_hand:
        return None
    pythons = (word for word in reversed(before) if not word.startswith("-"))
    return Command(
        program=next(pythons, "") if "-m" in before[-1:] else words[start],
        watches=words[start + 1] == "watch",
        acts="--act" in rest,
        config=anchor(flags.config, folder) if flags.config else None,
        state=anchor(flags.state, folder) if flags.state else None,
    )


def _command_for(config_file: Path, words: Sequence[str], folder: Path | None = None) -> Command | None:
    command = read_command(words, folder or Path.home())
    same = command and os.path.realpath(command.config or default_config_path()) == os.path.realpath(config_file)
    return command if same else None


def _cron(config_file: Path, running: Sequence[Process]) -> Iterator[Entry]:
    # launchd starts cron only when it is needed, and a system that hides process 1 hides cron too.
    unseen = any(p.pid == 1 and p.name != "launchd" for p in running) and not any(
        p.name in _CRON_DAEMONS for p in running
    )
    for alias, hours, line in _CRON_LINE.findall(_answer("crontab", "-l") or ""):
        if command := _command_for(config_file, _words(line.replace(r"\%", "%"))):
            problem = "no cron daemon is running here; start it, or use another scheduler" if unseen else None
            yield Entry("cron", command, _period("*" if alias in ("@hourly", "@reboot") else hours), problem)


def _systemd(config_file: Path, folder: Path) -> Iterator[Entry]:
    for service in sorted(folder.glob("*.service")):
        text, timer = _text(service).replace("\\\n", " "), service.with_suffix(".timer")
        line = re.search(r"(?m)^ExecStart\s*=\s*[-@:+!]*(.+)", text)
        plain = re.sub(r"%%|\$\$|%h", lambda m: "~" if m[0] == "%h" else m[0][0], line[1] if line else "")
        if command := _command_for(config_file, _words(plain)):
            unit = (service if command.watches else timer).name
            hours = re.search(r"(?m)^OnCalendar\s*=\s*(?:\S+ )*?(\S+?):", _text(timer))
            active = _answer("systemctl", "--user", "is-active", unit) is not None
            problem = None if active else f"it is not active; run `systemctl --user enable --now {unit}`"
            yield Entry(unit, command, _period(hours[1] if hours else "*"), problem, _systemd_risk(unit))


def _systemd_risk(unit: str) -> str | None:
    if _answer("systemctl", "--user", "is-enabled", unit) is None:
        return f"it will not start after a reboot; run `systemctl --user enable {unit}`"
    if "Linger=no" in (_answer("loginctl", "show-user", str(os.getuid()), "--property=Linger") or ""):
        return "it stops when you log out; run `loginctl enable-linger`"
    return None


def _launchd(config_file: Path, folder: Path) -> Iterator[Entry]:
    for path in sorted(folder.glob("*.plist")):
        with suppress(OSError, ValueError, ExpatError, LookupError, TypeError, AttributeError):  # another program's
            agent = plistlib.loads(path.read_bytes())
            if command := _command_for(config_file, agent["ProgramArguments"]):
                times, label = agent.get("StartCalendarInterval", [{}]), agent["Label"]
                hours = ",".join({str(one.get("Hour", "*")) for one in (times if isinstance(times, list) else [times])})
                asked = (_answer("launchctl", "print", f"{domain}/{os.getuid()}/{label}") for domain in ("gui", "user"))
                loaded = any(answer is not None for answer in asked)
                problem = None if loaded else "it is not loaded; log in, or install it again"
                yield Entry(label, command, _period(hours), problem)


def _watches(config_file: Path, running: Sequence[Process], processes: ProcessTable) -> Iterator[Entry]:
    for process in running:
        command = _command_for(config_file, process.command, Path(process.working_dir or "/"))
        if not (command and command.watches and re.match(r"(?i)python|sweeper", process.name)):  # not `tmux` or `nohup`
            continue
        if command.config or processes.variable(process.pid, "HOME") == str(Path.home()):
            yield Entry(f"pid {process.pid}", replace(command, program=""), started=process.started)


def _period(hours: str) -> timedelta:
    """Reads the hours of a crontab line or a timer. A form that is not known here is taken as daily."""
    if every := re.fullmatch(r"\*|(?:\*|0+)/(\d\d?)", hours):
        return timedelta(hours=int(every[1] or 1))
    listed = sorted(map(int, hours.split(","))) if re.fullmatch(r"\d\d?(,\d\d?)*", hours) else [0]
    return timedelta(hours=max(later - earlier for earlier, later in pairwise([*listed, listed[0] + 24])))


def _answer(*command: str) -> str | None:
    """Returns a program's output, or None if it is missing or fails."""
    with suppress(UsageError):
        return os.fsdecode(call(*command).stdout)
    return None


def _text(path: Path) -> str:
    with suppress(UsageError):
        return read_text(path)
    return ""


def _words(line: str) -> list[str]:
    """Splits as a shell does. An operator is a word of its own."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    with suppress(ValueError):
        return list(lexer)
    return []
