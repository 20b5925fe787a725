"""`sweeper demo`: simulated fleets on loopback, broken in five ways and swept by the ordinary code."""

from sweeper.demo.tour import run_demo

__all__ = ["run_demo"]
