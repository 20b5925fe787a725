import json
import re
import subprocess

import pytest

from tests.command import sweeper

CRONTAB = """
if [ "$1" = - ]; then cat > "$DATA"
elif [ -e "$DATA" ]; then cat "$DATA"
else echo "no crontab for you" >&2; exit 1
fi
"""


def test_the_printed_line_sweeps_with_an_empty_environment(home):
    (line,) = sweeper("schedule", "cron").out.splitlines()
    *times, command = line.split(" ", 5)
    assert times == ["15", "*", "*", "*", "*"]
    assert not re.search(r"(?<!\\)%", command)
    (home / "typer.py").write_text("raise SystemExit('the working directory is on the import path')")
    run = subprocess.run(["/bin/sh", "-c", command.replace(r"\%", "%")], env={}, cwd=home, capture_output=True)
    assert run.stderr == b""
    assert json.loads((home / "state" / "last-sweep.json").read_text())["exit_status"] == run.returncode < 2


@pytest.mark.parametrize(
    ("options", "times"),
    [
        (["--minute", "0"], "0 * "),
        (["--every", "20m"], "15,35,55 * "),
        (["--every", "1m"], "* * "),
        (["--every", "8h", "--minute", "5"], "5 0,8,16 "),
    ],
)
def test_other_times(home, options, times):
    assert sweeper("schedule", "cron", *options).out.startswith(f"{times}* * * ")


@pytest.mark.parametrize(
    "options", [["--every", every] for every in ("7m", "90s", "0s", "5h", "often")] + [["--watch"]]
)
def test_what_cron_cannot_do_is_refused(home, options):
    run = sweeper("schedule", "cron", *options)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)


@pytest.mark.parametrize(
    ("every", "wait"), [("1m", "30s"), ("5m", "4m"), ("20m", "1100s"), ("1h", "55m"), ("8h", "475m")]
)
def test_a_sweep_that_waits_ends_before_the_next_begins(home, every, wait):
    assert f" --wait {wait} " in sweeper("schedule", "cron", "--act", "--every", every).out


def test_it_acts_only_when_asked(home):
    assert "--act" not in sweeper("schedule", "cron").out
    assert " --act " in sweeper("schedule", "cron", "--act").out


def test_the_path_takes_in_the_programs_that_routes_need(home, stand_in, tmp_path):
    assert " PATH=/usr/bin:/bin " in sweeper("schedule", "cron").out
    stand_in("codex")
    assert f" PATH={tmp_path}/bin:/usr/bin:/bin " in sweeper("schedule", "cron").out


def test_a_secret_in_a_variable_gets_a_warning_and_is_not_copied(home, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2222")
    (home / "env.toml").write_text('[[source]]\npath = "x"\nkey_env = "KEY"')
    run = sweeper("schedule", "cron", "--config", home / "env.toml")
    assert "use key_file" in run.err
    assert "hunter2222" not in run.out + run.err


def test_it_keeps_the_proxy_and_certificates_that_alerts_need_but_no_password(home, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "/etc/ours.pem")
    monkeypatch.setenv("https_proxy", "http://proxy.example.org:3128")
    run = sweeper("schedule", "cron")
    assert " SSL_CERT_FILE=/etc/ours.pem HTTPS_PROXY=http://proxy.example.org:3128 " in run.out
    assert run.err == ""
    monkeypatch.setenv("https_proxy", "http://ada:hunter2222@proxy.example.org:3128")
    run = sweeper("schedule", "cron")
    assert "HTTPS_PROXY holds a password" in run.err
    assert "hunter2222" not in run.out + run.err


def test_with_no_config_it_points_to_init(home):
    (home / ".config/sweeper/config.toml").unlink()
    assert "run `sweeper init`" in sweeper("schedule", "cron").err


def test_printing_installs_nothing(stand_in):
    table = stand_in("crontab", CRONTAB)
    assert sweeper("schedule", "cron").status == 0
    assert not table.exists()


def test_installing_again_replaces_only_its_own_line(stand_in):
    table = stand_in("crontab", CRONTAB)
    own = b"MAILTO=me\n# caf\xe9\n0 3 * * * backup # sweeper"
    table.write_bytes(own)
    sweeper("schedule", "cron", "--install")
    sweeper("schedule", "cron", "--install", "--minute", "45")
    assert table.read_bytes() == own + b"\n" + sweeper("schedule", "cron", "--minute", "45").out.encode()
    assert sweeper("schedule", "cron", "--remove").out == "Removed.\n"
    assert table.read_bytes() == own + b"\n"
    assert "There is no cron entry" in sweeper("schedule", "cron", "--remove").out


def test_each_config_has_its_own_line(home, stand_in):
    table = stand_in("crontab", CRONTAB)
    (home / "other.toml").touch()
    sweeper("schedule", "cron", "--install", "--config", home / "other.toml")
    sweeper("schedule", "cron", "--install")
    assert len(table.read_text().splitlines()) == 2


def test_a_crontab_that_cannot_be_read_is_not_overwritten(stand_in):
    table = stand_in("crontab", 'if [ "$1" = - ]; then cat > "$DATA"; else echo "Permission denied" >&2; exit 1; fi')
    run = sweeper("schedule", "cron", "--install")
    assert run.status == 2
    assert "Permission denied" in run.err
    assert not table.exists()


def test_a_machine_with_no_cron_is_told_so(home):
    assert "crontab: cannot be run" in sweeper("schedule", "cron", "--install").err
