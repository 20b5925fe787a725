"""A real `sweeper watch`, from its start to SIGTERM."""

import queue
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.watch import Webhook, lose_work
from sweeper.demo.simulation import Era, Fleet
from tests.command import sweeper

CONFIG = """
state = "state"
watch.interval = "1h"  # so that only a file event can explain a sweep
[[alert]]
kind = "webhook"
url = "{url}"
[[source]]
path = "PinkyBot"
[[source]]
path = "claude"
"""


class Running:
    def __init__(self, config):
        command = [sys.executable, "-m", "sweeper", "watch", "--config", config]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self._lines = queue.SimpleQueue()
        threading.Thread(target=lambda: [*map(self._lines.put, self.process.stdout)], daemon=True).start()

    def until(self, text):
        while text not in (line := self._lines.get(timeout=120)):
            assert "Traceback" not in line
        return line


@pytest.fixture
def live(tmp_path):
    with Fleet(tmp_path, Era.JUL, datetime.now(UTC) - timedelta(hours=1)) as fleet, Webhook() as webhook:
        fleet.agent("heron").send(fleet.agent("wren"), "Good morning.", answer="Good morning.")
        (tmp_path / "sweeper.toml").write_text(CONFIG.format(url=webhook.url))
        running = Running(tmp_path / "sweeper.toml")
        try:
            yield fleet, webhook, running
        finally:
            running.process.kill()
            running.process.wait()


def test_it_alerts_across_a_rotation_reloads_and_stops(live, tmp_path):
    fleet, webhook, watch = live
    assert "2 sources" in watch.until("Watching")

    fleet.log.rotate()
    lose_work(fleet, fleet.agents["heron"], fleet.agent("finch"))()
    webhook.wait_for("finch", 120)
    watch.until("CRITICAL stalled_assignment on finch")

    config = tmp_path / "sweeper.toml"
    good = config.read_text()
    config.write_text(good + "pth = 1")
    watch.process.send_signal(signal.SIGHUP)
    assert "did you mean 'path'?" in watch.until("goes on with the config that it had")
    config.write_text(good + '[[source]]\npath = "codex"')
    watch.process.send_signal(signal.SIGHUP)
    assert "3 sources" in watch.until("Reloaded")

    watch.process.terminate()
    assert watch.process.wait(120) == 0


def test_a_state_that_cannot_be_used_ends_it_at_the_start(fleet, tmp_path):
    (tmp_path / "file").touch()
    run = sweeper("watch", fleet.root, "--state", tmp_path / "file")
    assert run.status == 3 and "a file is in the way" in run.err
