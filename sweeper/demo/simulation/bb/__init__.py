"""A bb data directory of any era, and its HTTP API.

with Bb(folder, Era.AUG) as bb:
    thread = bb.thread("release notes")
    row = thread.queue.add("Draft the notes for 2.8.")
    row.claim()
    bb.restart_server()  # the claim is now an orphan
    bb.wait(minutes=6)
    bb.drain()  # nothing moves by itself: this is bb's own 10 s sweep
"""

from sweeper.demo.simulation.bb.install import Bb
from sweeper.demo.simulation.bb.queue import Row
from sweeper.demo.simulation.bb.server import Call, Fault, Server
from sweeper.demo.simulation.bb.terms import Era, Execution, Fate, Request
from sweeper.demo.simulation.bb.thread import Thread

__all__ = ["Bb", "Call", "Era", "Execution", "Fate", "Fault", "Request", "Row", "Server", "Thread"]
