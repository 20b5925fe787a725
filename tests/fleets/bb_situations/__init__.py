"""What can become of a message in bb. Each script gets a thread of its own, and yields the minute that it waits for."""

from sweeper.demo.simulation.bb import Era

HOST_RESTART, SERVER_RESTART, SWEEP = 10, 20, 60
CALM, JUST_NOW = 25, SWEEP - 0.5
FROM_AUG, NEW = (Era.AUG, Era.NEW), (Era.NEW,)
