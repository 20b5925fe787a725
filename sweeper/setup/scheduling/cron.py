"""Schedules sweeps with a line in the user's crontab."""

import os
import shlex

from sweeper.core.errors import UsageError
from sweeper.setup.scheduling.base import Scheduler, call, refusal

_LONGEST_COMMAND = 990  # bytes; Debian's cron refuses more than 998


class Cron(Scheduler):
    def entry(self) -> str:
        job = self.job
        if job.times is None:
            raise UsageError("cron cannot keep a watch running; use --watch with systemd or launchd")
        minutes = "*" if len(job.times.minutes) == 60 else ",".join(map(str, job.times.minutes))
        hours = ",".join(map(str, job.times.hours)) or "*"
        variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in job.environment.items())
        # cron reads a bare % as a new line, and takes the backslash away again, even between quotes.
        command = f"{variables} {shlex.join(job.command)} --mail{self._mark}".replace("%", r"\%")
        if len(os.fsencode(command)) > _LONGEST_COMMAND:
            fix = "move sweeper or its config to a shorter path"
            fix = f"shorten NO_PROXY, or {fix}" if "NO_PROXY" in job.environment else fix
            raise UsageError(f"the command is too long for a crontab; {fix}")
        return f"{minutes} {hours} * * * {command}\n"

    def install(self) -> str:
        entry, others = self.entry(), self._without_ours(_current())
        call("crontab", "-", given=others + entry)
        return "It is in your crontab. cron mails you what a sweep prints, if this machine can send mail."

    def remove(self) -> bool:
        current = _current()
        others = self._without_ours(current)
        if others != current:
            call("crontab", "-", given=others)
        return others != current

    @property
    def _mark(self) -> str:
        return f" # {self.job.name}"

    def _without_ours(self, table: str) -> str:
        lines = table.split("\n")[:-1]
        return "".join(f"{line}\n" for line in lines if not (line.endswith(self._mark) and " -m sweeper " in line))


def _current() -> str:
    run = call("crontab", "-l", check=False)
    # Taking any other failure for an empty table would wipe the user's own entries.
    if run.returncode and not any(words in run.stderr for words in (b"no crontab", b"No such file")):
        raise refusal(run)
    table = os.fsdecode(run.stdout)
    return table if not table or table.endswith("\n") else f"{table}\n"
