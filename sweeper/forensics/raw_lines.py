"""Reads lines as they stand in the sources, whether or not a pattern knows them.

Secrets are masked as they are read.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sweeper.core.errors import SourceError
from sweeper.core.frames import pl
from sweeper.core.masking import MASK, Masker
from sweeper.forensics.hosts import Host
from sweeper.forensics.model import Model
from sweeper.model.engine import quoted
from sweeper.sources.parsing.spec import LogSpec, RecordsSpec
from sweeper.sources.readers.chunks import Kind, count_lines, read_chunks
from sweeper.sources.readers.listing import list_files
from sweeper.sources.readers.opening import open_file
from sweeper.sources.readers.prefixes import COLOUR, PREFIX

LINE_TABLES = ("log_lines", "transcript_lines")
_LONGEST_LINE = 16 << 20
_SEGMENT = 32 << 20  # bytes in memory
_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,32}PRIVATE KEY(?: BLOCK)?-----")
_KEY_BODY = re.compile(rf"({PREFIX})[A-Za-z0-9+/=]+\s*")


@dataclass(frozen=True)
class LineFile:
    host: Host
    source: str
    stream: str
    path: Path


def line_files(model: Model, table: str) -> tuple[list[LineFile], list[str]]:
    """Lists a table's files, oldest first, and what could not be listed.

    A source with no store or log of its own holds transcripts.
    """
    files, problems = [], []
    for host in model.hosts:
        if not host.local:
            problems.append(f"{host.state}: was swept elsewhere, so the raw lines of {host.name} are not here")
            continue
        for source in host.sources:
            spec = source.parser and source.parser.spec
            if not spec or bool(spec.tables or spec.logs) != (table == "log_lines"):
                continue
            if not source.path.is_dir():
                problems.append(f"{source.path}: is gone, so its raw lines cannot be searched")
            for name, stream in spec.streams.items():
                if isinstance(stream, LogSpec | RecordsSpec):
                    listed, closed = list_files(source.path, stream.files, getattr(stream, "archives", ()))
                    files += [LineFile(host, source.name, name, file.path) for file in listed]
                    problems += [problem.text for problem in closed]
    return files, problems


def create_line_table(model: Model, table: str, folder: Path, containing: str | None = None) -> list[str]:
    """Creates a view over Parquet in `folder`, so that a large log need not fit in memory.

    Returns what could not be read.
    """
    files, problems = line_files(model, table)
    columns = dict.fromkeys(("source", "stream", "path", "line", "text", "host"), pl.String) | {"line": pl.Int64}
    frames, size, parts = [pl.DataFrame(schema=columns)], 0.0, list[str]()

    def flush() -> None:
        parts.append(quoted(str(path := folder / f"{table}-{len(parts)}.parquet")))
        pl.concat(frames).write_parquet(path, compression="lz4")
        del frames[1:]

    for file in files:
        names = {"source": file.source, "stream": file.stream, "host": file.host.name}
        names["path"] = str(file.path).encode(errors="replace").decode()
        try:
            for lines in read_lines(file.path, file.host.masker, containing):
                frames.append(lines.with_columns(**{k: pl.lit(v) for k, v in names.items()}).select(frames[0].columns))
                if (size := size + frames[-1].estimated_size()) > _SEGMENT:
                    flush()
                    size = 0
        except SourceError as error:
            problems.append(str(error))
    flush()
    model.engine.db.execute(f"CREATE OR REPLACE VIEW {table} AS FROM read_parquet([{', '.join(parts)}])")
    return problems


def read_lines(path: Path, masker: Masker, containing: str | None = None) -> Iterator[pl.DataFrame]:
    """Yields frames of `line` and `text`. `containing` ignores case, and finds nothing that is masked."""
    wanted = pl.col("text").str.contains(f"(?i){pl.escape_regex(containing or '')}")
    quick = containing.lower().encode() if containing and containing.isascii() else b""
    in_key = False
    for first, data in _runs(path):
        keyed = in_key or b"PRIVATE KEY" in data
        if keyed or b"\x1b" in data or quick in data.lower():
            texts = data.decode(errors="replace").removesuffix("\n").split("\n")
            in_key = keyed and _mask_keys(texts, in_key)
            lines = _frame(texts, first)
            yield masker.frame(lines.filter(wanted)).filter(wanted) if containing else masker.frame(lines)


def lines_around(path: Path, masker: Masker, numbers: set[int], context: int) -> dict[int, str]:
    """Reads the lines within `context` of any of `numbers`. It reads no further than it must."""
    wanted = {near for number in numbers for near in range(max(1, number - context), number + context + 1)}
    found: dict[int, str] = {}
    left, in_key = deque(sorted(wanted)), False
    for first, data in _runs(path):
        end, keyed = first + count_lines(data.removesuffix(b"\n")), in_key or b"PRIVATE KEY" in data
        if keyed or left[0] <= end:
            texts = data.decode(errors="replace").removesuffix("\n").split("\n")
            in_key = keyed and _mask_keys(texts, in_key)
            found |= masker.frame(_frame(texts, first).filter(pl.col("line").is_in(wanted))).iter_rows()
        while left and left[0] <= end:
            left.popleft()
        if not left:
            break
    return found


def _runs(path: Path) -> Iterator[tuple[int, bytes]]:
    """Yields runs of whole lines, each with the number of its first."""
    number = 1
    with open_file(path) as file:
        for chunk in read_chunks(file, _LONGEST_LINE):
            data = b"[a line too long to show]\n" if chunk.kind is Kind.OVERSIZED else chunk.data
            if data:
                yield number, data
            number += count_lines(data)


def _frame(texts: list[str], first: int) -> pl.DataFrame:
    text = pl.col("text").str.replace_all(rf"{COLOUR}|\r$|^\u{{feff}}", "")
    return pl.DataFrame({"text": texts}).select(line=pl.int_range(first, first + len(texts)), text=text)


def _mask_keys(texts: list[str], inside: bool) -> bool:
    """Masks private keys.

    A private key spans lines, and none of them alone looks like a secret. Returns whether it ends inside one.
    """
    for index, text in enumerate(texts):
        if edges := _KEY_EDGE.findall(text):
            inside = edges[-1] == "BEGIN"
        elif inside and (body := _KEY_BODY.fullmatch(text)):
            texts[index] = body[1] + MASK
    return inside
