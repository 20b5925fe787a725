"""`sweeper resend`, `pause`, `resume` and `actions`, from the command line."""

import json
import os
from datetime import UTC, datetime, timedelta

from sweeper.demo.simulation import Delivery
from sweeper.live.processes import SystemProcesses
from sweeper.recovery.routes.pinkybot import PinkyBotRoute
from sweeper.sweep.by_hand import resend
from tests.command import sweeper
from tests.live.tables import write_status
from tests.recovery.scene import WORK, only, staged


def test_a_person_previews_and_sends_what_a_sweep_will_not(tmp_path):
    with staged(tmp_path, start=datetime.now(UTC) - timedelta(hours=8)) as scene:

        def run(*arguments):
            return sweeper(*arguments, "--config", scene.config_path)

        scene.lose(f"{WORK} password=hunter2hunter2")
        scene.lead.disable()  # so that it cannot be asked
        scene.fleet.at(datetime.now(UTC))
        incident = only(scene.sweep())

        preview = run("resend", incident.id[:-1])
        assert preview.status == 0 and not scene.server.requests
        for words in ("password=[masked]", "pinkybot is ready", "Warning It is over 6 h old", "add --act"):
            assert words in preview.prose

        assert run("pause", "--reason", "upgrading").out.startswith("Paused.")
        refused = run("resend", incident.id, "--act")
        assert refused.status == 1 and "Refused sweeper is paused" in refused.prose and not scene.server.requests
        assert "Paused." in run("actions").out
        assert (run("resume").out, run("resume").out) == ("Resumed.\n", "It was not paused.\n")

        assert run("resend", incident.id, "--act").status == 0
        assert scene.texts_to("reviewer")[0].endswith("password=hunter2hunter2")
        entries = json.loads(run("actions", "--json").out)["actions"]
        assert sorted(entry["kind"] for entry in entries) == ["pause", "refusal", "resend", "resume"]
        assert "over 6 h old" in run("actions", "--agent", "reviewer").prose
        assert "upgrading" not in run("actions", "--incident", incident.id).out
        assert "3 earlier" in run("actions", "--limit", "1").out


def test_a_person_cannot_send_into_a_dialog_however_long_it_has_waited(tmp_path):
    started = SystemProcesses().find(os.getpid()).started
    with staged(tmp_path, start=started - timedelta(minutes=10)) as scene:
        scene.lose()
        scene.fleet.at(started)
        scene.reviewer.begin()
        status = {"sessionId": scene.reviewer.transcript.session_id, "status": "waiting"}
        write_status(scene.fleet.claude_home, os.getpid(), at=scene.fleet.now, **status)
        scene.fleet.wait(minutes=40)
        with scene.pipeline() as judge:
            (outcome,) = resend(judge, only(judge.evaluate().plan).id, act=True)
        assert not scene.server.requests and "at a dialog" in outcome.refused[0]


def test_what_did_not_fit_in_the_message_is_named(scene, monkeypatch):
    monkeypatch.setattr(PinkyBotRoute, "most_items", 1)
    for text in ("First.", "Second."):
        scene.lead.send(scene.reviewer, text, Delivery.VANISHED)
    scene.fleet.wait(minutes=5)
    with scene.pipeline() as judge:
        (outcome,) = resend(judge, only(judge.evaluate().plan, "undelivered_message").id, act=True)
    assert len(outcome.sent) == 1 and [r.split()[-1] for r in outcome.refused] == outcome.items[1:]
