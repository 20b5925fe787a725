"""Sets the demo up: a fleet whose three incidents lead up to the present, its server, and a config for both."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from sweeper.simulation import Era, Fleet, Server, scenarios
from sweeper.simulation.timeline import play
from sweeper.times import Clock

_INCIDENTS = (
    (scenarios.ack_then_crash, scenarios.ACK_THEN_CRASH_LENGTH),
    (scenarios.replay_loop, scenarios.REPLAY_LOOP_LENGTH),
    (scenarios.no_receipt, scenarios.NO_RECEIPT_LENGTH),
)

_CONFIG = """\
# Paths are relative to this file.
state = "state"

[recovery]
tell_assigner = false

[[source]]
kind = "pinkybot"
path = "fleet/PinkyBot"
url = "{url}"
key_file = "signing.key"

[[source]]
kind = "claude-code"
path = "fleet/claude"

[[source]]
kind = "codex"
path = "fleet/codex"
"""


@dataclass(frozen=True)
class Stage:
    fleet: Fleet
    server: Server
    config_path: Path


@contextmanager
def broken_fleet(folder: Path, clock: Clock) -> Iterator[Stage]:
    end = clock() - timedelta(seconds=1)
    start = end - max(length for _, length in _INCIDENTS)
    # AUG1 is the one era that has both a working inbox and wake receipts.
    with (
        Fleet(folder / "fleet", Era.AUG1, start) as fleet,
        Server(fleet, secrets.token_urlsafe(), clock=clock) as server,
    ):
        play(fleet, *(script(fleet, end - length) for script, length in _INCIDENTS))
        key_file, config_path = folder / "signing.key", folder / "sweeper.toml"
        key_file.touch(mode=0o600)
        key_file.write_text(server.key, encoding="utf-8")
        config_path.write_text(_CONFIG.format(url=server.url), encoding="utf-8")
        yield Stage(fleet, server, config_path)
