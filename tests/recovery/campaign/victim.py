"""One acting sweep, in a process that kills itself with SIGKILL just before or after a chosen step."""

import os
import re
import signal
from contextlib import contextmanager

import httpx

from sweeper.store.state import State
from sweeper.sweep.run import sweep
from tests.recovery.campaign import oracle

# Each commit is known by the last statement in it.
_COMMITS = {
    "intent": r"INSERT INTO actions .* VALUES .*'intended'",
    "confirmation": r"INSERT INTO actions .* VALUES .*'(confirmed|completed)'",
    "outcome": r"INSERT INTO actions",
    "hold": r"REPLACE INTO holds .*\"withdrawn\":false",
    "hold withdrawn": r"REPLACE INTO holds",
    "hold dropped": r"DELETE FROM holds",
    "notice": r"INSERT INTO decisions .* VALUES \('notice",
    "incidents": r"(REPLACE|INSERT) INTO incidents",
    "sweep record": r"(INSERT INTO|DELETE FROM) sweeps",
}


def run(config, environment, now, kill, truth):
    """`kill` is None, or (before or after, the step, which time round). With a `truth` file, the model is left out."""
    passed = []

    def reach(when, step):
        passed.append((when, step))
        if kill and (when, step, passed.count((when, step))) == kill:
            os.kill(os.getpid(), signal.SIGKILL)

    _watch_commits(reach)
    _watch_calls(reach, {alert.url for alert in config.alert})
    if truth:
        oracle.stand_in(truth)
    result = sweep(config, act=True, clock=lambda: now, environment=environment)
    assert result.complete, (result.errors, result.sources)


def _watch_commits(reach):
    transaction = State.transaction

    @contextmanager
    def watched(state):
        statements = []
        with transaction(state) as ledger:
            ledger.set_trace_callback(statements.append)
            yield ledger
            ledger.set_trace_callback(None)
            last = statements[-1] if statements else ""
            step = next((name for name, pattern in _COMMITS.items() if re.match(pattern, last, re.DOTALL)), None)
            reach("before", step)
        reach("after", step)

    State.transaction = watched


def _watch_calls(reach, channels):
    send = httpx.Client.send

    def watched(client, request, **options):
        step = None if str(request.url) in channels else {"POST": "send", "DELETE": "delete"}.get(request.method)
        reach("before", step)
        try:
            return send(client, request, **options)
        finally:
            reach("after", step)

    httpx.Client.send = watched
