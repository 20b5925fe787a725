"""The commands over swept states: beside a sweep, after a re-send, and across hosts."""

import shutil
from dataclasses import fields
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from sweeper.cli.screens.show import print_explanation
from sweeper.core.errors import UsageError
from sweeper.core.incidents import Attempt, Decision, Item
from sweeper.forensics.model import open_model
from sweeper.forensics.scope import Scope
from sweeper.forensics.show import explain
from sweeper.forensics.status import fleet_status
from sweeper.forensics.trace import Search, trace
from sweeper.store.pause import set_paused
from sweeper.store.state import open_state
from tests.forensics.looking import SECRET, fate_of, fingerprint, printed, prose, steps_of, story_of
from tests.recovery.scene import staged


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """One loss is re-sent and one is refused. `dry` is a copy of the state from before that, as another host's."""
    with staged(tmp_path_factory.mktemp("swept")) as scene:
        halted = scene.fleet.agent("halted")
        scene.lose("Review the refund branch.")
        scene.fleet.log.write(f"token={SECRET}")
        scene.lose("Audit the invoices.", halted)
        halted.disable()
        ids = {incident.agent: incident.id for incident in scene.sweep(act=False).incidents}
        with open_model(Scope((scene.config,))) as model:
            before = explain(model, ids["reviewer"], 2)
        dry = replace(
            scene.config, host="far", state=str(shutil.copytree(scene.folder / "state", scene.folder / "dry"))
        )
        scene.sweep()
        scene.fleet.wait(minutes=1)
        scene.lead.send(scene.reviewer, "One more thing, since the sweep.", answer="Done.")
        with open_model(Scope((scene.config, dry))) as both:
            yield SimpleNamespace(scene=scene, ids=ids, before=before, both=both, here=scene.config.host)


def test_it_reads_what_is_new_while_a_sweep_holds_the_lock_and_changes_nothing(swept):
    scene = swept.scene
    with open_state(scene.config.state_path):
        before = fingerprint(scene.folder)
        with open_model(Scope((scene.config,), fresh=True), scene.fleet.clock) as model:
            assert fate_of(story_of(model, "One more thing")) == "delivered done" and model.now == scene.fleet.now
        assert fingerprint(scene.folder) == before and not model.scratch.exists()
    assert not trace(swept.both, Search("One more thing")).stories


def test_each_host_has_its_own_fate_for_the_same_id(swept):
    stories = [story for story in trace(swept.both, Search("refund branch")).stories if story.sender == "lead"]
    assert len({story.id for story in stories}) == 1
    assert {s.host: fate_of(s) for s in stories} == {swept.here: "delivered recovered", "far": "lost died"}
    (recovered,) = (story for story in stories if story.host == swept.here)
    assert steps_of(recovered)[-4:] == ["died", "resent", "delivered", "done"]
    waits = {(wait.host, wait.agent) for wait in fleet_status(swept.both).waits if wait.sender == "lead"}
    assert waits == {(swept.here, "halted"), ("far", "halted"), ("far", "reviewer")}


def test_a_resend_is_found_by_its_marker(swept):
    (action,) = swept.both.rows("FROM actions")
    assert story_of(swept.both, f"[{action['marker']}]").id == action["item_id"]


def test_the_model_has_every_field_of_the_ledger(swept):
    def columns(table):
        return {row["column_name"] for row in swept.both.rows(f"DESCRIBE {table}")}

    assert {field.name for field in fields(Attempt)} <= columns("actions")
    assert {field.name for field in fields(Decision)} - {"key"} <= columns("decisions")
    assert {field.name for field in fields(Item)} == columns("SELECT unnest(items[1]) FROM incidents")
    with open_state(swept.scene.config.state_path) as state:
        assert {row[1] for row in state.ledger.execute("PRAGMA table_info(sweeps)")} - {"id"} <= columns("sweeps")


def test_show_says_why_nothing_was_sent_and_has_the_raw_lines(swept):
    assert not swept.before.acted and "the last sweep had no --act" in swept.before.why
    lined = [exhibit for exhibit in swept.before.exhibits if exhibit.evidence.locator.startswith("line ")]
    assert lined and all(len(exhibit.lines) >= 3 and not exhibit.problem for exhibit in lined)
    for exhibit in lined:
        assert [f"line {line.line}" for line in exhibit.lines if line.cited] == [exhibit.evidence.locator]


def test_show_tells_of_a_resend_and_of_a_refusal(swept):
    sent = explain(swept.both, f"{swept.here}/{swept.ids['reviewer'][:-1]}", 50)
    assert sent.acted and [(doing.kind, doing.status) for doing in sent.doings] == [("resend", "completed")]
    text = printed(print_explanation, sent, swept.both, in_full=True)
    assert text.startswith("RESOLVED") and "re-sent it once" in prose(text)
    refused = explain(swept.both, f"{swept.here}/{swept.ids['halted']}", 50)
    assert not refused.acted and [doing.kind for doing in refused.doings] == ["refusal"]
    text = printed(print_explanation, refused, swept.both, in_full=True)
    assert "disabled" in refused.doings[0].detail and "token=[masked]" in text and SECRET not in text


def test_show_reads_no_local_file_for_another_host(swept):
    shown = explain(swept.both, f"far/{swept.ids['reviewer']}", 2)
    assert {exhibit.problem for exhibit in shown.exhibits} == {None, "the file is on far"}
    with pytest.raises(UsageError, match=r"give one of .*far/"):
        explain(swept.both, swept.ids["reviewer"], 2)
    with pytest.raises(UsageError, match="no incident 'zzz'"):
        explain(swept.both, "zzz", 2)


def test_show_never_passes_another_line_off_as_the_evidence(tmp_path):
    with staged(tmp_path) as scene:
        scene.lose()
        (incident,) = scene.sweep(act=False).incidents
    set_paused(scene.config.state_path, scene.fleet.now, paused=True)
    (scene.fleet.root / "logs" / "api.log").write_text("something else\n" * 500)
    with open_model(Scope((scene.config,))) as model:
        shown = explain(model, incident.id, 2)
    logged = [exhibit for exhibit in shown.exhibits if exhibit.evidence.source.endswith("api.log")]
    assert logged and all(not exhibit.lines and "has changed" in exhibit.problem for exhibit in logged)
    assert "sweeper is paused" in shown.why
