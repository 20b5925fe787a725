"""The switch that stops all acting. It is a file, so it needs neither the sweep's lock nor a sound ledger."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from sweeper.core.errors import StateError, first_line
from sweeper.core.incidents import Decision, DecisionKind
from sweeper.store.actions import save_decisions
from sweeper.store.state import edit_state

_NAME = "paused"


def is_paused(folder: Path) -> bool:
    return (folder / _NAME).exists()


def set_paused(folder: Path, now: datetime, *, paused: bool, reason: str = "") -> bool:
    """Pauses or resumes, and tells whether that changed anything. `folder` is the state's."""
    if is_paused(folder) == paused:
        return False
    try:
        if paused:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (folder / _NAME).touch()
        else:
            (folder / _NAME).unlink(missing_ok=True)
    except OSError as error:
        raise StateError(f"{folder}: cannot be written ({first_line(error)}); check its permissions") from None
    kind = DecisionKind.PAUSE if paused else DecisionKind.RESUME
    with suppress(StateError), edit_state(folder) as state:  # the switch holds whether or not it can be noted
        detail = reason or ("all acting was stopped" if paused else "acting was allowed again")
        save_decisions(state, [Decision(f"{kind} {now.isoformat()}", kind, now, detail)])
    return True
