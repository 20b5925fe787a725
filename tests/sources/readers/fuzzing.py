"""Fuzzes the line readers with atheris: `python -m tests.sources.readers.fuzzing -max_total_time=120`.

Whatever the bytes, reading never raises anything but a SourceError, counts each line once, and gives the same rows
however the bytes are cut into blocks.
"""

import gzip
import sys
import tempfile
from functools import cache, partial
from itertools import count
from pathlib import Path

import zstandard

from sweeper.core.errors import SourceError
from sweeper.core.masking import Masker
from sweeper.sources.parsing.catalog import load_parsers
from sweeper.sources.readers.chunks import Kind, read_chunks
from sweeper.sources.readers.cursors import FileCursor
from sweeper.sources.readers.gathering import Gathering, LineFormat, Origin
from sweeper.sources.readers.identity import Habits, trace
from sweeper.sources.readers.json_lines import JsonLines
from sweeper.sources.readers.listing import Listed
from sweeper.sources.readers.opening import open_file
from sweeper.sources.readers.text_log import TextLog

_SAMPLES = Path(__file__).parents[3] / "samples" / "replay-loop"
_ORIGIN = Origin(1, None, Listed(Path(), (0, 0, 0), archived=False), 0, None)
_LITTER = (b"\0\0\0", b"\x1b[31m", b"\xef\xbb\xbf", b"\\ud83d", b"2026-07-10T13:00:01.25Z ", b"\r")


@cache
def _readers() -> list[tuple[Gathering, LineFormat]]:
    parsers = load_parsers()
    formats = [JsonLines(parsers[kind].spec.records["rows"]) for kind in ("claude-code", "codex")]
    formats.append(TextLog(parsers["pinkybot"].spec.logs["api"]))
    return [(Gathering(line_format), line_format) for line_format in formats]


def seeds() -> list[bytes]:
    """The first byte chooses the format, and the second the size of a block."""
    found = []
    for number, pattern in enumerate(("claude/**/*.jsonl", "codex/**/*.jsonl", "**/api.log")):
        lines = min(_SAMPLES.glob(pattern)).read_bytes().splitlines(keepends=True)
        for start, litter in enumerate(_LITTER):
            text = lines[start * 5] + litter + b"".join(lines[start * 5 + 1 : start * 5 + 4])
            found += [bytes([number, 40]) + pack(text) for pack in (bytes, gzip.compress, zstandard.compress)]
    return found


def _feed(path: Path, gathering: Gathering, habits: Habits, block_size: int) -> FileCursor:
    cursor = FileCursor(id=1, path=str(path), fingerprint="")
    with open_file(path) as file:
        for chunk in read_chunks(file, habits.longest_line, block_size):
            if chunk.kind is not Kind.UNFINISHED:
                gathering.add(chunk, cursor, _ORIGIN)
    gathering.mark_tail()
    return cursor


def _take(gathering: Gathering, line_format: LineFormat) -> list[dict]:
    filled = [part for part in gathering.take() if any(fed.rows for _, fed in part.chunks)]
    parsed = [line_format.parse(part.taken, Masker()) for part in filled]
    rows = [row for part in parsed for row in part.rows.filter(part.kept).to_dicts()]
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


def check(path: Path, data: bytes, *, thorough: bool) -> None:
    """Making rows takes a hundred times as long as the rest. Unless `thorough`, a later check makes this one's."""
    if len(data) < 2:
        return
    gathering, line_format = _readers()[data[0] % 3]
    habits = line_format.habits
    path.write_bytes(data[2:])
    take = partial(_take, gathering, line_format) if thorough else list
    take()
    try:
        whole, rows = _feed(path, gathering, habits, 1 << 20), take()
        cut, again = _feed(path, gathering, habits, 16 + 4 * data[1]), take()
    except SourceError:
        return
    assert rows == again
    assert (whole.trail, whole.offset, whole.bad_lines) == (cut.trail, cut.offset, cut.bad_lines)
    assert (whole.trail, whole.offset) == trace(path, habits)


def main() -> None:
    import atheris  # Linux only, and so not among the test dependencies

    for module in [module for name, module in sys.modules.items() if name.startswith("sweeper.sources.readers.")]:
        classes = [value for value in vars(module).values() if isinstance(value, type)]
        for function in [value for owner in (module, *classes) for value in vars(owner).values()]:
            if hasattr(function, "__code__") and function.__module__ == module.__name__:
                atheris.instrument_func(function)
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(seeds()):
            (corpus / str(number)).write_bytes(seed)
        turns = count()
        atheris.Setup(
            [*sys.argv, "-max_len=4096", "-timeout=60", str(corpus)],
            lambda data: check(corpus.parent / "input", data, thorough=next(turns) % 200 == 0),
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
