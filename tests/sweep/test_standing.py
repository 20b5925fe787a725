"""When the last verdict stands, and when a sweep must judge. One swept fleet serves most of these."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from msgspec import structs

from sweeper.config import Config, SourceConfig
from sweeper.config.alerts import MonitoringConfig
from sweeper.core.documents import Duration
from sweeper.core.incidents import Decision, DecisionKind
from sweeper.demo.simulation import Era, Fleet
from sweeper.forensics import hosts
from sweeper.forensics.model import open_model
from sweeper.forensics.scope import Scope
from sweeper.live.fleet_processes import fleet_processes
from sweeper.sources.parsing.catalog import load_parsers
from sweeper.store.actions import save_decisions
from sweeper.store.heartbeat import read_heartbeat
from sweeper.store.shared_record import Entry, write_record
from sweeper.store.sharing import NO_FLEET
from sweeper.store.silences import Silence, save_silence
from sweeper.store.state import edit_state
from sweeper.store.sweeps import last_live_sweep
from sweeper.store.verdict import load_verdict, save_verdict
from sweeper.sweep.file_stats import stat_files
from sweeper.sweep.run import sweep
from sweeper.sweep.standing import repeat_verdict
from tests.command import sweeper


def calm_fleet(folder, start=datetime(2026, 7, 14, 9, tzinfo=UTC)):
    fleet = Fleet(folder / "fleet", Era.JUL, start)
    fleet.agent("heron").send(fleet.agent("wren"), "Good morning.", answer="Good morning.")
    fleet.wait(hours=2)
    sources = (SourceConfig(path=str(fleet.root)), SourceConfig(path=str(fleet.claude_home)))
    return fleet, Config(state=str(folder / "state"), source=sources)


@pytest.fixture(scope="module")
def once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("standing")
    fleet, config = calm_fleet(folder)
    (folder / "rules").mkdir()
    monitoring = MonitoringConfig(textfile=folder / "sweeper.prom")
    config = structs.replace(config, rules_dir=str(folder / "rules"), monitoring=monitoring)
    with fleet:
        result = sweep(config, clock=fleet.clock)
        shutil.copy(config.state_path / "ledger.db", folder)
        yield SimpleNamespace(fleet=fleet, config=config, result=result, folder=folder)


@pytest.fixture
def swept(once):
    shutil.copy(once.folder / "ledger.db", once.config.state_path)
    assert again(once, 10)
    return once


def again(swept, seconds=60, act=False, **changes):
    now = swept.result.now + timedelta(seconds=seconds)
    return repeat_verdict(structs.replace(swept.config, **changes), act=act, clock=lambda: now)


def test_with_nothing_new_it_stands_and_is_still_a_sign_of_life(swept):
    swept.config.monitoring.textfile.unlink()
    result, first = again(swept, 299), swept.result
    unread = tuple(replace(source, bytes_read=0, lines_read=0, rows_stored=0) for source in first.sources)
    assert result == replace(first, now=first.now + timedelta(seconds=299), full_look_at=first.now, sources=unread)
    assert read_heartbeat(swept.config.state_path).ended_at == result.now
    assert swept.config.monitoring.textfile.exists()
    with edit_state(swept.config.state_path) as state:
        assert last_live_sweep(state).ended_at == result.now
    assert not again(swept, 300), "to repeat a verdict does not make it younger"


def test_it_does_not_stand_for_another_kind_of_sweep_or_a_clock_that_went_back(swept):
    assert not again(swept, act=True)
    assert not again(swept, source=swept.config.source[:1])
    assert not again(swept, rules={"stalled_assignment": {"grace": "1m"}})
    assert not again(swept, full_look_every=Duration())
    assert not again(swept, 9)


@pytest.mark.parametrize("name", ["rules/own.sql", "state/paused", "state/evidence/x.parquet", "transcript"])
def test_it_does_not_stand_once_a_file_appears(swept, name):
    path = swept.fleet.claude_home / "projects/new/a.jsonl" if name == "transcript" else swept.folder / name
    path.parent.mkdir(exist_ok=True)
    path.touch()
    stood = again(swept)
    path.unlink()
    assert not stood and again(swept)


@pytest.mark.parametrize("change", ["done", "silence", "another state's send"])
def test_it_does_not_stand_once_someone_has_acted(swept, change):
    now = swept.result.now
    with edit_state(swept.config.state_path) as state:
        if change == "done":
            save_decisions(state, [Decision("done 1", DecisionKind.DONE, now, "", item_id="1")])
        elif change == "silence":
            save_silence(state, Silence("s1", "ada", now, now + timedelta(hours=1), "upgrade"))
        else:
            with write_record(state.record, ()) as record:
                record.add(NO_FLEET, [Entry("actions 1", now.timestamp(), 0, "{}")])
    assert not again(swept)


def test_it_stands_until_a_process_that_it_saw_is_killed(swept):
    with (
        subprocess.Popen(["codex", "600"], executable="sleep") as process,
        edit_state(swept.config.state_path) as state,
    ):
        verdict = load_verdict(state)
        seen = frozenset(one for one in fleet_processes(load_parsers().values()) if one[0] == process.pid)
        save_verdict(state, replace(verdict, basis=replace(verdict.basis, processes=seen)))
        stood = again(swept)
        process.kill()
    assert stood and not again(swept)


def test_it_does_not_stand_while_a_grace_runs_or_a_re_send_is_the_remedy(tmp_path):
    fleet, config = calm_fleet(tmp_path)
    with fleet:
        wren = fleet.agents["wren"]
        wren.begin()
        fleet.agents["heron"].send(wren, "Please review the parser.")
        wren.absorb()
        wren.crash()
        wren.resume()
        for incidents in (0, 1):
            assert len(sweep(config, clock=fleet.clock).incidents) == incidents
            fleet.wait(150)
            assert not repeat_verdict(config, act=False, clock=fleet.clock)


def test_the_command_repeats_it_with_no_heavy_import_and_a_question_takes_its_model(tmp_path, monkeypatch):
    monkeypatch.setattr("sweeper.model.build.LARGE_ROWS", 0)
    fleet, config = calm_fleet(tmp_path, datetime.now(UTC) - timedelta(hours=3))
    arguments = ["sweep", str(fleet.root), str(fleet.claude_home), "--state", config.state, "--json"]
    with fleet:
        first = json.loads(sweeper(*arguments).out)
        command = [sys.executable, "-X", "importtime", "-m", "sweeper", *arguments]
        second = subprocess.run(command, capture_output=True, text=True, check=True)
        assert json.loads(second.stdout)["full_look_at"] == first["now"]
        imported = {line.split()[-1] for line in second.stderr.splitlines()}
        assert "typer" in imported and imported.isdisjoint({"duckdb", "polars", "jinja2", "httpx"})

        with monkeypatch.context() as patch:
            patch.delattr(hosts, "catch_up")
            assert "nothing has changed since" in sweeper("trace", "Good morning", "--state", config.state).prose
        fleet.agents["heron"].send(fleet.agents["wren"], "Good night.", answer="Good night.")
        with open_model(Scope((config,), fresh=True)) as model:
            assert model.rows("FROM messages WHERE body = 'Good night.'") and not model.hosts[0].judged_at


def test_files_are_listed_as_their_globs_say_and_a_loop_of_links_is_not_followed(tmp_path):
    for name in ("db/m.db", "db/a/b/m.db", "db/a/other.db", "p/x/1.jsonl", "p/1.jsonl"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "db/a/up").symlink_to("..")
    listed = stat_files({str(tmp_path): ["db/**/m.db", "p/*/*.jsonl"]})
    assert set(listed) == {str(tmp_path / name) for name in ("db/m.db", "db/a/b/m.db", "p/x/1.jsonl")}
