"""Writes the files that a read-only command is asked for. None may land in a state or a source."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sweeper.core.errors import UsageError
from sweeper.forensics.model import Model


def check_outside(path: Path, model: Model, fix: str) -> None:
    target = Path(os.path.realpath(path))
    for host in model.hosts:
        states = [("the state", host.state or host.config.state_path)]
        for what, folder in (*states, *(("a source", source.path) for source in host.sources if host.local)):
            if target.is_relative_to(os.path.realpath(folder)):
                raise UsageError(f"{path}: is inside {what}, which this command never changes; {fix}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a private, hidden draft that takes the place of `path` once it is whole."""
    target = Path(os.path.realpath(path))
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
        (draft := Path(folder, "draft")).touch(mode=0o600)
        yield draft
        draft.replace(target)
