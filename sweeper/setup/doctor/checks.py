"""The outcome of one check, and how a list of them is shown. The field names are those of `doctor --json`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from rich.console import Console

from sweeper.reporting.quantities import count
from sweeper.reporting.screen import Screen


class Outcome(StrEnum):
    OK = "ok"
    NOTE = "note"  # a limit to know of, with nothing to mend
    WARN = "warn"
    FAIL = "fail"


@dataclass(frozen=True)
class Check:
    section: str
    outcome: Outcome
    text: str  # for a warning or a failure, the cause and the fix


_STYLES = {Outcome.OK: "green", Outcome.NOTE: "cyan", Outcome.WARN: "bold yellow", Outcome.FAIL: "bold red"}


def print_checks(checks: Sequence[Check], console: Console) -> None:
    screen = Screen(console)
    for section, members in groupby(checks, lambda check: check.section):
        screen.whole(section.capitalize(), style="bold")
        for check in members:
            label = check.outcome.upper() if check.outcome is Outcome.FAIL else check.outcome
            screen.wrapped(f"  {label:<6}", check.text, _STYLES[check.outcome])
        screen.blank()
    tally = Counter(check.outcome for check in checks)
    warnings = count(tally[Outcome.WARN], "warning")
    if tally[Outcome.FAIL]:
        screen.whole("Not ready: ", f"{count(tally[Outcome.FAIL], 'failure')}, {warnings}.", _STYLES[Outcome.FAIL])
    else:
        screen.whole("Ready: ", f"no failures, {warnings}.", "bold green")
    screen.show()
