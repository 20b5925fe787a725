"""On a large fleet a question is answered from the model that the last full look kept."""

import json
from datetime import timedelta

import pytest
from msgspec.structs import replace

from sweeper.forensics.model import open_model
from sweeper.forensics.scope import Scope
from sweeper.judge import open_judge
from sweeper.model import build
from sweeper.recovery.by_hand import resend
from sweeper.sweep import sweep
from tests.command import sweeper
from tests.forensics.looking import fate_of, story_of
from tests.recovery.scene import staged


@pytest.fixture
def scene(tmp_path, monkeypatch):
    monkeypatch.setattr(build, "SLOW_ROWS", 0)
    monkeypatch.setattr("sweeper.model.kept._FEW_ROWS", 2)
    with staged(tmp_path) as scene:
        scene.lead.send(scene.reviewer, "Read the changelog.", answer="Done.")
        scene.lose("Review the refund branch.")
        scene.sweep(act=False)
        yield scene


def quickly(scene, config=None):
    return open_model(Scope((config or scene.config,), fresh=True, quick=True), scene.fleet.clock)


def contents(model):
    tables = [row["name"] for row in model.rows("SHOW TABLES")]
    return {
        table: (
            model.rows(f"SELECT column_name, column_type FROM (DESCRIBE {table})"),
            sorted(map(repr, model.rows(f"FROM {table}"))),
        )
        for table in tables
    }


def test_it_has_the_columns_and_the_rows_of_one_that_is_built(scene):
    with open_model(Scope((scene.config,))) as model:
        kept = contents(model)
        assert model.hosts[0].kept and kept["messages"][1]
    (scene.config.state_path / "model/index.json").unlink()
    with open_model(Scope((scene.config,))) as model:
        assert not model.hosts[0].kept and contents(model) == kept


def test_two_hosts_kept_models_are_one(scene):
    with open_model(Scope((scene.config, replace(scene.config, host="far")))) as model:
        assert all(host.kept for host in model.hosts)
        counts = model.rows("SELECT count(*) AS n FROM messages GROUP BY host")
        assert len(counts) == 2 and counts[0] == counts[1]


def damage(scene):
    (scene.config.state_path / "model/messages.parquet").write_bytes(b"PAR1")


def mend_a_parser(scene):
    (folder := scene.folder / "parsers/pinkybot").mkdir(parents=True)
    (folder / "90-mine.sql").write_text("CREATE TABLE notes AS SELECT 'mine' AS note;")
    return replace(scene.config, parsers_dir=str(folder.parent))


def stop_sweeping(scene):
    scene.fleet.at(scene.fleet.now + timedelta(hours=5))


def send(scene):
    with open_judge(scene.config, scene.fleet.clock, {}) as judge:
        assert resend(judge, judge.look().open[0].incident.id, act=True)


@pytest.mark.parametrize("change", [damage, mend_a_parser, stop_sweeping, send])
def test_one_that_cannot_be_trusted_is_passed_over(scene, change):
    with quickly(scene) as model:
        assert model.is_behind
    with quickly(scene, change(scene)) as model:
        assert not model.is_behind and fate_of(story_of(model, "Read the changelog")) == "delivered done"


def test_a_reader_is_not_disturbed_by_the_next_sweep(scene):
    with quickly(scene) as model:
        before = contents(model)
        scene.lead.send(scene.reviewer, "One more thing.", answer="Done.")
        scene.sweep(act=False)
        assert contents(model) == before


def test_the_commands_say_that_it_is_behind_and_trace_looks_further_by_itself(scene, monkeypatch):
    monkeypatch.setattr(open_model.__wrapped__, "__defaults__", (scene.fleet.clock, None))
    scene.fleet.wait(minutes=1)
    scene.lead.send(scene.reviewer, "One more thing.", answer="Done.")
    state, sql = ("--state", scene.config.state_path), "SELECT 1 AS n FROM messages WHERE body = 'One more thing.'"
    behind, fresh = sweeper("query", sql, *state, "--json"), sweeper("query", sql, *state, "--json", "--fresh")
    assert (len(json.loads(behind.out)), len(json.loads(fresh.out))) == (0, 1)
    assert "--fresh" in behind.err and not fresh.err
    assert "(the last full look)" in " ".join(sweeper("trace", "refund branch", *state).out.split())
    further = sweeper("trace", "One more thing", *state)
    assert further.status == 0 and "full look" not in further.out


def test_trace_looks_further_for_an_agent_that_has_joined_since(scene, monkeypatch):
    monkeypatch.setattr(open_model.__wrapped__, "__defaults__", (scene.fleet.clock, None))
    scene.lead.send(scene.fleet.agent("tester"), "One more thing.", answer="Done.")
    asked = ("trace", "One more thing", "--state", scene.config.state_path, "--agent")
    assert sweeper(*asked, "tester").status == 0
    assert "there is no agent 'nobody'" in sweeper(*asked, "nobody").err


def test_a_sweep_of_only_some_folders_hides_none_of_the_others(scene):
    sweep(replace(scene.config, source=scene.config.source[:1]), clock=scene.fleet.clock, environment={})
    with quickly(scene) as model:
        assert fate_of(story_of(model, "Read the changelog")) == "delivered done"


def test_it_can_be_queried_from_a_temporary_folder_with_glob_characters(scene, monkeypatch):
    (folder := scene.folder / "tmp [1]").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    run = sweeper("query", "SELECT body FROM messages", "--state", scene.config.state_path, "--stored")
    assert run.status == 0 and "Read the changelog." in run.out
