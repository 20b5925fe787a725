"""Runs a program for a route: with no shell, and for no longer than the timeout."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from sweeper.core.errors import first_line
from sweeper.core.incidents import SendStatus
from sweeper.core.masking import Masker
from sweeper.core.safe_text import one_line
from sweeper.core.times import show_duration
from sweeper.recovery.routes.base import Receipt, Setup

_TAIL = 8192  # bytes of its standard error
_LONGEST_QUOTE = 200
_SECRET_NAMES = ("KEY", "SECRET", "TOKEN", "PASS")


@dataclass(frozen=True)
class Exit:
    code: int  # negative for a signal
    said: str  # the last line of its standard error


def find_program(name: str, environment: Mapping[str, str]) -> str | None:
    return shutil.which(Path(name).expanduser() if name[0] == "~" else name, path=environment.get("PATH", os.defpath))


def run_program(
    arguments: Sequence[str],
    setup: Setup,
    status_of: Callable[[Exit], SendStatus],
    *,
    given: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> Receipt:
    """Runs a program, and returns a receipt.

    A program that never started has sent nothing. One that ran out of time may have.
    """
    name, environment = Path(arguments[0]).name, {**setup.environment, **(variables or {})}
    # Files and not pipes: a child that it leaves running would hold a pipe open, and it need not read its input.
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
        stdin.write(given)
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                [find_program(arguments[0], environment) or arguments[0], *arguments[1:]],
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                env=environment,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return Receipt(SendStatus.FAILED, f"{name} could not be started: {first_line(error)}")
        if (code := _wait(process, setup.recovery.timeout)) is None:
            waited = show_duration(setup.recovery.timeout)
            return Receipt(SendStatus.UNKNOWN, f"{name} was still running after {waited}, and was killed")
        stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - _TAIL))
        said = _last_line(stderr.read(), environment)
    ending = f"exited with status {code}" if code >= 0 else f"was killed by signal {-code}"
    quote = f": {said[:_LONGEST_QUOTE]}" if code and said else ""
    return Receipt(status_of(Exit(code, said)), f"{name} {ending}{quote}")


def _wait(process: subprocess.Popen[bytes], timeout: timedelta) -> int | None:
    try:
        return process.wait(timeout.total_seconds())
    except subprocess.TimeoutExpired:
        return None
    finally:
        if process.returncode is None:  # with its children, so that none sends after sweeper has stopped looking
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def _last_line(output: bytes, environment: Mapping[str, str]) -> str:
    secrets = [value for name, value in environment.items() if any(word in name.upper() for word in _SECRET_NAMES)]
    text = output.decode(errors="replace").strip()
    return one_line(Masker(secrets).text(text).rpartition("\n")[2]) if text else ""
