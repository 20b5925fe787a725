"""Runs independent scripts at once. On a small fleet nearly all of their time is planning, which uses one core."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Protocol

import duckdb

from sweeper.errors import SweeperError
from sweeper.model.engine import Engine

_FAULTS = (SweeperError, duckdb.Error, ValueError)


class Job(Protocol):
    """Each has a connection and a schema of its own. Only `run` is on another thread, and it writes nowhere else."""

    def prepare(self, engine: Engine, schema: str) -> None: ...

    def run(self, engine: Engine, schema: str) -> None: ...

    def collect(self, engine: Engine, schema: str) -> None: ...


def side_by_side(engine: Engine, jobs: Sequence[Job]) -> list[Exception | None]:
    """Gives each job's fault, if it had one. They are collected in order, so the result never depends on a race."""
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(engine.lanes))
        lanes: list[_Lane] = []
        for number, job in enumerate(jobs):
            if engine.lanes == 1 and lanes:
                lanes[-1].finish()  # frees its tables before the next fills its own
            lanes.append(_Lane(engine, job, f"steps_{number}", pool))
            stack.callback(lanes[-1].close)
        return [lane.finish() for lane in lanes]


class _Lane:
    def __init__(self, engine: Engine, job: Job, schema: str, pool: ThreadPoolExecutor) -> None:
        self._job, self._schema, self._stack = job, schema, ExitStack()
        self._engine = self._stack.enter_context(engine.branch())
        self._stack.enter_context(self._engine.workspace(schema))
        self._running: Future[None] | None = None
        self._fault: Exception | None = None
        try:
            job.prepare(self._engine, schema)
            self._running = pool.submit(job.run, self._engine, schema)
        except _FAULTS as fault:
            self._fault = fault

    def finish(self) -> Exception | None:
        try:
            if self._running:
                self._running.result()
                self._job.collect(self._engine, self._schema)
        except _FAULTS as fault:
            self._fault = fault
        self.close()
        return self._fault

    def close(self) -> None:
        if self._running and not self._running.cancel():
            wait([self._running])
        self._running = None
        self._stack.close()
