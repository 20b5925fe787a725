import shlex
from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from sweeper.config import Config, SourceConfig, load_config
from sweeper.core.times import parse_time
from sweeper.sweep.run import sweep
from tests.agreement import check_views
from tests.demo.samples import SAMPLES, write_samples

pytestmark = pytest.mark.long

ROOT = Path(__file__).parents[3]
COMMANDS = [line for line in (ROOT / "samples/README.md").read_text().splitlines() if line.startswith("sweeper ")]


def sweep_as_the_readme_says(name, state, later=timedelta()):
    [command] = [command for command in COMMANDS if f"/{name}/" in command]
    _, _, *paths, _, now = shlex.split(command)
    if paths[0] == "--config":
        config = replace(load_config(ROOT / paths[1]), state=str(state))
    else:
        config = Config(state=str(state), source=tuple(SourceConfig(path=str(ROOT / path)) for path in paths))
    result = sweep(config, as_of=parse_time(now) + later)
    check_views(config, lambda: result.now)
    assert result.exit_status == 1
    return [incident for incident in result.incidents if incident.severity != "info"]


def verdict(incident):
    return incident.rule, incident.agent, incident.severity, incident.certainty, incident.remedy.action


def owed(incident):
    return sorted(item.sender for item in incident.items if item.owed)


def test_ack_then_crash_owes_both_peers(tmp_path):
    [stall] = sweep_as_the_readme_says("ack-then-crash", tmp_path / "state")
    assert verdict(stall) == ("stalled_assignment", "quill", "critical", "proven", "resend")
    assert owed(stall) == ["marlow", "tamsin"]


def test_replay_loop_is_contained(tmp_path):
    loop, setting = sweep_as_the_readme_says("replay-loop", tmp_path / "state")
    assert verdict(loop) == ("replay_amplification", "bastian", "critical", "proven", "contain")
    assert (setting.rule, setting.agent) == ("ignored_setting", "bastian")
    assert any("soak suite" in item.text for item in loop.items)


def test_no_receipt_owes_the_newest_fire_of_each_schedule(tmp_path):
    [wakes] = sweep_as_the_readme_says("no-receipt", tmp_path / "state")
    assert verdict(wakes) == ("instant_no_receipt_wake", "ferris", "critical", "proven", "resend")
    assert owed(wakes) == ["mailbox-guard", "mailbox-triage"]


def test_the_missed_report_is_found_though_its_turn_completed(tmp_path):
    [miss] = sweep_as_the_readme_says("missed-report", tmp_path / "state")
    assert verdict(miss) == ("missing_artifact", "dana", "critical", "proven", "notify")
    assert miss.title.endswith("its turn completed and made nothing")


@pytest.mark.parametrize(("minutes", "action"), [(0, "wait"), (4, "resend")])
def test_the_orphaned_claim_is_left_to_bb_at_first(tmp_path, minutes, action):
    [claim] = sweep_as_the_readme_says("orphaned-claim", tmp_path / "state", timedelta(minutes=minutes))
    assert verdict(claim) == ("orphaned_claim", claim.agent, "critical", "proven", action)
    assert ["staging" in item.text for item in claim.items] == [True]


def test_the_lock_skip_names_the_lock_and_owes_nothing(tmp_path):
    [bridge] = sweep_as_the_readme_says("lock-skip", tmp_path / "state")
    assert verdict(bridge) == ("bridge_down", "dock/linnet", "critical", "proven", "notify")
    assert "actas.dock__linnet.session" in bridge.facts[0].value
    assert (len(bridge.items), owed(bridge)) == (2, [])


def test_with_no_fleet_the_peer_the_teammate_and_the_parent_are_reported(tmp_path):
    found = sweep_as_the_readme_says("no-fleet", tmp_path / "state")
    assert {(i.rule, i.agent.rpartition("/")[2], i.certainty, i.remedy.action) for i in found} == {
        ("stalled_assignment", "orders", "proven", "notify"),
        ("stalled_assignment", "auditor", "suspected", "notify"),
        ("stalled_assignment", "planner", "suspected", "notify"),
    }


def test_the_samples_are_what_the_generator_writes(tmp_path):
    def contents(folder):
        # A database's bytes vary with the SQLite release, so for those the name must do.
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder): path.suffix == ".db" or path.read_bytes() for path in files}

    write_samples(tmp_path)
    assert contents(tmp_path) == contents(ROOT / "samples"), "run: python -m tests.demo.samples samples"


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_sample_is_small_and_needs_no_sidecar_files(sample):
    files = [path for path in (ROOT / "samples" / sample.name).rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 200_000
    assert {path.read_bytes()[18:20] for path in files if path.suffix == ".db"} <= {b"\1\1"}
