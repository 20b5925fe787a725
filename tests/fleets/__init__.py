"""Whole sweeps of simulated bb and agmsg fleets. What they expect comes from the fleets' behaviour, not the parsers."""
