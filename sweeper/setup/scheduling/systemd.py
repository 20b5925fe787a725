"""Schedules sweeps with a user's service, with a timer unless it is a watch."""

import os
import re
from pathlib import Path

from sweeper.setup.scheduling.base import Scheduler, call, write_files

_SWEEP = """\
[Unit]
Description=Sweep the agent fleet for lost work

[Service]
Type=oneshot
Environment={environment}
ExecStart={command}
# 1 means that it found incidents.
SuccessExitStatus=1
# It stays while a re-send is pending, and ends itself.
TimeoutStartSec=infinity
"""
_TIMER = """\
[Unit]
Description=Sweep the agent fleet for lost work, on time

[Timer]
OnCalendar=*-*-* {hours}:{minutes}:00
AccuracySec=1s
Persistent=true

[Install]
WantedBy=timers.target
"""
_WATCH = """\
[Unit]
Description=Watch the agent fleet for lost work

[Service]
Environment={environment}
ExecStart={command}
ExecReload=/bin/sh -c 'kill -HUP $MAINPID'
Restart=always
RestartSec=30

[Install]
WantedBy=default.target
"""


class Systemd(Scheduler):
    def entry(self) -> str:
        return "\n".join(f"# {path}\n{text}" for path, text in self._units().items())

    def install(self) -> str:
        call("systemctl", "--user", "show-environment")  # with no user manager to talk to, nothing is left behind
        write_files(self._units())
        call("systemctl", "--user", "daemon-reload")
        call("systemctl", "--user", "enable", self._started)
        call("systemctl", "--user", "restart", self._started)
        return (
            f"{self._started} is enabled and started. Its output: journalctl --user -u {self.job.name}\n"
            "To keep it running while you are logged out: loginctl enable-linger"
        )

    def remove(self) -> bool:
        present = [path for path in self._units() if path.exists()]
        if present:
            call("systemctl", "--user", "disable", "--now", self._started)
            call("systemctl", "--user", "stop", f"{self.job.name}.service", check=False)  # a sweep that is waiting
            for path in present:
                path.unlink()
            call("systemctl", "--user", "daemon-reload")
        return bool(present)

    @property
    def _started(self) -> str:
        return f"{self.job.name}.{'timer' if self.job.times else 'service'}"

    def _units(self) -> dict[Path, str]:
        job = self.job
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd", "user")
        program, *arguments = map(_quote, job.command)
        service = (_SWEEP if job.times else _WATCH).format(
            environment=" ".join(_quote(f"{name}={value}") for name, value in job.environment.items()),
            # Variables are expanded in the arguments, and nowhere else.
            command=" ".join([program, *(argument.replace("$", "$$") for argument in arguments)]),
        )
        units = {folder / f"{job.name}.service": service}
        if job.times:
            units[folder / f"{job.name}.timer"] = _TIMER.format(
                hours=_listed(job.times.hours) or "*", minutes=_listed(job.times.minutes)
            )
        return units


def _listed(numbers: tuple[int, ...]) -> str:
    return ",".join(f"{number:02}" for number in numbers)


def _quote(word: str) -> str:
    if re.fullmatch(r"[\w/.:=-]+", word, re.ASCII):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
