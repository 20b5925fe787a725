"""A sweep of the window finds what a look at the whole history finds. `make faults` sweeps more stories, each hour."""

import shutil

import duckdb
import pytest
from msgspec.structs import replace

from sweeper.config import Config
from sweeper.model import build, window
from sweeper.model.archive import read_index, rows_of
from sweeper.sweep.run import sweep
from tests.model.long_story import EPISODES, START, World, routine
from tests.sources.readers.harness import EFFORT, some

pytestmark = pytest.mark.long
HOURS = 110
# What the archive holds is final, so it lacks what later events say of a row that was already settled.
LATER_NEWS = {"wakes": "next_fired_at, replaced_at", "messages": "withdrawn", "files": "modified_at"}


@pytest.fixture(autouse=True)
def every_fleet_is_large(monkeypatch):
    monkeypatch.setattr(build, "LARGE_ROWS", 0)


def stored(state):
    """Each table of a state's stored model, as a sorted list of rows."""
    folder, db, tables = state / "model", duckdb.connect(), {}
    archive = read_index(folder)
    for table in archive.recent.checksums:
        parts = [*(archive.parts if table in window.DATED else ()), archive.recent]
        skipped = f"EXCLUDE ({LATER_NEWS[table]})" if table in LATER_NEWS else ""
        rows = f"SELECT to_json(r) FROM (SELECT * {skipped} FROM {rows_of(folder, parts, table)}) r"
        tables[table] = sorted(row for (row,) in db.execute(rows).fetchall())
    return tables


def told(result):
    incidents = (*result.incidents, *result.closed)
    return [(i.id, i.status, i.title, i.severity, i.certainty, i.remedy, i.items, i.evidence) for i in incidents]


def killed_while_storing(monkeypatch, look):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(window, "save_archive", die)
        look()


@pytest.mark.parametrize("seed", some(range(6), 1))
def test_days_of_every_fleet(tmp_path, monkeypatch, seed):
    with World(tmp_path, seed) as world:
        config = Config(state=str(tmp_path / "state"), source=world.sources)
        twin = replace(config, state=str(tmp_path / "twin"))

        def look(config=config):
            return sweep(config, clock=lambda now=world.now: now, environment={})

        world.begin(routine, 0)
        for episode in EPISODES:
            world.begin(episode, world.chance.randint(0, 30))
        due, by_window, rules = 30, 0, set()
        for hour in range(HOURS):
            world.play(hour)
            if hour < due:
                continue
            due = hour + world.chance.randint(1, 1 if EFFORT > 10 else 12)
            if config.state_path.exists():
                if world.chance.random() < 0.1:
                    killed_while_storing(monkeypatch, look)
                shutil.rmtree(twin.state_path, ignore_errors=True)
                shutil.copytree(config.state_path, twin.state_path, ignore=shutil.ignore_patterns("model"))
            result, whole = look(), look(twin)
            archive = read_index(config.state_path / "model")
            assert result.complete and told(result) == told(whole), hour
            assert stored(config.state_path) == stored(twin.state_path), hour
            by_window += archive.built_at < result.now and archive.window.start > START
            rules |= {incident.rule for incident in result.incidents}
    assert by_window >= 3 and rules >= {"stalled_assignment", "undelivered_message"}
