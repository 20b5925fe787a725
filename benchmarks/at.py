"""Runs sweeper's command line with its clock stopped at a time: `python -m benchmarks.at TIME sweep ...`.

Unlike `--now`, which is for copies, this takes the paths that a live sweep takes. It leaves the time that each part
of a sweep took in ~/parts.json.
"""

import atexit
import json
import sys
import time
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

from sweeper.core import times

PARTS_FILE = "parts.json"
PARTS = {"Reading": "ingest", "Parsers' SQL": "load_facts", "Linking": "link", "Rules": "run_rules"}
_seconds = dict.fromkeys(PARTS, 0.0)


def _timed(part: str, work: Callable) -> Callable:
    def run(*arguments: object, **named: object) -> object:
        began = time.perf_counter()
        try:
            return work(*arguments, **named)
        finally:
            _seconds[part] += time.perf_counter() - began

    return run


class _TimedPipeline(SourceFileLoader):
    """Times the pipeline's parts once the command imports it. A sweep with nothing new never does."""

    @classmethod
    def find_spec(cls, name: str, path: list[str] | None, _target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "sweeper.sweep.pipeline" else None
        if spec and spec.origin:
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        for part, name in PARTS.items():
            setattr(module, name, _timed(part, getattr(module, name)))


if __name__ == "__main__":
    moment = times.parse_time(sys.argv.pop(1))
    times.system_clock = lambda: moment
    sys.meta_path.insert(0, _TimedPipeline)
    atexit.register(lambda: (Path.home() / PARTS_FILE).write_text(json.dumps(_seconds)))
    from sweeper.cli import main

    main()
