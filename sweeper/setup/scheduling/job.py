"""What is to be run and when, in terms that every scheduler shares."""

import hashlib
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from sweeper.config import default_config_path
from sweeper.core.errors import UsageError

_CRON_PATH = ("/usr/bin", "/bin")
_PROGRAMS = ("tmux", "codex", "node", "sqlite3", "bash")  # what the routes run, and what those run in turn
# Without these a scheduled sweep would look in other places, or fail to reach a channel that `alert test` reached.
_CARRIED = ("XDG_STATE_HOME", "TMUX_TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR")
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")


@dataclass(frozen=True)
class Times:
    """The times at which sweeps run, by the system's local clock."""

    minutes: tuple[int, ...]
    hours: tuple[int, ...] = ()  # none means every hour

    @property
    def wait(self) -> str:
        """How long a sweep may stay, so that it has ended when the next begins."""
        period = 86_400 // (len(self.minutes) * (len(self.hours) or 24))
        seconds = period - min(period // 2, max(period // 12, 60), 300)
        return f"{seconds}s" if seconds % 60 else f"{seconds // 60}m"


@dataclass(frozen=True)
class Job:
    name: str
    command: tuple[str, ...]
    environment: Mapping[str, str]
    times: Times | None  # None for a watch, which keeps running


def make_job(config_file: Path, state: Path | None, times: Times | None, *, act: bool) -> Job:
    # -P keeps the working directory, which under cron is the home folder, off the import path.
    command = [
        sys.executable,
        "-P",
        "-m",
        "sweeper",
        *(["sweep", "--quiet", "--wait", times.wait] if times else ["watch"]),
    ]
    command += ["--config", str(config_file.absolute())]
    command += ["--state", str(state.absolute())] if state else []
    command += ["--act"] if act else []
    environment = scheduled_environment(os.environ)
    for word in (*command, *environment.values()):
        if any(character < " " for character in word):
            raise UsageError(f"{word!r}: no scheduler can take a path with a control character; rename it")
    return Job(_name(config_file) + ("" if times else "-watch"), tuple(command), environment, times)


def scheduled_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """Returns all that a scheduled sweep gets of this environment. It never holds a secret."""
    found = (shutil.which(program, path=environment.get("PATH")) for program in _PROGRAMS)
    folders = [str(Path(path).parent) for path in found if path and Path(path).is_absolute()]
    path = dict.fromkeys([*(folder for folder in folders if folder not in _CRON_PATH), *_CRON_PATH])
    carried = {name: environment[name] for name in _CARRIED if environment.get(name)}
    proxies = {name: value for name, value in _proxies(environment).items() if "@" not in value}
    return {"HOME": str(Path.home()), "PATH": os.pathsep.join(path), **carried, **proxies}


def withheld_proxies(environment: Mapping[str, str]) -> list[str]:
    """Returns a warning for each proxy that a scheduled sweep will go without."""
    fix = "if alerts need it, set it in the scheduler yourself"
    names = _proxies(environment).keys() - scheduled_environment(environment).keys()
    return [f"{name} holds a password, so a scheduled sweep is not given it; {fix}" for name in sorted(names)]


def _proxies(environment: Mapping[str, str]) -> dict[str, str]:
    """Finds the proxy variables, in upper or lower case, as httpx reads them."""
    return {name: value for name in _PROXIES if (value := environment.get(name.lower(), environment.get(name)))}


def times_for(every: timedelta, minute: int) -> Times:
    step, odd = divmod(int(every.total_seconds()), 60)
    if step and not odd and 60 % step == 0:
        return Times(tuple(range(minute % step, 60, step)))
    if step and not odd and step % 60 == 0 and 24 % (step // 60) == 0:
        return Times((minute,), tuple(range(0, 24, step // 60)))
    raise UsageError(
        "--every must be whole minutes that divide an hour, or whole hours that divide a day, such as 5m or 2h; "
        "for less than a minute, use --watch"
    )


def _name(config_file: Path) -> str:
    """Names a config's entry. Each config has an entry of its own, which installing again replaces."""
    path = config_file.resolve()
    if path == default_config_path().resolve():
        return "sweeper"
    return f"sweeper-{hashlib.sha256(os.fsencode(path)).hexdigest()[:6]}"
