"""The keys of `parser.toml`. docs/reference/parsers.md explains them."""

import re
from typing import Annotated, AnyStr, ClassVar, Literal

from msgspec import Meta, field

from sweeper.core.documents import Table

Identifier = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]*$")]
Glob = Annotated[str, Meta(pattern=r"^[^/.]|^\.[^/]")]  # it is relative, and names more than its folder
ValueType = Literal["text", "int", "float", "bool", "json"]
# Holds when, for every column named, its value is one of those listed.
Condition = dict[str, tuple[str, ...]]


def checked_regex(pattern: AnyStr, what: str) -> re.Pattern[AnyStr]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{what} is not a regex ({error})") from None


class LineSpec(Table, kw_only=True, frozen=True):
    pattern: str
    example: str


class LogSpec(Table, kw_only=True, frozen=True):
    """A text log. Only lines that match a pattern become evidence."""

    files: tuple[str, ...]
    archives: tuple[str, ...] = ()
    routine: tuple[str, ...] = ()  # text by which to know the format when no pattern matches
    optional: bool = False  # some installs have no such log, or delete it
    lines: dict[Identifier, LineSpec]


class FieldSpec(Table, kw_only=True, frozen=True):
    path: str | tuple[str, ...]  # the first that has a value
    type: ValueType = "text"
    when: Condition = field(default_factory=dict)
    containing: tuple[str, ...] = ()
    limit: int | None = None
    sticky: bool = False  # the file's first value, on every row from there on

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,) if isinstance(self.path, str) else self.path


class RecordsSpec(Table, kw_only=True, frozen=True):
    """Files of JSON lines. Only the declared fields of the kept records become evidence."""

    files: tuple[str, ...]
    exclude: tuple[str, ...] = ()
    keep: tuple[Condition, ...] = ()  # any of these; none keeps all
    expires: bool = True  # False where an old record is needed to understand a new one
    fields: dict[Identifier, str | tuple[str, ...] | FieldSpec]

    def __post_init__(self) -> None:
        for name, column in self.columns.items():
            for path in column.paths:
                if found := re.search(r'["\\\x00-\x1f]', path):
                    raise ValueError(
                        f"the path of the field {name} holds {found[0]!r}, and a key with a quote, a backslash or a "
                        'control character cannot be read; join plain keys by dots, or read its parent as type "json"'
                    )

    @property
    def columns(self) -> dict[str, FieldSpec]:
        return {name: f if isinstance(f, FieldSpec) else FieldSpec(path=f) for name, f in self.fields.items()}


class TableSpec(Table, kw_only=True, frozen=True):
    """A SQLite table. A column that this era lacks reads as NULL, unless it is one of `needs`."""

    database: str
    table: str
    key: tuple[str, ...] = ("id",)
    columns: dict[Identifier, ValueType]
    needs: tuple[str, ...] = ()
    where: str | None = None
    changes: bool = False  # rows are updated or deleted, so each version is kept
    optional: bool = False  # some installs have no such file or table
    retired: bool = False  # an upgrade may drop it, and its rows are then gone


class FilesSpec(Table, kw_only=True, frozen=True):
    """Small files that are rewritten or deleted. They are read whole, as the rows of a table that changes."""

    files: tuple[str, ...]
    replace: dict[str, str] = field(default_factory=dict)  # by regex, to leave out what must not be kept

    key: ClassVar[tuple[str, ...]] = ("name",)
    changes: ClassVar[bool] = True


StreamSpec = LogSpec | TableSpec | RecordsSpec | FilesSpec


class EnvelopeSpec(Table, kw_only=True, frozen=True):
    """How this fleet's messages appear in a transcript."""

    header: str  # a regex with the named group sender, and stamp or ref; it may have recipient
    example: str
    tool: str | None = None  # a regex for the tool whose result holds them; without it, they are in prompts
    containing: str = ""  # only a text that holds this is searched
    kind: Literal["message", "prompt", "result"] = "message"  # of the work, where no store has it


class NestedSpec(Table, kw_only=True, frozen=True):
    kind: str
    path: str
    under: Annotated[str, Meta(pattern=r"^\w+\.\w+$")] | None = None  # table.column, whose values are folders


class InstallSpec(Table, kw_only=True, frozen=True):
    """Where an install of this kind usually is. Each path is a glob, from the home folder."""

    places: tuple[Glob, ...] = ()
    services: tuple[Glob, ...] = ()  # systemd units and launchd agents whose working directory is an install
    variables: tuple[str, ...] = ()  # environment variables that name one


class PortSpec(Table, kw_only=True, frozen=True):
    """How to tell which port the fleet's server listens on."""

    logs: Glob
    pattern: str  # a regex whose one group is the port
    ends: Annotated[int, Meta(gt=0)] | None = None  # only this many bytes at each end of a log are searched
    default: int | None = None
    default_in: str | None = None  # the default holds only for the folder of this name

    def __post_init__(self) -> None:
        if checked_regex(self.pattern.encode(), "the pattern of port").groups != 1:
            raise ValueError("the pattern of port needs exactly one group, for the number")


class ParserSpec(Table, kw_only=True, frozen=True):
    description: str
    recognise: tuple[str, ...]
    unused: tuple[str, ...] = ()  # marks of an install with no work in it yet; they count only where its kind is known
    route: str | None = None
    health: str | None = None  # a path that the fleet's server answers without a key
    processes: tuple[str, ...] = ()  # regexes for the start of its processes' command lines
    install: InstallSpec = field(default_factory=InstallSpec)
    port: PortSpec | None = None
    windowed: bool = False  # its SQL knows the window. Otherwise it is given its whole history at each sweep.
    nested: tuple[NestedSpec, ...] = ()
    envelopes: dict[Identifier, EnvelopeSpec] = field(default_factory=dict)
    leaving_tools: tuple[str, ...] = ()
    reading_tools: tuple[str, ...] = ()  # they only read an inbox or saved state, which is no work
    own_prompts: tuple[str, ...] = ()  # what the fleet itself tells a session as it starts, which is no person's word
    side_prompts: tuple[str, ...] = ()  # they open a session that only reads about an agent's work
    listener_endings: tuple[str, ...] = ()  # what a Monitor tells a session when no more mail will come through it
    logs: dict[Identifier, LogSpec] = field(default_factory=dict)
    tables: dict[Identifier, TableSpec] = field(default_factory=dict)
    records: dict[Identifier, RecordsSpec] = field(default_factory=dict)
    files: dict[Identifier, FilesSpec] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for nested in self.nested:
            if nested.under and nested.under.partition(".")[0] not in self.tables:
                raise ValueError(f"under = {nested.under!r} in nested names no table of this parser")
        for pattern in self.processes:
            checked_regex(pattern, f"{pattern!r} in processes")

    @property
    def streams(self) -> dict[str, StreamSpec]:
        """Gives all streams by name, in the order of reading."""
        return {**self.logs, **self.tables, **self.records, **self.files}
