"""Sets the demo up: four fleets whose incidents lead up to the present, their servers, and a config for all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from sweeper.core.times import Clock
from sweeper.demo.simulation import Era, Fleet, Server, agmsg, alone, bb, scenarios
from sweeper.demo.simulation.timeline import play
from sweeper.store.state import open_state
from sweeper.sweep.expect import add_one_off

_INCIDENTS = (
    (scenarios.ack_then_crash, scenarios.ACK_THEN_CRASH_LENGTH),
    (scenarios.replay_loop, scenarios.REPLAY_LOOP_LENGTH),
    (scenarios.no_receipt, scenarios.NO_RECEIPT_LENGTH),
    (scenarios.missed_report, scenarios.MISSED_REPORT_LENGTH),
)

_CONFIG = """\
# Paths are relative to this file.
state = "state"

[recovery]
tell_assigner = false

# bb would free an orphaned claim by itself after five minutes. This has sweeper take it over at once.
[rules.orphaned_claim]
take_over_after = "0s"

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

[[source]]
kind = "bb"
path = "fleet/bb"
url = "{bb_url}"

[[source]]
kind = "agmsg"
path = "fleet/agmsg"
"""


@dataclass(frozen=True)
class Stage:
    pinkybot: Server
    bb_server: bb.Server
    orphan: bb.Thread  # the one whose message is claimed
    linnet: agmsg.Member  # the one behind the bridge
    config_path: Path


@contextmanager
def broken_fleets(folder: Path, clock: Clock) -> Iterator[Stage]:
    home, end = folder / "fleet", clock() - timedelta(seconds=1)
    start = end - max(length for _, length in _INCIDENTS)
    bb_start, agmsg_start = end - scenarios.ORPHANED_CLAIM_LENGTH, end - scenarios.LOCK_SKIP_LENGTH
    with (
        Fleet(home, Era.AUG1, start) as fleet,  # the one era that has both a working inbox and wake receipts
        Server(fleet, secrets.token_urlsafe(), clock=clock) as server,
        bb.Bb(home, bb.Era.AUG, bb_start) as threads,
        bb.Server(threads, clock=clock) as bb_server,
        agmsg.Agmsg(home, start=agmsg_start, live=True) as teams,
    ):
        play(fleet, *(script(fleet, end - length) for script, length in _INCIDENTS))
        play(threads, scenarios.orphaned_claim(threads, bb_start))
        play(teams, scenarios.lock_skip(teams, agmsg_start))
        alone_start = end - scenarios.NO_FLEET_LENGTH
        play(no_fleet := alone.Home(home, alone_start), scenarios.no_fleet(no_fleet, alone_start))
        key_file, config_path = folder / "signing.key", folder / "sweeper.toml"
        key_file.touch(mode=0o600)
        key_file.write_text(server.key, encoding="utf-8")
        config_path.write_text(_CONFIG.format(url=server.url, bb_url=bb_server.url), encoding="utf-8")
        set_at, due_at = end - scenarios.MISSED_REPORT_LENGTH, end - timedelta(minutes=15)
        with open_state(folder / "state", environment={"HOME": str(folder)}) as state:
            report = str(folder / "reports" / "*.md")
            add_one_off(state, agent="dana", file=report, due_at=due_at, set_by="you", now=set_at)
        [orphan] = (thread for thread in threads.threads.values() if thread.queue.rows)
        yield Stage(server, bb_server, orphan, teams.teams["dock"].members["linnet"], config_path)
