"""Work that is in a bb queue, through whole sweeps."""

import os
from dataclasses import dataclass
from datetime import timedelta

import pytest
from msgspec.structs import replace

from sweeper.config import Config, SourceConfig
from sweeper.core.incidents import Action, SendStatus
from sweeper.demo.simulation.bb import Bb, Era, Execution, Fault, Server, Thread
from sweeper.store.shared_record import record_path
from sweeper.sweep.by_hand import resend
from sweeper.sweep.pipeline import open_pipeline
from sweeper.sweep.run import sweep
from tests.recovery.scene import only

SECRET = "ghp_" + "a1B2" * 9
TEXT = f"Publish the notes with {SECRET}"


@dataclass
class Install:
    bb: Bb
    server: Server
    thread: Thread
    config: Config

    def orphan(self):
        self.thread.queue.add(TEXT, execution=Execution("careful-model", "accept-edits")).claim()
        self.bb.restart_server()
        self.bb.wait(minutes=7)

    def sweep(self):
        result = sweep(self.config, act=True, clock=self.bb.clock, environment={})
        self.bb.wait(minutes=6)
        return result

    @property
    def calls(self):
        return [call.kind for call in self.server.calls]

    @property
    def holds_the_text(self):
        return any(SECRET.encode() in path.read_bytes() for path in self.config.state_path.glob("ledger.db*"))


@pytest.fixture
def install(tmp_path):
    with Bb(tmp_path, Era.AUG) as bb, Server(bb) as server:
        thread = bb.thread("notes")
        thread.send("Draft the notes.")
        thread.finish()
        source = SourceConfig(path=str(bb.root), url=server.url)
        yield Install(bb, server, thread, Config(state=str(tmp_path / "state"), source=(source,)))


def test_a_stranded_row_is_sent_in_place(install):
    install.thread.queue.add(TEXT)
    install.bb.wait(minutes=5)
    result = install.sweep()
    assert install.calls == ["force-send"] and not result.incidents
    assert [attempt.status for attempt in result.sent] == [SendStatus.COMPLETED]


def test_a_refusal_after_the_delete_loses_nothing_and_the_text_is_kept_only_until_it_arrives(install):
    install.orphan()
    install.server.faults["send"] = Fault.REFUSE
    incident = only(install.sweep(), "orphaned_claim")
    assert install.calls == ["delete", "send"] and install.holds_the_text
    assert incident.items[0].text == "Publish the notes with [masked]"

    install.server.faults.clear()
    result = install.sweep()
    sent = install.server.calls[-1]
    assert install.calls == ["delete", "send", "send"] and sent.text.endswith(TEXT)
    assert (sent.body["model"], sent.body["permissionMode"]) == ("careful-model", "accept-edits")
    assert [closed.id for closed in result.closed] == [incident.id] and not result.incidents
    assert not install.holds_the_text


def test_a_hold_outlives_a_new_name_and_folder(install, tmp_path):
    install.orphan()
    install.server.faults["send"] = Fault.REFUSE
    install.sweep()
    install.server.faults.clear()
    install.bb.root.symlink_to(install.bb.root.rename(tmp_path / "moved"))
    install.config = replace(install.config, source=(replace(install.config.source[0], name="desk"),))
    result = install.sweep()
    assert install.calls == ["delete", "send", "send"] and install.server.calls[-1].text.endswith(TEXT)
    assert [attempt.number for attempt in result.sent] == [2] and not result.incidents and not install.holds_the_text


def test_no_row_is_deleted_while_the_shared_record_cannot_be_written(install):
    install.orphan()
    record_path(os.environ).mkdir(parents=True)
    assert not install.sweep().complete and not install.calls and not install.holds_the_text


def test_nothing_is_sent_when_the_fleet_wins_the_race_for_the_row(install):
    install.orphan()
    install.server.before = lambda call: call.kind == "delete" and install.bb.drain()
    result = install.sweep()
    assert install.calls == ["delete"] and not result.incidents and not install.holds_the_text


def test_a_delete_with_no_answer_is_finished_once_the_store_shows_that_it_happened(install):
    install.orphan()
    install.server.faults["delete"] = Fault.HANG_UP
    install.sweep()
    assert not install.sweep().incidents
    assert install.calls == ["delete", "send"] and install.server.calls[-1].text.endswith(TEXT)


def test_a_row_that_outlived_the_delete_and_then_vanished_goes_to_a_person_who_can_send_the_text(install):
    install.orphan()
    install.server.faults["delete"] = Fault.HANG_UP_UNSEEN
    install.sweep()
    install.thread.queue.rows[0].delete()
    incident = only(install.sweep(), "orphaned_claim")
    assert install.calls == ["delete"] and incident.remedy.action is Action.NOTIFY
    with open_pipeline(install.config, install.bb.clock, {}) as pipeline:
        resend(pipeline, incident.remedy.reason.split()[-1], act=True)
    assert install.calls == ["delete", "send"] and install.server.calls[-1].text.endswith(TEXT)
    assert not install.sweep().incidents and not install.holds_the_text


@pytest.mark.long
@pytest.mark.parametrize("days", [45, -45])
def test_a_hold_outlasts_a_wrong_clock(install, days):
    install.orphan()
    install.server.faults["send"] = Fault.REFUSE
    install.sweep()
    install.bb.clock.now += timedelta(days=days)
    install.sweep()
    assert install.holds_the_text
    install.bb.clock.now -= timedelta(days=days)
    install.server.faults.clear()
    assert not install.sweep().incidents and not install.holds_the_text
    assert sum(request.text.endswith(TEXT) for request in install.thread.requests) == 1


@pytest.mark.long
def test_a_hold_that_was_made_under_a_clock_that_was_ahead_goes_to_a_person_with_its_text(install):
    install.bb.clock.now += timedelta(days=45)
    install.orphan()
    install.server.faults["send"] = Fault.REFUSE
    install.sweep()
    install.bb.clock.now -= timedelta(days=45)
    remedy = only(install.sweep(), "orphaned_claim").remedy
    assert remedy.action is Action.NOTIFY and "Check the clock" in remedy.reason
    assert install.calls == ["delete", "send"] and install.holds_the_text
