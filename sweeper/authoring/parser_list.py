"""Describes the parsers in force."""

from dataclasses import dataclass
from pathlib import Path

from sweeper.core.resources import builtin_folder
from sweeper.sources.parsing.catalog import Parser, spec_file


@dataclass(frozen=True)
class ParserInForce:
    kind: str
    origin: str  # built-in, own, or mended for a built-in parser with some of the operator's files laid over it
    description: str
    recognise: tuple[str, ...]
    route: str | None
    files: tuple[str, ...]  # parser.toml, and then its SQL in the order that it runs
    problem: str | None = None  # why it cannot be loaded


def describe_broken(kind: str, problem: str) -> ParserInForce:
    origin = "mended" if (builtin_folder("parsers") / kind).is_dir() else "own"
    return ParserInForce(kind, origin, description="", recognise=(), route=None, files=(), problem=problem)


def describe_parser(parser: Parser, own_folder: Path | None) -> ParserInForce:
    builtin = builtin_folder("parsers") / parser.kind / "parser.toml"
    own = own_folder and spec_file(own_folder / parser.kind)
    files = (own or builtin, *parser.steps)
    mended = any(path.parent != builtin.parent for path in files)
    origin = "own" if not builtin.exists() else "mended" if mended else "built-in"
    spec = parser.spec
    return ParserInForce(
        parser.kind, origin, spec.description, spec.recognise, spec.route, files=tuple(map(str, files))
    )
