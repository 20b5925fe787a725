"""The outcome of one of `doctor`'s checks. The field names are those of `doctor --json`."""

from dataclasses import dataclass
from enum import StrEnum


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
