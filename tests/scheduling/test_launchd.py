import os
import plistlib

from tests.command import sweeper


def printed(*options):
    return plistlib.loads(sweeper("schedule", "launchd", *options).out.encode())


def test_it_sweeps_at_a_quarter_past(home):
    agent = printed()
    assert agent["StartCalendarInterval"] == [{"Minute": 15}]
    assert agent["ProgramArguments"][-4:] == ["sweep", "--quiet", "--config", f"{home}/.config/sweeper/config.toml"]


def test_twice_a_day(home):
    assert printed("--every", "12h")["StartCalendarInterval"] == [{"Hour": 0, "Minute": 15}, {"Hour": 12, "Minute": 15}]


def test_a_watch_is_kept_alive(home):
    agent = printed("--watch")
    assert agent["KeepAlive"] and "StartCalendarInterval" not in agent


def test_it_is_installed_and_removed(home, stand_in):
    calls, path = stand_in("launchctl"), home / "Library/LaunchAgents/local.sweeper.plist"
    sweeper("schedule", "launchd", "--install")
    assert plistlib.loads(path.read_bytes()) == printed()
    assert calls.read_text().splitlines()[-1] == f"bootstrap gui/{os.getuid()} {path}"
    sweeper("schedule", "launchd", "--remove")
    assert calls.read_text().splitlines()[-1] == f"bootout gui/{os.getuid()}/local.sweeper"
    assert not path.exists()
