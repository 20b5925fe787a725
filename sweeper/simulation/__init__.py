"""Writes a PinkyBot fleet in its real formats, at times of the caller's choosing. It backs the demo and the tests.

    with Fleet(folder, Era.JUL, start) as fleet:
        lead, reviewer = fleet.agent("lead"), fleet.agent("reviewer", cli=Cli.CODEX)
        request = lead.send(reviewer, "Review the branch.")
        reviewer.ack(request)
        reviewer.crash()
        fleet.wait(minutes=3)
        reviewer.respawn()

It imports nothing from the rest of sweeper, so that it stays an independent check on the parsers and the routes.
"""

from sweeper.simulation.agent import Agent
from sweeper.simulation.fleet import Fleet
from sweeper.simulation.server import Behaviour, Request, Server
from sweeper.simulation.terms import Cli, Delivery, Era, Fire, Journal, Message, Outcome, Schedule, Transport

__all__ = [
    "Agent",
    "Behaviour",
    "Cli",
    "Delivery",
    "Era",
    "Fire",
    "Fleet",
    "Journal",
    "Message",
    "Outcome",
    "Request",
    "Schedule",
    "Server",
    "Transport",
]
