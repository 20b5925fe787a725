"""A launch agent, on macOS."""

import os
import plistlib
from pathlib import Path

from sweeper.scheduling.base import Scheduler, call, write_files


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
        self._unload()
        self._log.parent.mkdir(parents=True, exist_ok=True)
        write_files({self._path: self.entry()})
        call("launchctl", "bootstrap", f"gui/{os.getuid()}", str(self._path))
        return f"{self._path} is loaded, and runs while you are logged in. Its output: {self._log}"

    def remove(self) -> bool:
        if not self._path.exists():
            return False
        self._unload()
        self._path.unlink()
        return True

    def _unload(self) -> None:
        call("launchctl", "bootout", f"gui/{os.getuid()}/{self._label}", check=False)  # it fails if none is loaded

    @property
    def _label(self) -> str:
        return f"local.{self.job.name}"

    @property
    def _path(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self._label}.plist"

    @property
    def _log(self) -> Path:
        return Path.home() / "Library" / "Logs" / f"{self.job.name}.log"
