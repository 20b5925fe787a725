import os
import signal
import subprocess
import sys

import pytest

from sweeper.store.lock import BusyError, sweep_lock

HOLD = """
import sys, pathlib
from sweeper.store.lock import sweep_lock
with sweep_lock(pathlib.Path(sys.argv[1]), 0):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def holder(tmp_path):
    with subprocess.Popen([sys.executable, "-c", HOLD, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        yield run
        run.kill()


def suspend(process):
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)


def test_a_running_sweep_is_named_and_left_alone_however_long_it_takes(tmp_path, holder):
    with pytest.raises(BusyError, match=f"pid {holder.pid}, for"), sweep_lock(tmp_path, 0, longest_suspension=0):
        pass
    assert holder.poll() is None


def test_a_killed_sweep_leaves_no_lock(tmp_path, holder):
    holder.kill()
    holder.wait()
    with sweep_lock(tmp_path, 0):
        assert str(os.getpid()) in (tmp_path / "sweep.holder").read_text()


def test_a_sweep_that_stays_suspended_is_ended(tmp_path, holder):
    suspend(holder)
    with sweep_lock(tmp_path, 0, longest_suspension=0):
        assert holder.wait() == -signal.SIGKILL


def test_a_sweep_that_was_just_suspended_is_not(tmp_path, holder):
    suspend(holder)
    with pytest.raises(BusyError), sweep_lock(tmp_path, 0):
        pass
    assert holder.poll() is None


def test_another_program_with_the_recorded_pid_is_not_ended(tmp_path, holder):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        suspend(other)
        note = tmp_path / "sweep.holder"
        note.write_text(note.read_text().replace(f'"pid":{holder.pid}', f'"pid":{other.pid}'))
        with pytest.raises(BusyError), sweep_lock(tmp_path, 0, longest_suspension=0):
            pass
        survived = other.poll() is None
        other.kill()
    assert survived
