"""Schedules sweeps with a launch agent, on macOS."""

import os
import plistlib
import time
from pathlib import Path

from sweeper.core.errors import UsageError
from sweeper.setup.scheduling.base import Scheduler, call, write_files

_EXIT_SECONDS = 25  # launchd kills a job that has not ended after 20


class Launchd(Scheduler):
    def entry(self) -> str:
        job = self.job
        agent: dict[str, object] = {
            "Label": self._label,
            "ProgramArguments": job.command,
            "EnvironmentVariables": dict(job.environment),
            "StandardOutPath": str(self._log),
            "StandardErrorPath": str(self._log),
        }
        if job.times:
            hours = [{"Hour": hour} for hour in job.times.hours] or [{}]
            agent["StartCalendarInterval"] = [hour | {"Minute": m} for hour in hours for m in job.times.minutes]
        else:
            agent |= {"KeepAlive": True, "ThrottleInterval": 30}
        return plistlib.dumps(agent, sort_keys=False).decode()

    def install(self) -> str:
        if call("launchctl", "print", self._domain, check=False).returncode:
            raise UsageError(
                "launchd runs your agents only while you are logged in at the screen, and you are not; "
                "log in there, or use `sweeper schedule cron --install`"
            )
        self._log.parent.mkdir(parents=True, exist_ok=True)
        write_files({self._path: self.entry()})
        bootstrap = ("launchctl", "bootstrap", self._domain, str(self._path))
        # bootout returns while the old job is still ending, and until it has ended bootstrap fails.
        for _ in range(_EXIT_SECONDS if self._unload() else 0):
            if not call(*bootstrap, check=False).returncode:
                break
            time.sleep(1)
        else:
            call(*bootstrap)
        return f"{self._path} is loaded, and runs while you are logged in. Its output: {self._log}"

    def remove(self) -> bool:
        if not self._path.exists():
            return False
        self._unload()
        self._path.unlink()
        return True

    def _unload(self) -> bool:
        """Unloads the launch agent, and tells whether one was loaded."""
        return not call("launchctl", "bootout", f"{self._domain}/{self._label}", check=False).returncode

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    @property
    def _label(self) -> str:
        return f"local.{self.job.name}"

    @property
    def _path(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self._label}.plist"

    @property
    def _log(self) -> Path:
        return Path.home() / "Library" / "Logs" / f"{self.job.name}.log"
