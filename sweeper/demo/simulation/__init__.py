"""Writes fleets in their real formats, at times of the caller's choosing. It backs the demo and the tests.

The names here are PinkyBot's. bb and agmsg have theirs in the packages `bb` and `agmsg`.

It imports nothing from the rest of sweeper, so that it stays an independent check on the parsers and the routes.
"""

from sweeper.demo.simulation.database import Journal
from sweeper.demo.simulation.pinkybot.agent import Agent
from sweeper.demo.simulation.pinkybot.fleet import Fleet
from sweeper.demo.simulation.pinkybot.server import Behaviour, Request, Server, signature
from sweeper.demo.simulation.pinkybot.terms import Cli, Delivery, Era, Fire, Message, Outcome, Schedule, Transport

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
    "signature",
]
