import signal
import subprocess
import sys
from datetime import timedelta

from sweeper.core.time_limit import time_limit

HANG = """
import datetime, threading
from sweeper.core.time_limit import time_limit
with time_limit(datetime.timedelta(0), lambda: print("last words", flush=True)):
    threading.Event().wait()
"""


def test_a_hung_sweep_ends_as_incomplete():
    run = subprocess.run([sys.executable, "-c", HANG], capture_output=True, text=True, timeout=60)
    assert run.returncode == 3
    assert "raise time_limit" in run.stderr and run.stdout == "last words\n"


def test_one_that_finishes_leaves_no_alarm_behind():
    with time_limit(timedelta(days=36500)):
        assert signal.getitimer(signal.ITIMER_REAL)[0] > 0
    assert signal.getitimer(signal.ITIMER_REAL)[0] == 0
