"""Freezes a state of the current format, for later versions to be tested against: `python -m tests.store.freeze`.

Run it once for each new format. The folder of a format that has been released is never written again.
"""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from sweeper.config import Config, SourceConfig
from sweeper.config.alerts import AlertConfig
from sweeper.demo.simulation import Era, Fleet, Server, scenarios
from sweeper.demo.simulation.timeline import play
from sweeper.store.state import LEDGER
from sweeper.store.versions import FORMAT_VERSION
from sweeper.sweep.run import sweep

FROZEN = Path(__file__).with_name("frozen")
START = datetime(2026, 7, 16, 14, tzinfo=UTC)
_STAGE = Path("/tmp/sweeper-frozen")  # a state records its sources' paths, so they are ones that say nothing


def freeze(target: Path) -> None:
    """The state holds evidence, incidents, a re-send and queued alerts."""
    _STAGE.mkdir()
    try:
        _sweep()
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(_STAGE / "state" / "evidence", target / "evidence")
        with closing(sqlite3.connect(_STAGE / "state" / LEDGER)) as ledger:
            lines = [*ledger.iterdump(), f"PRAGMA user_version = {FORMAT_VERSION};", "PRAGMA journal_mode = WAL;"]
        (target / "ledger.sql").write_text("\n".join(lines) + "\n", encoding="utf-8")
    finally:
        shutil.rmtree(_STAGE)


def thaw(version: int, folder: Path) -> Path:
    shutil.copytree(FROZEN / str(version) / "evidence", folder / "evidence")
    with closing(sqlite3.connect(folder / LEDGER)) as ledger:
        ledger.executescript((FROZEN / str(version) / "ledger.sql").read_text(encoding="utf-8"))
    return folder


def _sweep() -> None:
    with Fleet(_STAGE, Era.AUG1, START) as fleet, Server(fleet, "not-a-secret", clock=fleet.clock) as server:
        play(fleet, scenarios.ack_then_crash(fleet, START), scenarios.replay_loop(fleet, START))
        config = Config(
            host="birch",
            state=str(_STAGE / "state"),
            source=(
                SourceConfig(path=str(fleet.root), url=server.url, key_env="KEY"),
                SourceConfig(path=str(fleet.claude_home)),
                SourceConfig(path=str(fleet.codex_home)),
            ),
            alert=(AlertConfig(kind="webhook", url=server.url),),
        )
        sweep(config, act=True, deliver=False, clock=fleet.clock, environment={"KEY": server.key, "HOME": str(_STAGE)})


if __name__ == "__main__":
    freeze(FROZEN / str(FORMAT_VERSION))
