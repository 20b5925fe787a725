from datetime import UTC, datetime, timedelta

import pytest

from sweeper.config import Config, RecoveryConfig
from sweeper.core.checks import Outcome
from sweeper.live.processes import Process
from sweeper.setup.doctor.entries import find_entries
from sweeper.setup.doctor.schedule import check_last_sweep, check_schedule, will_act
from sweeper.store.sweeps import LiveSweep
from tests.command import sweeper
from tests.live.tables import Table

NOW = datetime(2026, 3, 4, tzinfo=UTC)
CRONTAB = 'if [ "$1" = -l ]; then cat "$DATA"; else cat > "$DATA"; fi'


@pytest.fixture
def path(home):
    return home / ".config/sweeper/config.toml"


def entries(path, *processes):
    return find_entries(path, {}, Table(list(processes)))


def said(path, *processes, enabled=False, paused=False):
    config = Config(recovery=RecoveryConfig(enabled=enabled))
    return [(c.outcome, c.text) for c in check_schedule(config, path, entries(path, *processes), paused=paused)]


@pytest.mark.parametrize(("kind", "program"), [("cron", "crontab"), ("systemd", "systemctl"), ("launchd", "launchctl")])
def test_it_finds_what_was_installed_and_says_whether_that_acts(path, stand_in, kind, program):
    stand_in(program, CRONTAB if kind == "cron" else "true").touch()
    ((outcome, text),) = said(path)
    assert outcome is Outcome.WARN and "nothing is scheduled" in text

    assert sweeper("schedule", kind, "--every", "6h", "--install").status == 0
    ((outcome, text),) = said(path)
    assert outcome is Outcome.NOTE and "only reports" in text
    assert [outcome for outcome, _ in said(path, enabled=True)] == [Outcome.OK]
    assert not will_act(Config(), entries(path), LiveSweep(NOW, True, 0))  # that one was run by hand
    lasts = [LiveSweep(NOW - timedelta(hours=hours), False, 0) for hours in (7, 13)]
    assert [check_last_sweep(last, NOW, entries(path)).outcome for last in lasts] == [Outcome.OK, Outcome.FAIL]
    assert not entries(path.with_name("another.toml"))

    sweeper("schedule", kind, "--act", "--install")
    assert [outcome for outcome, _ in said(path)] == [Outcome.OK] and will_act(Config(), entries(path), None)
    assert "sweeper resume" in said(path, paused=True)[0][1]

    stand_in(program, CRONTAB if kind == "cron" else "exit 3")  # it is installed, and nothing runs it
    assert [outcome for outcome, _ in said(path, Process(1, NOW, name="init"))] == [Outcome.FAIL]


@pytest.mark.parametrize(
    ("line", "outcomes"),
    [
        ("15 * * * * sweeper sweep --act >/dev/null 2>&1 # don't touch", [Outcome.OK]),
        ("@hourly cd ~/.config && nice sweeper sweep --config=sweeper/config.toml; echo --act", [Outcome.NOTE]),
        ("15 * * * * sweeper sweep --wait 50m --state /elsewhere", [Outcome.NOTE, Outcome.WARN]),
        ("15 * * * * /gone/python -P -m sweeper sweep --act", [Outcome.FAIL]),
        ("#15 * * * * sweeper sweep --act", [Outcome.WARN]),
        ("15 * * * * sweeper sweep ~/PinkyBot", [Outcome.WARN]),
        ("15 * * * * sweeper sweep --now 1h", [Outcome.WARN]),
        ("15 * * * * sweeper status", [Outcome.WARN]),
    ],
)
def test_a_line_that_was_written_by_hand(path, stand_in, line, outcomes):
    stand_in("crontab", CRONTAB).write_text(f"MAILTO=me\n{line}\n")
    assert [outcome for outcome, _ in said(path)] == outcomes


def test_a_running_watch_counts_and_its_look_alikes_do_not(path):
    words = ("python", "-m", "sweeper", "watch", "--act")
    watch = Process(7, NOW, (*words, "--config", "config.toml"), name="python3", working_dir=str(path.parent))
    wrapper = Process(8, NOW, ("tmux", "new", *words, "--config", str(path)), name="tmux")
    another_users = Process(9, NOW, words, name="python3")
    (_, first), (_, second) = said(path, watch, wrapper, another_users)
    assert first == "pid 7 (a watch): it re-sends proven loss" and "SIGHUP" in second


def test_a_unit_that_will_not_outlast_a_logout_or_a_reboot_is_a_warning(path, stand_in):
    stand_in("systemctl")
    sweeper("schedule", "systemd", "--watch", "--act", "--install")
    stand_in("loginctl", "echo Linger=yes")
    assert said(path) == [(Outcome.OK, "sweeper-watch.service (a watch): it re-sends proven loss")]
    stand_in("loginctl", "echo Linger=no")
    assert "enable-linger" in dict(said(path))[Outcome.WARN]
    stand_in("systemctl", '[ "$2" != is-enabled ]')
    assert "after a reboot" in dict(said(path))[Outcome.WARN]
