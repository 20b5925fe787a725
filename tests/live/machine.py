"""A machine with one shared directory: its transcripts, status files and processes, and the model of them."""

from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial

from sweeper.config import Config, SourceConfig
from sweeper.core.masking import Masker
from sweeper.detect.rules import load_rules
from sweeper.detect.settings import thresholds
from sweeper.live.processes import Process
from sweeper.live.seat_book import open_seat_book
from sweeper.model.build import link, load_facts
from sweeper.model.engine import Engine
from sweeper.model.live.presence import record_presence
from sweeper.model.live.seats import record_seats
from sweeper.sources.finding import find_sources
from sweeper.sources.parsing.catalog import load_parsers
from sweeper.sources.readers.batches import Reading
from sweeper.store.ingest import ingest
from sweeper.store.state import open_state
from tests.live.tables import Table, write_status
from tests.parsers import claude_rows
from tests.parsers.model import START

REPO = "/work/repo"


def at(seconds):
    return START + timedelta(seconds=seconds)


class Machine:
    """Times are in seconds."""

    def __init__(self, root):
        self.root, self.table, self.claude, self.codex = root, Table(), root / "claude", root / "codex"

    def write(self, session, *rows):
        claude_rows.write(self.claude, "repo", session, rows)

    def start(self, pid, t, *command, parent=None, files=(), **variables):
        process = Process(pid, at(t), command, parent, command[0], start_ticks=pid, working_dir=REPO)
        self.table.processes.append(process)
        self.table.files[pid], self.table.variables[pid] = list(map(str, files)), variables
        return process

    def start_claude(self, pid, t, session, status="idle", since=None, **fields):
        process = self.start(pid, t, "claude", TMUX="/socket,9,0")
        write_status(self.claude, process, at=at(since or t), sessionId=session, status=status, **fields)

    def kill(self, *pids):
        left = (process for process in self.table.processes if process.pid not in pids)
        self.table.processes = [replace(p, parent=1) if p.parent in pids else p for p in left]

    def exit(self, pid):
        self.kill(pid)
        (self.claude / "sessions" / f"{pid}.json").unlink()

    @contextmanager
    def model(self, t):
        parsers, now = load_parsers(), at(t)
        folders = [folder for folder in (self.claude, self.codex, self.root / "pinkybot") if folder.exists()]
        sources = find_sources([SourceConfig(path=str(folder)) for folder in folders], parsers, {})
        with open_state(self.root / "state") as state, closing(Engine(now, live=True)) as engine:
            for source in sources:
                ingest(source, state, Reading(source.path, lambda: now, True, Masker(), lambda *_: None, state.scratch))
            load_facts(engine, state, sources, {}, self.table)
            book = open_seat_book(state, writes=True)
            look_at_clis = partial(record_presence, config=Config(), processes=self.table, ran_here=book.ran_here)
            seat_sessions = partial(record_seats, book=book, processes=self.table)
            link(engine, parsers.values(), "sweeper", thresholds(Config(), load_rules()), look_at_clis, seat_sessions)
            yield engine
