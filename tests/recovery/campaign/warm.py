"""Imported only by the process that sweeps are forked from. It does once the loading that each would repeat."""

from functools import cache

import httpx

from sweeper.recovery import message as message
from sweeper.sweep import pipeline
from tests.recovery.campaign import runs  # noqa: F401

pipeline.load_parsers, pipeline.load_rules = cache(pipeline.load_parsers), cache(pipeline.load_rules)
pipeline.load_parsers(None)
pipeline.load_rules(None)
message._template()
httpx.Client(trust_env=False, verify=False).close()  # it imports its transport
