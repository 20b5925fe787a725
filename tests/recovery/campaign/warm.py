"""Imported only by the process that sweeps are forked from. It does once the loading that each would repeat."""

from functools import cache

import httpx
from httpx._transports import default

from sweeper import judge
from sweeper.recovery import letter
from tests.recovery.campaign import runs  # noqa: F401

judge.load_parsers, judge.load_rules = cache(judge.load_parsers), cache(judge.load_rules)
judge.load_parsers(None)
judge.load_rules(None)
letter._template()
default.create_ssl_context = cache(default.create_ssl_context)
httpx.Client(trust_env=False).close()
