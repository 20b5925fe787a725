"""Explains why an incident fired, and why sweeper did or did not act. The fields are those of --json."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from sweeper.core.errors import SourceError
from sweeper.core.incidents import Action, Evidence, Incident, Status
from sweeper.core.lookup import pick_incident
from sweeper.forensics.hosts import Host
from sweeper.forensics.model import Model, own_sql
from sweeper.forensics.raw_lines import lines_around
from sweeper.store.acknowledgements import Acknowledgement
from sweeper.store.listing import Listed
from sweeper.store.silences import Silence

_LINE = re.compile(r"line (\d+)")
_APPEND_ONLY = (".jsonl", ".jsonl.gz", ".jsonl.zst")  # a transcript, whose excerpts are not its raw text


@dataclass(frozen=True)
class RawLine:
    line: int
    text: str
    cited: bool


@dataclass(frozen=True)
class Exhibit:
    evidence: Evidence
    lines: tuple[RawLine, ...] = ()  # none for a row of a database
    problem: str | None = None  # why its lines cannot be shown


@dataclass(frozen=True)
class Doing:
    """A re-send, a refusal or another decision."""

    time: datetime
    kind: str
    route: str | None
    status: str | None
    detail: str | None
    item_ids: tuple[str, ...]


@dataclass(frozen=True)
class Explanation:
    host: str
    incident: Incident
    acknowledged: Acknowledgement | None
    silenced: Silence | None
    exhibits: tuple[Exhibit, ...]
    doings: tuple[Doing, ...]  # oldest first
    acted: bool
    why: str  # it did or did not act


def explain(model: Model, given: str, context: int) -> Explanation:
    host, entry = _find(model, given)
    incident, items = entry.incident, [item.id for item in entry.incident.items]
    doings = model.load(Doing, own_sql("doings.sql"), host=host.name, incident_id=incident.id, items=items)
    acted = any(doing.kind in ("resend", "ask", "nudge", "containment", "notice") for doing in doings)
    exhibits = _exhibits(host, [_where_now(model, host, evidence) for evidence in incident.evidence], context)
    why = _why(model, host, incident, doings)
    return Explanation(
        host=host.name,
        incident=incident,
        acknowledged=entry.acknowledged,
        silenced=entry.silenced,
        exhibits=exhibits,
        doings=tuple(doings),
        acted=acted,
        why=why,
    )


def _find(model: Model, given: str) -> tuple[Host, Listed]:
    where, _, prefix = given.strip().rpartition("/")
    known = {
        f"{host.name}/{entry.incident.id}" if len(model.hosts) > 1 else entry.incident.id: (host, entry)
        for host in model.hosts
        for entry in host.incidents
        if where in ("", host.name)
    }
    fix = "`sweeper status` lists the open ones, and `sweeper trace` takes any other id"
    return pick_incident(prefix, known, missing=f"there is no incident {given!r}; {fix}")


def _why(model: Model, host: Host, incident: Incident, doings: Sequence[Doing]) -> str:
    sends = [doing for doing in doings if doing.kind == "resend"]
    did = (
        f"It re-sent it {'once' if len(sends) == 1 else f'{len(sends)} times'}." if sends else "It has re-sent nothing."
    )
    if incident.status is not Status.OPEN:
        return f"{did} The incident is {incident.status}. {incident.resolution}".strip()
    if incident.remedy.action not in (Action.RESEND, Action.ASK):
        return f"{did} {incident.remedy.reason}".strip()
    if not host.live or not host.state:
        stopped = (
            "these files were judged as a copy, and nothing is sent to a copy" if not host.live else "no sweep has run"
        )
    elif host.paused:
        stopped = "sweeper is paused; `sweeper resume` lets it act again"
    elif not model.rows("SELECT arg_max(acting, sweep_id) AS a FROM sweeps WHERE host = $host", host=host.name)[0]["a"]:
        stopped = "the last sweep had no --act, and recovery is not enabled in its config"
    else:
        return f"{did} The next sweep that acts will: {incident.remedy.reason}"
    return f"{did} It would act, but {stopped}. {incident.remedy.reason}".strip()


def _where_now(model: Model, host: Host, evidence: Evidence) -> Evidence:
    """Finds where cited evidence is now.

    A log may have been rotated since, and the model follows it to its new name.
    """
    sql = """
        SELECT evidence.source AS path FROM log_events
        WHERE host = $host AND evidence.locator = $locator AND evidence.excerpt = $excerpt
        ORDER BY path = $path DESC LIMIT 1
    """
    rows = model.rows(sql, host=host.name, locator=evidence.locator, excerpt=evidence.excerpt, path=evidence.source)
    return replace(evidence, source=rows[0]["path"]) if rows else evidence


def _exhibits(host: Host, cited: Sequence[Evidence], context: int) -> tuple[Exhibit, ...]:
    numbers: dict[str, set[int]] = defaultdict(set)
    for evidence in cited:
        if line := _LINE.fullmatch(evidence.locator):
            numbers[evidence.source].add(int(line[1]))
    read = {path: _read(host, Path(path), wanted, context) for path, wanted in numbers.items()}

    def exhibit(evidence: Evidence) -> Exhibit:
        if not (line := _LINE.fullmatch(evidence.locator)):
            return Exhibit(evidence)
        if isinstance(lines := read[evidence.source], str):
            return Exhibit(evidence, problem=lines)
        number = int(line[1])
        if number not in lines or not _is_the_same(evidence, lines[number]):
            return Exhibit(evidence, problem="the file has changed since, and no longer has that line there")
        near = range(number - context, number + context + 1)
        return Exhibit(evidence, tuple(RawLine(n, lines[n], n == number) for n in near if n in lines))

    return tuple(map(exhibit, cited))


def _read(host: Host, path: Path, numbers: set[int], context: int) -> dict[int, str] | str:
    if not host.local:
        return f"the file is on {host.name}"
    if not path.is_file():
        return "the file is gone"
    try:
        return lines_around(path, host.masker, numbers, context)
    except SourceError as error:
        return str(error)


def _is_the_same(evidence: Evidence, line: str) -> bool:
    """Tells whether a line is still the one that was cited.

    To show another line in its place would mislead. An excerpt may be cut, or put together from a line's fields.
    """
    words = re.findall(r"\w+", evidence.excerpt)[:-1]
    return evidence.source.endswith(_APPEND_ONLY) or sum(word in line for word in words) >= 0.8 * len(words)
