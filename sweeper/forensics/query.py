"""Runs a person's SQL over the model. It reaches no file, so it can change neither the state nor a source."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb

from sweeper.core.documents import suggest
from sweeper.core.errors import UsageError, first_line
from sweeper.forensics.model import Model
from sweeper.forensics.output import check_outside, replacing
from sweeper.forensics.raw_lines import LINE_TABLES, create_line_table
from sweeper.model.engine import quoted

_BATCH = 10_000
_KINDS = duckdb.StatementType
_OUTSIDE = {_KINDS.COPY, _KINDS.COPY_DATABASE, _KINDS.ATTACH, _KINDS.EXPORT, _KINDS.LOAD, _KINDS.EXTENSION}
_ANSWERING = {_KINDS.SELECT, _KINDS.EXPLAIN, _KINDS.PRAGMA, _KINDS.CALL, _KINDS.MULTI}  # a PIVOT is several
_NO_FILES = "a query can neither read nor write files; to save its rows, add --out FILE"


@dataclass(frozen=True)
class Query:
    sql: str
    parameters: Mapping[str, object] = field(default_factory=dict)
    defaults: Mapping[str, object] = field(default_factory=dict)  # parameters that it need not use
    grep: str | None = None  # keeps the tables of raw lines to those that hold it
    origin: str = "the query"  # for an error: its file or its name
    raw_lines: bool = True  # whether it may have the tables that read the sources' own files


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    types: list[str]
    values: Iterator[tuple[Any, ...]]  # fetched as they are read


@dataclass(frozen=True)
class Answer:
    """A query's last statement, ready to run."""

    model: Model
    query: Query
    sql: str
    values: Mapping[str, object]
    problems: Sequence[str]  # the files whose raw lines could not be read

    def rows(self) -> Rows:
        def fetch() -> Iterator[tuple[Any, ...]]:
            with _explained(self.query):
                while batch := result.fetchmany(_BATCH):
                    yield from batch

        with _explained(self.query):
            result = self.model.engine.db.execute(self.sql, self.values)
        described = result.description or ()
        return Rows([column[0] for column in described], [str(column[1]) for column in described], fetch())

    def as_parquet(self) -> Path:
        """Writes the rows to a file that goes when the model is closed."""
        path = _exchange(self.model) / "result.parquet"
        with _explained(self.query):
            self.model.engine.db.sql(self.sql, params=self.values or None).write_parquet(str(path), compression="zstd")
        return path


def run_query(model: Model, query: Query) -> Answer:
    """Runs a person's statements.

    It seals the model for good. Earlier statements may make views and macros for the last.
    """
    db, exchange = model.engine.db, _exchange(model)
    with _explained(query):
        statements = db.extract_statements(query.sql)
    if not statements:
        raise UsageError(f"{query.origin} is empty; try `FROM messages`, or see `sweeper query --list`")
    if any(statement.type in _OUTSIDE for statement in statements):
        raise UsageError(_NO_FILES)
    if statements[-1].type not in _ANSWERING:
        raise UsageError(f"{query.origin} returns no rows, and no change outlasts it; end it with a SELECT")
    values = _values(query, {name.lower() for statement in statements for name in statement.named_parameters})
    exchange.mkdir(exist_ok=True)
    wanted = [table for table in LINE_TABLES if re.search(rf"\b{table}\b", query.sql, re.IGNORECASE)]
    if wanted and not query.raw_lines:
        raise UsageError(f"{wanted[0]} reads the fleet's own files, and only `sweeper query` has it; try `messages`")
    if query.grep and not wanted:
        raise UsageError(f"--grep narrows {' and '.join(LINE_TABLES)}, and {query.origin} uses neither; drop it")
    problems = [problem for table in wanted for problem in create_line_table(model, table, exchange, query.grep)]
    _seal(model)
    *earlier, last = [(s.query, {name: values[name.lower()] for name in s.named_parameters}) for s in statements]
    with _explained(query):
        for sql, given in earlier:
            db.execute(sql, given)
    return Answer(model, query, *last, problems)


@contextmanager
def writing(path: Path, model: Model) -> Iterator[Path]:
    """Yields a draft that takes the place of `path` once it is whole. No result may land in a state or a source."""
    check_outside(path, model, "choose another --out")
    try:
        if path.exists() and not path.is_file():
            raise UsageError(f"{path}: is not an ordinary file; name one for --out, or leave --out off and use a pipe")
        with replacing(path) as draft:
            yield draft
    except OSError as error:
        raise UsageError(f"{path}: cannot be written ({first_line(error)}); choose another --out") from None


def _exchange(model: Model) -> Path:
    """Makes a folder that DuckDB may still use, beside the one that it spills into.

    Both are private, and thrown away.
    """
    return model.scratch / "query"


def _seal(model: Model) -> None:
    if not model.rows("SELECT current_setting('lock_configuration') AS sealed")[0]["sealed"]:
        model.engine.lift_limit()
        # The archive's views name their files by a pattern, which must be allowed as it is written.
        folders = (_exchange(model), model.archive_copy, glob.escape(str(model.archive_copy)))
        model.engine.db.execute(f"""
            SET allowed_directories = [{", ".join(quoted(f"{folder}/") for folder in folders)}];
            SET enable_external_access = false;
            SET lock_configuration = true;
        """)


def _values(query: Query, used: set[str]) -> dict[str, object]:
    values = {name.lower(): value for name, value in {**query.defaults, **query.parameters}.items()}
    if missing := sorted(used - set(values)):
        raise UsageError(f"{query.origin} needs ${missing[0]}; add --param {missing[0]}=VALUE")
    if unused := sorted({name.lower() for name in query.parameters} - used):
        fix = suggest(unused[0], used) if used else f"write ${unused[0]} in it, inside single quotes in a shell"
        raise UsageError(f"{query.origin} has no parameter ${unused[0]}; {fix}")
    return values


@contextmanager
def _explained(query: Query) -> Iterator[None]:
    try:
        yield
    except duckdb.PermissionException:
        raise UsageError(_NO_FILES) from None
    except duckdb.Error as error:
        said, _, place = str(error).partition("\nLINE ")
        number, _, shown = place.partition("\n")[0].partition(": ")
        # DuckDB counts lines from the start of the statement.
        lines = [n for n, text in enumerate(query.sql.split("\n"), start=1) if shown.strip(". ") in text]
        later = [n for n in lines if number.isdigit() and n >= int(number)]
        line = f", line {later[0]}" if later and "\n" in query.sql.strip() else ""
        gist = " ".join(said.split())[:400].rstrip(".")
        raise UsageError(f"{query.origin}{line}: {gist}; `sweeper schema` lists the tables and columns") from None
