import os
import plistlib

from tests.command import sweeper


def printed(*options):
    return plistlib.loads(sweeper("schedule", "launchd", *options).out.encode())


def test_it_sweeps_at_a_quarter_past(home):
    agent = printed()
    assert agent["StartCalendarInterval"] == [{"Minute": 15}]
    assert agent["ProgramArguments"][-6:-1] == ["sweep", "--quiet", "--wait", "55m", "--config"]
    assert agent["ProgramArguments"][-1] == f"{home}/.config/sweeper/config.toml"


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


def test_it_is_loaded_again_once_the_old_job_has_ended(home, stand_in, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    calls = stand_in("launchctl", 'echo $1 >> "$DATA"; [ $1 != bootstrap ] || [ $(grep -c bootstrap "$DATA") = 3 ]')
    assert sweeper("schedule", "launchd", "--install").status == 0
    assert calls.read_text().split() == ["print", "bootout", *["bootstrap"] * 3]


def test_with_nobody_at_the_screen_it_says_so_and_leaves_nothing(home, stand_in):
    stand_in("launchctl", "exit 125")
    run = sweeper("schedule", "launchd", "--install")
    assert run.status == 2 and "logged in at the screen" in run.err and not (home / "Library").exists()
