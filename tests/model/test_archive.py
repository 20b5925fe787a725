"""When a large fleet's archive is used, by sweeps and by questions, and when it is built again."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from sweeper.core.documents import Duration
from sweeper.forensics.model import open_model
from sweeper.forensics.scope import Scope
from sweeper.model import build
from sweeper.model.archive import read_index
from sweeper.sweep.run import sweep
from tests.command import sweeper
from tests.forensics.looking import fate_of, story_of
from tests.recovery.scene import staged

pytestmark = pytest.mark.long


@pytest.fixture
def scene(tmp_path, monkeypatch):
    """One message is in the archive."""
    monkeypatch.setattr(build, "LARGE_ROWS", 0)
    with staged(tmp_path) as scene:
        scene.lead.send(scene.reviewer, "Read the changelog.", answer="Done.")
        scene.fleet.wait(days=2)
        scene.lead.send(scene.reviewer, "Read the licence.", answer="Done.")
        scene.sweep(act=False)
        yield scene


def archive_of(scene):
    return read_index(scene.config.state_path / "model")


def asking(scene, config=None, **scope):
    return open_model(Scope((config or scene.config,), **scope), scene.fleet.clock)


def contents(model):
    return {
        table: (
            model.rows(f"SELECT column_name, column_type FROM (DESCRIBE {table})"),
            sorted(map(repr, model.rows(f"FROM {table}"))),
        )
        for table in [row["name"] for row in model.rows("SHOW TABLES")]
    }


def test_a_question_sees_one_model_whether_it_is_stored_windowed_or_whole(scene):
    judging = replace(scene.config, full_look_every=Duration())
    with asking(scene) as stored, asking(scene, judging, fresh=True) as windowed, asking(scene, whole=True) as whole:
        assert windowed.engine.window and not whole.engine.window
        assert contents(stored) == contents(windowed) == contents(whole)
        before = contents(stored)
        scene.lose()
        scene.sweep(act=False)
        assert contents(stored) == before  # the sweep has replaced the files that it was read from
    with open_model(Scope((scene.config, replace(scene.config, host="far")))) as model:
        counts = model.rows("SELECT count(*) AS n FROM messages GROUP BY host")
        assert len(counts) == 2 and counts[0] == counts[1] and counts[0]["n"] > len(before["messages"][1])


def test_work_lost_in_the_window_is_re_sent_once_and_a_users_rule_sees_the_archive(scene):
    built_at = archive_of(scene).built_at
    (rules := scene.folder / "rules").mkdir()
    (rules / "old.sql").write_text("""/*
id = "old"
severity = "info"
meaning = "It is old."
advice = "Read it."
resolution = "It has gone."
look_alikes = ["A new one."]
*/
CREATE TABLE findings AS SELECT message_id AS key, agent_id, body AS title FROM messages WHERE body LIKE '%changelog%';
""")
    scene.config = replace(scene.config, rules_dir=str(rules))
    scene.lose()
    assert len((first := scene.sweep()).sent) == 1
    scene.fleet.wait(minutes=5)
    result = scene.sweep()
    assert result.errors == ()
    assert not result.sent and [incident.status for incident in first.closed + result.closed] == ["resolved"]
    assert "Read the changelog." in [incident.title for incident in result.incidents]
    assert archive_of(scene).built_at == built_at


def damage(scene):
    (scene.config.state_path / "model" / archive_of(scene).parts[0].name / "messages.parquet").write_bytes(b"PAR1")


def mend_a_parser(scene):
    (folder := scene.folder / "parsers/pinkybot").mkdir(parents=True)
    (folder / "90-mine.sql").write_text("CREATE TABLE notes AS SELECT 'mine' AS note;")
    scene.config = replace(scene.config, parsers_dir=str(folder.parent))


def test_a_parser_with_a_step_of_the_operators_is_given_its_whole_history(scene):
    (folder := scene.folder / "parsers/pinkybot").mkdir(parents=True)
    (folder / "90-mine.sql").write_text(
        "CREATE TABLE notes AS SELECT min(body) AS note FROM messages WHERE body LIKE 'Read%';"
    )
    scene.config = replace(scene.config, parsers_dir=str(folder.parent))
    for _ in range(2):
        scene.fleet.wait(minutes=10)
        result = scene.sweep(act=False)
        assert "Read the changelog." in result.sources[0].notes
    assert archive_of(scene).built_at < result.now


def sweep_under_a_clock_that_is_ahead(scene):
    sweep(scene.config, clock=lambda: scene.fleet.now + timedelta(days=3), environment={})


def sweep_only_some_folders(scene):
    sweep(replace(scene.config, source=scene.config.source[:1]), clock=scene.fleet.clock, environment={})


def let_a_week_pass(scene):
    scene.fleet.wait(days=8)


@pytest.mark.parametrize(
    "change", [damage, mend_a_parser, sweep_under_a_clock_that_is_ahead, sweep_only_some_folders, let_a_week_pass]
)
def test_one_that_cannot_be_trusted_is_built_again(scene, change):
    change(scene)
    scene.fleet.wait(minutes=10)
    assert scene.sweep(act=False).now == archive_of(scene).built_at
    with asking(scene) as model:
        assert fate_of(story_of(model, "Read the changelog")) == "delivered done"


def test_it_can_be_queried_from_a_temporary_folder_with_glob_characters(scene, monkeypatch):
    (folder := scene.folder / "tmp [1]").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    run = sweeper("query", "SELECT body FROM messages", "--state", scene.config.state_path, "--stored")
    assert run.status == 0 and "Read the changelog." in run.out
