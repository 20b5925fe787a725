"""Prints the checks of `doctor`."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from rich.console import Console

from sweeper.core.checks import Check, Outcome
from sweeper.reporting.quantities import count
from sweeper.reporting.screen import GREEN, RED, YELLOW, Screen

_STYLES = {Outcome.OK: "green", Outcome.NOTE: "cyan", Outcome.WARN: YELLOW, Outcome.FAIL: RED}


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
        screen.whole("Ready: ", f"no failures, {warnings}.", GREEN)
    screen.show()
