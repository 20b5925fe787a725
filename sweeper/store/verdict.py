"""The last live sweep's verdict, kept so that the next sweep can tell whether it still stands."""

import json
from dataclasses import dataclass
from datetime import datetime

import msgspec

from sweeper.core.incidents import DecisionKind
from sweeper.core.result import SweepResult
from sweeper.store.shared_record import read_record
from sweeper.store.state import State

_INPUTS = (
    "acknowledgements",
    "resolutions",
    "silences",
    "actions",
    "holds",
    "one_offs",
    f"decisions WHERE kind <> '{DecisionKind.REFUSAL}'",  # a refusal only records what a sweep decided
)


@dataclass(frozen=True)
class Basis:
    """What a verdict rests on. It is taken before the sweep reads, so what changes meanwhile shows in the next."""

    settings: str  # a digest of the config, and of whether the sweep acts
    circumstances: str  # a digest of the rules, the parsers, the peers, and what people and other sweeps have done
    places: dict[str, list[str]]  # the globs below each source's folder
    files: str  # a digest of those files' sizes and times
    processes: frozenset[tuple[int, float]]  # the fleet's, by pid and start


@dataclass(frozen=True)
class SweepVerdict:
    result: SweepResult
    basis: Basis
    settled: bool  # False if time alone could change it
    products: str  # a digest of the sizes and times of the evidence and the pages, as the sweep left them
    until: datetime | None = None  # when an expectation next begins or falls due


def save_verdict(state: State, verdict: SweepVerdict) -> None:
    # msgspec's own encoder refuses a lone surrogate, which a file's name can hold.
    state.ledger.execute("REPLACE INTO verdict VALUES (1, ?)", (json.dumps(msgspec.to_builtins(verdict)),))


def forget_verdict(state: State) -> None:
    state.ledger.execute("DELETE FROM verdict")


def load_verdict(state: State) -> SweepVerdict | None:
    """Loads the last verdict. One that cannot be read is no loss: the next sweep judges."""
    row = state.ledger.execute("SELECT body FROM verdict").fetchone()
    try:
        return msgspec.convert(json.loads(row[0]), SweepVerdict) if row else None
    except (ValueError, msgspec.ValidationError):
        return None


def ledger_inputs(state: State) -> list[object]:
    """Gives the rows that a verdict rests on and that other commands write."""
    return [state.ledger.execute(f"SELECT * FROM {table} ORDER BY 1, 2").fetchall() for table in _INPUTS]


def shared_inputs(state: State) -> list[object]:
    """Gives the shared record's entries. The file's own time says nothing, since each acting sweep writes it."""
    if not state.record.exists():
        return []
    with read_record(state.record) as record:
        return record.db.execute("SELECT place, key, at, progress FROM entries ORDER BY 1, 2").fetchall()
