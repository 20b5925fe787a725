"""Runs the steps of scripts two at a time. Most statements are small, and DuckDB gives each of those only one core."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from itertools import count

import duckdb

from sweeper.core.errors import SweeperError
from sweeper.model.engine import CORES, Engine, Row
from sweeper.model.scripts import Script, Step

_SCHEMAS = count()
_SIGNAL_CHECK = 0.2  # seconds; once polars is loaded, Ctrl-C no longer ends a wait that has no limit
_FAULTS = (SweeperError, duckdb.Error, ValueError)


def run_scripts(engine: Engine, scripts: Sequence[Script]) -> None:
    """Runs the scripts. A script that fails is given its `fault`, and the others go on."""
    with ExitStack() as stack:
        runs = [stack.enter_context(_Run(engine, script, f"steps_{next(_SCHEMAS)}")) for script in scripts]
        pool = stack.enter_context(ThreadPoolExecutor(CORES))
        running: dict[Future[object], tuple[_Run, Step, Engine, bool]] = {}
        stack.callback(_interrupt, running.values())
        alone = False  # once two steps have not fitted in memory together; only then may the limit rise
        while runs := [run for run in runs if run.goes_on()]:
            while len(running) < (1 if alone else CORES) and (ready := _next(runs, singly=engine.large)):
                run, step = ready
                lane = run.begin(step)
                work = partial(step.run, lane)
                running[pool.submit(partial(lane.retrying, work) if alone else work)] = run, step, lane, alone
            for future in wait(running, _SIGNAL_CHECK, return_when=FIRST_COMPLETED).done:
                run, step, lane, was_alone = running.pop(future)
                run.release(lane)
                if isinstance(future.exception(), duckdb.OutOfMemoryException) and not was_alone:
                    alone = True
                    run.waiting.insert(0, step)
                else:
                    run.end(step, future.exception())


def run_script(engine: Engine, script: Script) -> None:
    run_scripts(engine, [script])
    if script.fault:
        raise script.fault


def query_after(engine: Engine, script: Script, sql: str) -> list[Row]:
    """Runs a query over the script's tables, before they go."""
    rows: list[Row] = []
    script.end_with(lambda lane: rows.extend(lane.rows(sql)))
    run_script(engine, script)
    return rows


def _interrupt(left: Iterable[tuple[object, Step, Engine, bool]]) -> None:
    """Stops the steps that still run. That happens only after a failure, or Ctrl-C."""
    for _, _, lane, _ in left:
        lane.db.interrupt()


def _next(runs: Sequence["_Run"], *, singly: bool) -> tuple["_Run", Step] | None:
    """Picks the next step to run. With much evidence, a script frees its tables before the next fills its own."""
    for run in runs[:1] if singly else runs:
        for step in run.ready():
            if run is runs[0] or step is not run.script.last:
                return run, step
    return None


class _Run(ExitStack):
    """One script's progress. Closing it drops its connections and its schema."""

    def __init__(self, engine: Engine, script: Script, schema: str) -> None:
        super().__init__()
        self.script, self.waiting = script, [] if script.fault else list(script.steps)
        self._engine, self._schema = engine, schema
        self._done: set[Step] = set()
        self._idle: list[Engine] = []  # the connection that was used last is used next
        self._busy = 0
        self._failed_at = len(script.steps)

    def ready(self) -> Iterator[Step]:
        return (step for step in self.waiting if step.after <= self._done)

    def goes_on(self) -> bool:
        if self._busy or any(self.ready()):
            return True
        self.close()
        return False

    def begin(self, step: Step) -> Engine:
        if not self._idle and not self._busy:
            self._engine.db.execute(f"CREATE SCHEMA {self._schema}")
            self.callback(self._engine.db.execute, f"DROP SCHEMA {self._schema} CASCADE")
        self.waiting.remove(step)
        self._busy += 1
        return self._idle.pop() if self._idle else self.enter_context(self._engine.branch(self._schema))

    def release(self, lane: Engine) -> None:
        self._busy -= 1
        self._idle.append(lane)

    def end(self, step: Step, error: BaseException | None) -> None:
        if error is None:
            self._done.add(step)
        elif not isinstance(error, _FAULTS):
            raise error
        elif (number := self.script.steps.index(step)) < self._failed_at:
            # Earlier steps still run, so that the fault told is always the first in the file.
            self.waiting = [other for other in self.waiting if other in self.script.steps[:number]]
            self._failed_at, self.script.fault = number, step.explain(error)
