"""Reads one folder with one parser, as a sweep would, into a state that is then thrown away."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sweeper.core.masking import Masker
from sweeper.core.result import SourceReport
from sweeper.core.times import Clock
from sweeper.model.build import load_facts
from sweeper.model.engine import Engine, Row
from sweeper.model.lanes import query_after
from sweeper.model.raw import raw_views
from sweeper.model.scripts import Script
from sweeper.sources.finding import Source
from sweeper.sources.parsing.spec import StreamSpec
from sweeper.sources.readers.batches import Reading
from sweeper.store.evidence import Stream
from sweeper.store.ingest import ingest
from sweeper.store.state import State, open_state


@dataclass(frozen=True)
class Trial:
    engine: Engine  # holds the source's facts
    state: State
    report: SourceReport

    def raw(self, stream: str, spec: StreamSpec, sql: str) -> list[Row]:
        """Runs a query over the `raw_` view of one stream."""
        script, stored = Script(), Stream(self.state, self.report.name, stream)
        for view in raw_views(stored, spec, stored.cursors()):
            script.add_sql(view)
        return query_after(self.engine, script, sql)

    def parser_problems(self) -> list[str]:
        return [row["problem"] for row in self.engine.rows("SELECT problem FROM facts.problems ORDER BY problem")]


@contextmanager
def try_source(source: Source, masker: Masker, clock: Clock) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory(prefix="sweeper-") as folder, open_state(Path(folder)) as state:
        report = ingest(
            source,
            state,
            Reading(
                root=source.path,
                clock=clock,
                live=False,
                masker=masker,
                progress=lambda *_: None,
                scratch=state.scratch,
            ),
        )
        with closing(Engine(clock(), live=False, scratch=state.scratch)) as engine:
            load_facts(engine, state, [source], {})
            yield Trial(engine, state, report)
