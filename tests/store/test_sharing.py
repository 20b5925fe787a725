"""Nothing is sent twice, by any state, config or source name: through whole sweeps of simulated fleets."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from sweeper.core.incidents import Action, Decision, DecisionKind, SendStatus
from sweeper.demo.simulation.pinkybot.server import Behaviour
from sweeper.recovery.dispatch import Dispatcher
from sweeper.store import shared_record
from sweeper.store.actions import load_decisions, save_decisions
from sweeper.store.shared_record import Entry, Fleet, OvertakenError, read_record, record_path, write_record
from sweeper.store.state import edit_state
from tests.command import sweeper
from tests.recovery.scene import WORK, only, staged
from tests.sources.readers.harness import some
from tests.sweep.test_owed import start_up

pytestmark = pytest.mark.long


@pytest.fixture
def scene(tmp_path):
    with staged(tmp_path, start=datetime.now(UTC) - timedelta(minutes=20)) as scene:
        yield scene


def record():
    return record_path(os.environ)


def change(scene, state=None, **source):
    fleet, *others = scene.config.source
    state = str(scene.folder / state) if state else scene.config.state
    scene.config = replace(scene.config, state=state, source=(replace(fleet, **source), *others))


def move(scene, **source):
    """The simulator goes on writing by the old path, so that is a link to the new one."""
    old, new = scene.fleet.root, scene.folder / "moved"
    old.rename(new)
    old.symlink_to(new)
    change(scene, path=str(new), **source)


def move_to_another_disk(scene, **source):
    shutil.copytree(scene.fleet.root, scene.folder / "moved")
    shutil.rmtree(scene.fleet.root)
    change(scene, path=str(scene.folder / "moved"), **source)


def restore(scene):
    shutil.rmtree(scene.config.state_path)
    shutil.copytree(scene.folder / "backup", scene.config.state_path)


CHANGES = {
    "named": lambda scene: change(scene, name="home"),
    "named and moved": lambda scene: move(scene, name="home"),
    "other state and name": lambda scene: change(scene, state="other", name="home"),
    "other state and name, moved": lambda scene: move(scene, state="other", name="home"),
    "state deleted": lambda scene: shutil.rmtree(scene.config.state_path),
    "state restored": restore,
}


def each(*names):
    names = some(names, 1)
    return pytest.mark.parametrize("how", [CHANGES[name] for name in names], ids=names)


def lose_and_back_up(scene):
    scene.lose()
    incident = only(scene.sweep(act=False))
    shutil.copytree(scene.config.state_path, scene.folder / "backup")
    return incident


@each("other state and name, moved", "state deleted")
def test_a_hand_over_is_remembered_and_a_new_loss_still_comes_back(scene, how):
    """Of a hand-over the fleet keeps no trace, so only sweeper's own records can prevent the double."""
    lose_and_back_up(scene)
    assert WORK in start_up(scene, scene.reviewer.transcript.session_id)
    how(scene)
    scene.reviewer.begin()
    scene.reviewer.finish()
    result = scene.sweep()
    assert result.complete and not result.incidents and not scene.server.requests
    scene.lose("Rotate the keys.")
    scene.sweep()
    (text,) = scene.texts_to("reviewer")
    assert "Rotate the keys." in text and WORK not in text


@each("named and moved", "other state and name")
def test_a_send_is_known_by_its_old_marker_and_its_assigner_is_told_once(scene, how):
    scene.configure("")
    scene.lose()
    scene.sweep()
    assert len(scene.texts_to("lead")) == 1
    how(scene)
    scene.fleet.wait(minutes=10)
    assert not scene.sweep().incidents
    assert [entry.status for entry in scene.history("resend")] == [SendStatus.COMPLETED]
    assert len(scene.texts_to("reviewer")) == len(scene.texts_to("lead")) == 1


def test_tries_are_counted_across_names_and_states(scene):
    scene.configure("tell_assigner = false\nmax_tries = 2")
    scene.server.behaviour = Behaviour.KILL
    scene.lose()
    for name in ("first", "second"):
        change(scene, state=name, name=name)
        assert len(scene.sweep().sent) == 1
        scene.fleet.wait(minutes=6)
    change(scene, state="third", name="third")
    assert "given up after 2 tries" in only(scene.sweep()).remedy.reason
    assert [entry.number for entry in scene.history("resend")] == [1, 2]


@pytest.mark.parametrize(
    ("word", "how"),
    some(
        [
            ("done", "state restored"),
            ("resolve", "other state and name"),
            ("done", "named"),
            ("resolve", "state restored"),
        ],
        2,
    ),
)
def test_closed_work_stays_closed_and_a_new_loss_comes_back(scene, word, how):
    incident = lose_and_back_up(scene)
    assert sweeper(word, incident.id, "--config", scene.config_path).status == 0
    CHANGES[how](scene)
    scene.fleet.wait(minutes=20)
    scene.lose("Rotate the keys.")
    assert not scene.sweep().incidents
    assert [WORK in text for text in scene.texts_to("reviewer")] == [False]


@each("named", "named and moved")
def test_an_open_incident_keeps_its_id_and_is_still_recovered(scene, how):
    incident = lose_and_back_up(scene)
    how(scene)
    result = scene.sweep()
    assert [closed.id for closed in result.closed] == [incident.id] and not result.incidents
    assert len(scene.texts_to("reviewer")) == 1


def test_an_agent_with_no_fleet_is_remembered_too(scene):
    scene.config = replace(scene.config, source=scene.config.source[1:])
    scene.fleet.at(scene.fleet.now.replace(microsecond=0) + timedelta(seconds=1))  # so that two stamps are equal
    scene.lose()
    assert WORK in start_up(scene, scene.reviewer.transcript.session_id)
    change(scene, state="other", name="chats")
    assert "handed it over" in only(scene.sweep(act=False)).remedy.reason


def test_a_source_that_moves_before_its_state_has_marks_is_known_by_its_incidents(scene):
    incident = lose_and_back_up(scene)
    with edit_state(scene.config.state_path) as state:
        state.ledger.execute("UPDATE sources SET marks = ''")  # as the upgrade from format 1 leaves it
    move_to_another_disk(scene)
    assert only(scene.sweep(act=False)).id == incident.id


def test_a_named_source_that_moves_keeps_its_evidence(scene):
    change(scene, name="home")
    incident = lose_and_back_up(scene)
    move_to_another_disk(scene)
    result = scene.sweep(act=False)
    assert result.complete and only(result).id == incident.id and result.sources[0].rows_stored == 0
    assert all("/moved/" in e.source for e in only(result).evidence if e.source.endswith(".db"))


def test_a_fleet_whose_old_folder_is_gone_is_known_to_a_new_state(scene):
    scene.lose()
    assert WORK in start_up(scene, "new")
    move_to_another_disk(scene, state="other", name="home")
    assert "handed it over" in only(scene.sweep()).remedy.reason and not scene.server.requests


def test_a_copy_beside_its_original_is_another_fleet(scene):
    scene.lose()
    assert WORK in start_up(scene, "new")
    shutil.copytree(scene.fleet.root, scene.folder / "copy")
    change(scene, state="other", path=str(scene.folder / "copy"))
    assert only(scene.sweep(act=False)).remedy.action is Action.RESEND


def test_a_new_fleet_does_not_inherit_from_one_that_is_gone(tmp_path):
    for number, hours in enumerate((2, 3)):  # the same ids, and the second's work is the older
        with staged(tmp_path / str(number), start=datetime(2026, 8, 9, 12 - hours, tzinfo=UTC)) as scene:
            scene.config = replace(scene.config, state=str(tmp_path / "state"))
            scene.lose()
            assert len(scene.sweep().sent) == 1
        shutil.rmtree(scene.folder)


def test_of_two_states_that_have_both_decided_to_send_only_one_does(scene):
    scene.lose()
    first = scene.config
    change(scene, state="other", name="home")
    with scene.pipeline() as slow:
        plan = slow.evaluate().plan
        assert plan.sends
        scene.config = first
        assert WORK in start_up(scene, "new")  # which leaves the transcript as it was
        done = Dispatcher(slow.config, slow.resender, lambda: plan, plan, 10).run()
    assert not done.sent and not scene.server.requests
    assert ["another sweeper" in remedy.reason for remedy in done.withheld.values()] == [True]


def test_a_question_is_stored_by_one_state_and_known_to_the_other(scene):
    scene.lose()
    kind = DecisionKind.ASK

    def intent(judge):
        (item,) = judge.evaluate().open[0].incident.items
        ids = {"item_id": item.id, "agent_id": item.agent_id.replace("reviewer", "lead")}
        return Decision(f"{kind} {item.id}", kind, scene.fleet.now, WORK, status=SendStatus.UNKNOWN, **ids)

    with scene.pipeline() as first:
        change(scene, state="other", name="home")
        with scene.pipeline() as second:
            early, late = intent(first), intent(second)
            save_decisions(first.state, [early])
            with pytest.raises(OvertakenError):
                save_decisions(second.state, [Decision(**vars(late) | {"created_at": datetime.now(UTC)})])
            second.evaluate()
            assert [decision.key for decision in load_decisions(second.state, kind)] == [late.key]


def test_sweeps_that_start_together_from_a_shell_and_from_cron_send_once(scene):
    scene.lose()
    text = scene.config_path.read_text()
    other = scene.folder / "other.toml"
    other.write_text(text.replace('"state"', '"other"').replace("key_file", 'name = "home"\nkey_file'))
    bare = {"HOME": os.environ["HOME"]}
    runs = [
        subprocess.Popen(
            [sys.executable, "-m", "sweeper", "sweep", "--act", "--config", config], env=env, stdout=subprocess.DEVNULL
        )
        for config, env in ((scene.config_path, bare), (other, bare | {"XDG_STATE_HOME": str(scene.folder / "xdg")}))
    ]
    assert {run.wait() for run in runs} <= {0, 1}
    assert len(scene.texts_to("reviewer")) == 1 and not (scene.folder / "xdg").exists()


def test_only_acting_writes_the_record_and_it_holds_no_text(scene):
    incident = lose_and_back_up(scene)
    scene.sweep(act=False, as_of=scene.fleet.now)
    assert not record().parent.exists()
    scene.sweep()
    assert sweeper("resolve", incident.id, "--reason", "refund", "--config", scene.config_path).status == 0
    written = record().read_bytes()
    assert b"refund" not in written and record().stat().st_mode & 0o077 == 0
    change(scene, state="other")
    assert not scene.sweep(act=False).incidents
    assert [path.read_bytes() for path in record().parent.iterdir()] == [written]


@pytest.mark.parametrize("fault", ["cannot be written", "is damaged", "would lie inside the source"])
def test_a_record_that_cannot_be_used_stops_sends_and_costs_no_try(scene, fault):
    scene.lose()
    folder = record().parent
    folder.parent.mkdir(parents=True, exist_ok=True)
    if fault == "would lie inside the source":
        folder.symlink_to(scene.fleet.root)
    elif fault == "is damaged":
        folder.mkdir()
        record().write_text("not a database")
    else:
        record().mkdir(parents=True)
    try:
        assert scene.sweep(act=False).complete
        result = scene.sweep()
        assert [fault in error and str(record()) in error for error in result.errors] == [True]
        assert fault in only(result).remedy.reason and not scene.server.requests and not scene.history("resend")
    finally:
        folder.unlink() if folder.is_symlink() else shutil.rmtree(folder)
    assert [attempt.number for attempt in scene.sweep().sent] == [1]


def test_closing_works_without_the_record_and_the_next_acting_sweep_shares_it(scene):
    incident = lose_and_back_up(scene)
    record().mkdir(parents=True)
    run = sweeper("done", incident.id, "--config", scene.config_path)
    assert run.status == 0 and "only this state knows" in run.err
    record().rmdir()
    scene.fleet.wait(minutes=20)
    scene.sweep()
    change(scene, state="other")
    assert not scene.sweep().incidents and not scene.server.requests


def test_the_record_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(shared_record, "MOST_ENTRIES", 2)
    monkeypatch.setattr(shared_record, "MOST_FLEETS", 2)
    for time, path in enumerate("abaca"):
        with write_record(tmp_path / "record.db", []) as writing:
            writing.add(Fleet(path, "bb", ""), [Entry(f"key {time}", time, 0, "{}")])
    with read_record(tmp_path / "record.db") as reading:
        assert {fleet.path: [e.at for e in reading.entries(fleet)] for fleet in reading.fleets()} == {
            "a": [2, 4],
            "c": [3],
        }
    with closing(sqlite3.connect(tmp_path / "record.db")) as db:
        assert db.execute("SELECT count(*) FROM entries").fetchone() == (3,)


@pytest.mark.parametrize("days", [45, -45])
def test_a_send_that_only_the_record_shows_outlasts_a_wrong_clock(scene, days):
    scene.server.behaviour = Behaviour.NEVER_SHOW
    scene.lose()
    assert len(scene.sweep().sent) == 1
    change(scene, state="other")
    for step in (timedelta(days=days), timedelta(days=-days, hours=1)):
        scene.fleet.clock.now += step
        result = scene.sweep()
    assert len(scene.server.requests) == 1 and "not sent again" in only(result).remedy.reason
