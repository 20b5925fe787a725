"""Imported only by the process that sweeps are forked from. It does once the loading that each would repeat."""

from functools import cache

import httpx

from sweeper.recovery import letter
from sweeper.sweep import pipeline as judge
from tests.recovery.campaign import runs  # noqa: F401

judge.load_parsers, judge.load_rules = cache(judge.load_parsers), cache(judge.load_rules)
judge.load_parsers(None)
judge.load_rules(None)
letter._template()
httpx.Client(trust_env=False, verify=False).close()  # it imports its transport
