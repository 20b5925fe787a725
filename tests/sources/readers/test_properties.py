"""However the input is split across sweeps, and wherever they are killed, the evidence is that of one cold read."""

import gzip
import os
import random
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
import zstandard

from tests.sources.readers.crashing import read_until, small_batches
from tests.sources.readers.harness import EFFORT, LOG, RECORDS, TOKEN, Watch, append, jobs, records

SEEDS = pytest.mark.parametrize("seed", range(8 * EFFORT))
_ticks = count(1_800_000_000)


def touch(path):
    """Two writes within one tick of the file system's clock would look like none."""
    os.utime(path, (next(_ticks),) * 2)


def sweep_or_die(watch, chance):
    read_until(watch, chance.randrange(40)) if chance.random() < 0.4 else watch.read()


def evidence(watch, *columns):
    return [tuple(row.get(name) for name in ("file", "line", *columns)) for row in watch.rows()]


class LogWriter:
    """Each generation begins with the same lines. One writer keeps to one way of naming its archives."""

    def __init__(self, root, chance):
        self.live, self.chance, self.numbers, self.archives = root / "api.log", chance, count(1), 0
        self.dated, self.banner = chance.random() < 0.5, "job 0 done\n" * chance.choice([0, 1, 9])
        self.unwritten = ""
        self.begin()

    def begin(self):
        self.live.write_text(self.banner + jobs(next(self.numbers)))
        touch(self.live)

    def write(self):
        self.unwritten += jobs(*(next(self.numbers) for _ in range(self.chance.choice([1, 2, 15]))))
        self.unwritten += self.chance.choice(["", "", f"INFO: bot{TOKEN}\n", "\0\0\0", "\n"])
        self.flush(self.chance.choice([len(self.unwritten), self.chance.randrange(len(self.unwritten))]))

    def flush(self, size):
        append(self.live, self.unwritten[:size])
        self.unwritten = self.unwritten[size:]
        touch(self.live)

    def rotate(self):
        self.flush(len(self.unwritten))
        self.archives += 1
        if self.dated:
            archive = self.live.with_name(f"api.log.2030-01-{self.archives:02}.gz")
            archive.write_bytes(gzip.compress(self.live.read_bytes().replace(TOKEN.encode(), b"<redacted>")))
        else:
            for number in range(self.archives - 1, 1, -1):
                self.live.with_name(f"api.log.{number}.zst").rename(self.live.with_name(f"api.log.{number + 1}.zst"))
            if (plain := self.live.with_name("api.log.1")).exists():
                self.live.with_name("api.log.2.zst").write_bytes(zstandard.compress(plain.read_bytes()))
            self.live.rename(plain)
        self.begin()


@SEEDS
def test_a_log_that_grows_and_rotates(tmp_path, seed):
    chance, watch = random.Random(seed), Watch(tmp_path, LOG)
    writer = LogWriter(watch.root, chance)
    with small_batches():
        for _ in range(8):
            for _ in range(chance.randrange(1, 4)):
                chance.choice([writer.write, writer.write, writer.rotate])()
            sweep_or_die(watch, chance)
        writer.flush(len(writer.unwritten))
        assert not watch.read().problems
    assert evidence(watch, "text") == evidence(watch.cold(), "text")
    assert [job for job in watch.jobs() if job] == list(range(1, next(writer.numbers)))


class Sessions:
    def __init__(self, root, chance):
        self.root, self.chance, self.numbers = root, chance, count(1)
        self.texts = {}
        self.fork()

    def pick(self):
        return self.chance.choice(sorted(self.texts))

    def save(self, name, text, *, packed=False):
        self.texts[name] = text
        plain, archive = self.root / f"{name}.jsonl", self.root / f"{name}.jsonl.zst"
        kept, other = (archive, plain) if packed else (plain, archive)
        kept.write_bytes(zstandard.compress(text.encode()) if packed else text.encode())
        other.unlink(missing_ok=True)
        touch(kept)

    def grow(self):
        name = self.pick()
        more = records(*(next(self.numbers) for _ in range(self.chance.choice([1, 14]))))
        # A stump that the next record is written over, a record with no newline yet, or a whole one.
        self.save(name, self.texts[name] + more[: self.chance.choice([-9, -1, None, None])])

    def fork(self):
        start = self.texts[self.pick()] if self.texts else records(0)
        self.save(f"s{len(self.texts)}", start + records(next(self.numbers)))

    def rewrite(self):
        self.save(self.pick(), records(0, *(next(self.numbers) for _ in range(self.chance.choice([1, 30])))))

    def pack(self):
        name = self.pick()
        self.save(name, self.texts[name], packed=True)


@SEEDS
def test_transcripts_that_grow_fork_and_are_rewritten(tmp_path, seed):
    chance, watch = random.Random(seed), Watch(tmp_path, RECORDS)
    sessions = Sessions(watch.root, chance)
    with small_batches():
        for _ in range(8):
            for _ in range(chance.randrange(1, 4)):
                chance.choice([sessions.grow, sessions.grow, sessions.fork, sessions.rewrite, sessions.pack])()
            sweep_or_die(watch, chance)
        report, cold = watch.read(), watch.cold()
    assert sorted(evidence(watch, "bad", "n"), key=str) == sorted(evidence(cold, "bad", "n"), key=str)
    assert report.bad_lines == cold.read().bad_lines


def five_generations(folder):
    watch = Watch(folder, LOG)
    for day in range(4):
        (watch.root / f"api.log.2030-01-0{day}.gz").write_bytes(
            gzip.compress(jobs(*range(day * 3, day * 3 + 3)).encode())
        )
    (watch.root / "api.log").write_text(jobs(12, 13, 14))
    return watch


def test_a_death_at_each_step_of_a_read_and_its_merge(tmp_path):
    with small_batches():
        for step in count(0, 1 if EFFORT > 1 else 5):
            watch = five_generations(tmp_path / str(step))
            killed = read_until(watch, step)
            assert not watch.read().problems
            assert watch.jobs() == list(range(15))
            if not killed:
                break
    assert step > 30
    assert len(watch.stored()[1]) == 1


@pytest.mark.parametrize("seed", range(EFFORT))
def test_real_kills_one_after_another(tmp_path, seed):
    chance, watch = random.Random(seed), five_generations(tmp_path)
    for _ in range(2):
        command = [sys.executable, "-m", "tests.sources.readers.crashing", tmp_path, str(chance.randrange(6, 20))]
        assert subprocess.run(command, cwd=Path(__file__).parents[3], check=False).returncode == -signal.SIGKILL
    assert not watch.read().problems
    assert watch.jobs() == list(range(15))
