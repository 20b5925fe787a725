import shutil
import subprocess

import pytest

from tests.command import sweeper

ANALYZE = shutil.which("systemd-analyze")


@pytest.fixture
def units(home):
    return home / ".config" / "systemd" / "user"


def test_a_timer_is_installed_as_printed_and_removed_again(stand_in, units):
    calls = stand_in("systemctl")
    printed = sweeper("schedule", "systemd", "--install").out
    assert "OnCalendar=*-*-* *:15:00" in (units / "sweeper.timer").read_text()
    service = (units / "sweeper.service").read_text()
    assert service in printed
    assert "SuccessExitStatus=1" in service
    assert "100%% $$home/.config" in service and '100%% $home" ' in service
    assert calls.read_text().splitlines()[-2:] == ["--user enable sweeper.timer", "--user restart sweeper.timer"]
    sweeper("schedule", "systemd", "--remove")
    assert "--user disable --now sweeper.timer" in calls.read_text()
    assert not list(units.iterdir())


def test_a_watch_is_a_service_that_comes_back(stand_in, units):
    stand_in("systemctl")
    sweeper("schedule", "systemd", "--watch", "--install")
    (unit,) = units.iterdir()
    assert " -m sweeper watch " in unit.read_text() and "Restart=always" in unit.read_text()


def test_with_no_user_manager_nothing_is_left_behind(stand_in, units):
    stand_in("systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
    assert "Failed to connect to bus" in sweeper("schedule", "systemd", "--install").err
    assert not units.exists()


@pytest.mark.skipif(not ANALYZE, reason="needs systemd-analyze")
def test_systemd_itself_accepts_the_units(stand_in, units, tmp_path):
    stand_in("systemctl")
    sweeper("schedule", "systemd", "--install", "--every", "6h")
    sweeper("schedule", "systemd", "--install", "--watch")
    plain = shutil.copytree(units, tmp_path / "units")
    command = [ANALYZE, "verify", "--man=no", "--generators=no", *plain.iterdir()]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "sweeper" not in run.stderr
