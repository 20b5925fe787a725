"""What every scheduler offers."""

import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from sweeper.core.documents import write_text
from sweeper.core.errors import UsageError, first_line
from sweeper.setup.scheduling.job import Job


class Scheduler(ABC):
    def __init__(self, job: Job) -> None:
        self.job = job

    @abstractmethod
    def entry(self) -> str:
        """Returns the text that a person would install by hand."""

    @abstractmethod
    def install(self) -> str:
        """Replaces an earlier entry for the same config, and says what it did."""

    @abstractmethod
    def remove(self) -> bool:
        """Removes the entry, and tells whether there was one."""


def call(*command: str, given: str = "", check: bool = True) -> subprocess.CompletedProcess[bytes]:
    """Runs a scheduler's program. Bytes in and out: a crontab may be in any encoding, and must go back as it came."""
    try:
        environment = os.environ | {"LC_ALL": "C"}
        run = subprocess.run(command, input=os.fsencode(given), capture_output=True, env=environment, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        fix = "choose a scheduler that this machine has, or leave out --install and add the entry by hand"
        raise UsageError(f"{command[0]}: cannot be run ({first_line(error)}); {fix}") from None
    if check and run.returncode:
        raise refusal(run)
    return run


def refusal(run: subprocess.CompletedProcess[bytes]) -> UsageError:
    cause = os.fsdecode(run.stderr).strip().partition("\n")[0] or f"exit status {run.returncode}"
    return UsageError(f"`{' '.join(run.args)}` failed ({cause}); mend that, or add the entry by hand")


def write_files(files: Mapping[Path, str]) -> None:
    for path, text in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_text(path, text, 0o644)
        except OSError as error:
            raise UsageError(f"{path}: cannot be written ({first_line(error)}); check its folder") from None
