"""`sweeper demo`: a simulated fleet on loopback, broken in three ways and swept by the ordinary code."""

from sweeper.demo.tour import run_demo

__all__ = ["run_demo"]
