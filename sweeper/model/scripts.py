"""Splits a parser's, a rule's or the model's own SQL as steps, each knowing which earlier ones it must wait for."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

import duckdb

from sweeper.core.documents import read_text
from sweeper.core.errors import SweeperError, first_line
from sweeper.model.engine import Engine, SqlError


def _block_comment(depth: int) -> str:
    """Builds the regex for block comments, which nest."""
    inner = f"|{_block_comment(depth - 1)}" if depth else ""
    return rf"/\*(?:[^*/]+|\*(?!/)|/(?!\*){inner})*+\*/"


_COMMENT = rf"--[^\n]*|{_block_comment(8)}"
_QUOTED = r"""\b[eE]'(?:[^'\\]|\\.|'')*+'|'[^']*'|"[^"]*"|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$"""
# DuckDB could split a file too, but only by parsing all of it on one core.
_STATEMENT = re.compile(rf"(?:[\s;]|{_COMMENT})*+(?P<sql>(?:[^-/'\"$;eE]+|{_COMMENT}|{_QUOTED}|[^;])*+)", re.DOTALL)
_QUOTED_OR_COMMENT = re.compile(f"({_QUOTED})|{_COMMENT}", re.DOTALL)
_ONLY_IF = re.compile(r"^-- only if: (?P<query>.+)", re.MULTILINE)
_TARGET = re.compile(
    r"\s*(?:create\s+(?:or\s+replace\s+)?(?:table|(?P<lazy>view|macro))|insert\s+into|delete\s+from|update"
    r"|drop\s+(?:table|view))"
    r'\s+(?:if\s+(?:not\s+)?exists\s+)?(?:\w+\.)?(?P<quote>"?)(?P<name>\w+)(?P=quote)(?![\w.])'
)


@dataclass(eq=False)
class Step:
    run: Callable[[Engine], object]
    after: set["Step"] = field(default_factory=set)
    path: Path | None = None
    line: int = 1  # on which its statement begins

    def explain(self, error: Exception) -> Exception:
        within = re.search(r"(?m)^LINE (\d+):", str(error)) if isinstance(error, duckdb.ParserException) else None
        line = self.line + (int(within[1]) - 1 if within else 0)
        return SqlError(f"{self.path}, line {line}: {first_line(error).rstrip('.')}") if self.path else error


@dataclass
class _Gate:
    """Spares a sweep the planning of a file that has nothing to work on."""

    query: str
    is_open: bool = False

    def test(self, engine: Engine) -> None:
        self.is_open = bool(engine.rows(f"{self.query} LIMIT 1"))

    def execute(self, sql: str, engine: Engine) -> None:
        if self.is_open:
            engine.db.execute(sql)


class Script:
    """A list of steps. Its steps have a schema of their own, so that their names collide with nobody's.

    A step waits for those that make or change a table whose name it holds, and for those that read one that it changes.
    """

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.last: Step | None = None
        self.fault: Exception | None = None
        self._in_order = False
        self._writers: dict[str, Step] = {}
        self._readers: dict[str, list[Step]] = {}
        self._behind: dict[str, frozenset[str]] = {}  # the names that a view or a macro reads whenever it is used

    def add_sql(self, sql: str, parameters: Mapping[str, object] | None = None) -> None:
        """Adds one statement."""
        self._add_statement(Step(partial(_execute, sql, parameters)), sql)

    def add_file(self, path: Path) -> None:
        """Adds a file's statements. A fault in it becomes the script's, and names its line."""
        try:
            text = read_text(path)
        except SweeperError as error:
            self.fault = self.fault or error
            return
        found = _ONLY_IF.search(text)
        gate = _Gate(found["query"]) if found else None
        if gate:
            self._add(test := Step(gate.test, path=path), _names_in(gate.query)[0], str(path))
        for line, sql in _statements(text):
            step = Step(partial(gate.execute, sql) if gate else partial(_execute, sql, None), path=path, line=line)
            self._add_statement(step, sql)
            if gate:
                step.after.add(test)

    def add_call(self, run: Callable[[Engine], object], *, reads: Iterable[str], writes: str) -> None:
        self._add(Step(run), frozenset(reads), writes)

    def end_with(self, run: Callable[[Engine], object]) -> None:
        """Adds a last step.

        It follows all its other steps, and the last step of each script before it. So no result rests on a race.
        """
        self.last = Step(run, set(self.steps))
        self.steps.append(self.last)

    def makes(self, name: str) -> bool:
        return name in self._writers

    def _add_statement(self, step: Step, sql: str) -> None:
        words, target, lazy = _names_in(sql)
        # Any other kind of statement may leave something in its connection, such as a temporary table.
        self._in_order = self._in_order or not target
        self._add(step, words, target, lazy=lazy)

    def _add(self, step: Step, words: frozenset[str], target: str, *, lazy: bool = False) -> None:
        reads = words
        while (more := reads.union(*(self._behind.get(name, ()) for name in reads))) != reads:
            reads = more
        step.after = {self._writers[name] for name in (*reads, target) if name in self._writers}
        step.after.update(self.steps if self._in_order else self._readers.pop(target, ()))
        for name in reads - {target}:
            self._readers.setdefault(name, []).append(step)
        self._writers[target] = step
        if lazy:
            self._behind[target] = words
        self.steps.append(step)


def _execute(sql: str, parameters: Mapping[str, object] | None, engine: Engine) -> None:
    engine.db.execute(sql, parameters)


@lru_cache(128)
def _statements(text: str) -> list[tuple[int, str]]:
    """Splits SQL into statements, each with the number of its first line."""
    found = (match for match in _STATEMENT.finditer(text) if match["sql"])
    return [(text.count("\n", 0, match.start("sql")) + 1, match["sql"]) for match in found]


@lru_cache(1024)
def _names_in(sql: str) -> tuple[frozenset[str], str, bool]:
    """Returns the words that may name a table, the one it makes or changes, and whether that is a view or macro."""
    bare = _QUOTED_OR_COMMENT.sub(lambda found: found[1] or " ", sql).lower()
    target = _TARGET.match(bare)
    return frozenset(re.findall(r"\w+", bare)), target["name"] if target else "", bool(target and target["lazy"])
