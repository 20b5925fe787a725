"""Opens the model for `sweeper.connect`, whose arguments mean what the options of `sweeper query` do."""

import warnings
from collections.abc import Iterable
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

import duckdb

from sweeper.cli.options import naming, parse_flag
from sweeper.cli.scope import choose_scope
from sweeper.core.errors import UsageError
from sweeper.core.times import parse_time
from sweeper.forensics.model import open_model
from sweeper.forensics.snapshot import snapshot_of

Place = str | PathLike[str]


def open_connection(
    folders: Iterable[Place],
    *,
    config: Place | None,
    state: Place | Iterable[Place],
    now: str | datetime | None,
    stored: bool,
) -> duckdb.DuckDBPyConnection:
    paths, config_file = [Path(folder) for folder in folders], None if config is None else Path(config)
    states = [Path(state)] if isinstance(state, str | PathLike) else [Path(folder) for folder in state]
    if paths and states:
        raise UsageError("folders are read in place of a state; give one or the other")
    as_of = None if now is None else parse_flag("now", str(now), lambda text: parse_time(text, None, UTC))
    scope = choose_scope(paths, config_file, states, as_of, fresh=not stored)
    with naming(config_file), open_model(scope) as model:
        for gap in model.gaps():
            warnings.warn(gap, stacklevel=3)
        return snapshot_of(model)
