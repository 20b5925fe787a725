"""Runs sweeper's command line in this process, as `main` is run by a shell."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

from sweeper.cli import main

SAMPLE = Path(__file__).parent.parent / "samples" / "ack-then-crash"
SAMPLE_NOW = "2026-07-16T14:35:00Z"


@dataclass(frozen=True)
class Run:
    status: int
    out: str
    err: str

    @property
    def prose(self):
        """The output, with no regard to where lines were wrapped."""
        return " ".join(self.out.split())


class _Keyboard(io.StringIO):
    def isatty(self):
        return True


def sweeper(*arguments, typed=None):
    """With `typed`, a person is at the keyboard and gives those answers."""
    out, err = io.StringIO(), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
        patch.setattr(sys, "argv", ["sweeper", *map(str, arguments)])
        patch.setattr(sys, "stdin", io.StringIO() if typed is None else _Keyboard("".join(f"{a}\n" for a in typed)))
        with pytest.raises(SystemExit) as stop:
            main()
    return Run(stop.value.code or 0, out.getvalue(), err.getvalue())
