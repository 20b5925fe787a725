"""The clock and the sleep of a sweep that waits."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sweeper.core.times import Clock, system_clock


@dataclass(frozen=True)
class Timing:
    clock: Clock = system_clock
    sleep: Callable[[float], None] = time.sleep
