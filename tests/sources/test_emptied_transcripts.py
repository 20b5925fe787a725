"""A transcript that lost its content is a blind spot. One that its CLI tidied is not."""

import gzip
import json
import os
from datetime import timedelta

import pytest

from sweeper.config import Config, SourceConfig
from sweeper.core.masking import Masker
from sweeper.sources.finding import find_sources
from sweeper.sources.parsing.catalog import load_parsers
from sweeper.sources.readers.batches import Reading
from sweeper.store.ingest import ingest
from sweeper.store.state import open_state
from sweeper.sweep.run import sweep
from tests.parsers import claude_rows as claude
from tests.parsers import codex_rows as codex
from tests.parsers.model import NOW, Model, epoch


def turns(start, count):
    times = range(start, start + 2 * count, 2)
    return [row for t in times for row in (claude.prompt(t, f"Job {t}"), claude.says(t + 1))]


def as_bytes(rows):
    return [f"{json.dumps(row)}\n".encode() for row in rows]


def put(path, lines, at):
    path.write_bytes(b"".join(lines))
    os.utime(path, (epoch(at), epoch(at)))


OLD, NEW = as_bytes(turns(0, 20)), as_bytes(turns(500, 30))
LOSSES = {
    "emptied": [],
    "zeroed": [bytes(len(b"".join(OLD)))],
    "halved": OLD[:20],
    "cut_in_a_line": [*OLD[:35], OLD[35][:30]],
    "without_its_last_line": OLD[:-1],
    "zeroed_tail": [*OLD[:30], bytes(900)],
    "emptied_and_written_on": NEW[:2],
    "emptied_and_outgrown": NEW,
    "zeroed_and_written_on": [bytes(9000), *NEW[:2]],
}
TIDYINGS = {
    "grown": OLD + NEW,
    "migrated": [line.replace(b": ", b":") for line in OLD[::2]],
    "thinned": OLD[:10] + OLD[30:],
    "thinned_a_little": OLD[:33] + OLD[35:],
    "compacted": [NEW[0], *OLD[-4:]],
    "last_lines_replaced": [*OLD[:-2], NEW[0]],
}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "claude/projects/-work-wren").mkdir(parents=True)
    return tmp_path / "claude"


@pytest.fixture
def path(home):
    return home / "projects/-work-wren/session.jsonl"


@pytest.fixture
def blind(home):
    """Reads the home, and gives the problem of each file by its name."""

    def blind(later=timedelta()):
        (source,) = find_sources([SourceConfig(path=str(home))], load_parsers(), {})
        with open_state(home.with_name("state")) as state:
            reading = Reading(home, lambda: NOW + later, True, Masker(), lambda *_: None, state.scratch)
            problems = ingest(source, state, reading).problems
        return {problem.partition(".jsonl: ")[0].rpartition("/")[2]: problem for problem in problems}

    return blind


def test_only_the_files_that_lost_content_are_named_and_they_stay_so(path, blind):
    ways = LOSSES | TIDYINGS
    for name in (*ways, "expired", "packed"):
        put(path.with_stem(name), [line.replace(b"Job", name.encode()) for line in OLD], 40)
    assert blind() == {}
    for name, lines in ways.items():
        put(path.with_stem(name), [line.replace(b"Job", name.encode()) for line in lines], 600)
    path.with_name("packed.jsonl.gz").write_bytes(gzip.compress(path.with_stem("packed").read_bytes()))
    path.with_stem("packed").unlink()
    path.with_stem("expired").unlink()
    assert blind().keys() == LOSSES.keys()
    assert "was cut from 40 lines to 20" in blind()["halved"]
    assert blind(timedelta(days=2)).keys() == {name for name in LOSSES if "_and_" not in name}
    assert blind(timedelta(days=8)) == {}


@pytest.mark.parametrize(
    ("first", "then", "still"),
    [
        ([], OLD, False),
        (OLD[:20], OLD + NEW, False),
        ([], None, False),
        (OLD[:-1], OLD[:-1] + NEW, False),
        ([], NEW[:2], True),
        (OLD[:20], OLD[:20] + NEW, True),
    ],
    ids=["restored", "restored and grown", "moved away", "a line was taken back", "written on", "outgrown"],
)
def test_what_ends_it(path, blind, first, then, still):
    for at, lines in ((40, OLD), (100, first)):
        put(path, lines, at)
        found = blind()
    assert found
    if then is None:
        path.unlink()
    else:
        put(path, then, 600)
    assert bool(blind()) == still


def test_it_is_an_incident_and_never_all_clear(home, path):
    config = Config(state=str(home.with_name("state")), source=(SourceConfig(path=str(home)),))
    claude.write(home, "wren", "session", turns(0, 2))
    assert sweep(config, as_of=NOW).exit_status == 0
    path.write_bytes(b"")
    result = sweep(config, as_of=NOW)
    assert (result.exit_status, [incident.rule for incident in result.incidents]) == (3, ["blind_source"])


def test_at_first_sight_it_counts_where_the_cli_makes_no_empty_file(tmp_path):
    for name, version in (("new", "2.1.0"), ("old", "2.0.30")):
        claude.write(tmp_path / name, "wren", "whole", [row | {"version": version} for row in turns(0, 1)])
        put(tmp_path / name / "projects/-work-wren/empty.jsonl", [], 60)
    folder = tmp_path / "new/projects/-work-wren"
    put(folder / "zeroed.jsonl", [bytes(500)], 60)
    put(folder / "just_made.jsonl", [], 3 * 3600)
    put(folder / "long_ago.jsonl", [], -30 * 86400)
    codex.write(tmp_path / "codex", "finch", 0, [codex.header(0, "0")])
    put(rollout := next((tmp_path / "codex").rglob("rollout-*")), [], 60)
    problems = Model(tmp_path / "new", tmp_path / "old", tmp_path / "codex", live=True).problems
    named = {problem.partition(": ")[0] for problem in problems}
    assert named == {str(folder / "empty.jsonl"), str(folder / "zeroed.jsonl"), str(rollout)}
