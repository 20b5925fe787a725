import os
import signal
import subprocess
from datetime import timedelta

import pytest

from sweeper.core.times import system_clock
from sweeper.live.processes import Missing, SystemProcesses

TABLE = SystemProcesses()


@pytest.fixture
def child():
    with subprocess.Popen(["cat", "-u"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"x")
        process.stdout.read(1)
        yield process
        process.kill()


def test_describes_a_running_process(child):
    found = TABLE.find(child.pid)
    assert (found.command, found.parent, found.name, found.stopped) == (("cat", "-u"), os.getpid(), "cat", False)
    assert abs(found.started - system_clock()) < timedelta(hours=1)
    assert child.pid in [process.pid for process in TABLE.descendants(os.getpid())]


def test_a_killed_process_is_gone_before_and_after_its_parent_collects_it(child):
    child.kill()
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    assert TABLE.find(child.pid) is Missing.GONE
    child.wait()
    assert TABLE.find(child.pid) is Missing.GONE
    assert TABLE.descendants(child.pid) == []


def test_a_suspended_process_is_there_and_stopped(child):
    child.send_signal(signal.SIGSTOP)
    os.waitpid(child.pid, os.WUNTRACED)
    assert TABLE.find(child.pid).stopped


@pytest.mark.parametrize("pid", [0, -1, 10**30])
def test_a_number_that_is_no_pid_proves_nothing(pid):
    assert TABLE.find(pid) is Missing.UNKNOWN


def test_a_mac_has_the_domain_that_claude_code_writes_there():
    assert SystemProcesses().domain("darwin") == "darwin"
