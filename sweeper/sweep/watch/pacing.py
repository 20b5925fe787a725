"""When a watch must judge although no file has changed, and when it must rest although they have."""

from datetime import datetime

_BURST = 30.0  # seconds of work that may be done without a rest
_LATENESS = 0.1  # of a wait, by which its end may be noticed late


def is_time_to_look(changed_at: datetime, judged_at: datetime, now: datetime) -> bool:
    """Tells whether to judge unsettled work again.

    Each wait began with a change, so looks thin out as that grows old.
    """
    return now - judged_at >= (judged_at - changed_at) * _LATENESS


class Budget:
    """On a fleet that never pauses, sweeps would follow each other for ever. This keeps them to a share of the time."""

    def __init__(self, now: float) -> None:
        self._credit, self._at = _BURST, now

    def spend(self, began: float, ended: float, share: float) -> None:
        rested = min(_BURST, self._credit + (began - self._at) * share)
        # A long first read is not made up for by a long blindness.
        self._credit, self._at = max(-_BURST * share, rested - (ended - began) * (1 - share)), ended

    def rest(self, now: float, share: float) -> float:
        """Returns how many seconds must pass before more work."""
        return max(0.0, -self._credit / share - (now - self._at))
