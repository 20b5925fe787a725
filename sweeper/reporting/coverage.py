"""Finds what a sweep covered and what it did not, and puts that into words for every form of report."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from sweeper.config import Config
from sweeper.core.resources import read_sql
from sweeper.core.result import Coverage, Gap, GapKind, WorkTally
from sweeper.core.times import as_utc, show_time
from sweeper.core.titles import Titles, label
from sweeper.reporting.quantities import count

if TYPE_CHECKING:
    from sweeper.model.engine import Engine

_MOST_NAMES = 8
_GAPS = {
    GapKind.NOT_A_SOURCE: "{names}: on this machine, but not swept.",
    GapKind.NO_TRANSCRIPT: "{names}: no transcript was found, so lost work there cannot be proven.",
    GapKind.NO_OUTCOME: "{pieces} of work: nothing shows how that ended.",
    GapKind.BAD_LINES: "{names}: some lines could not be read.",
    GapKind.RULE_OFF: "{names}: switched off in the config.",
    GapKind.COPY: "Processes, panes and servers: this is a copy.",
}


def find_coverage(engine: "Engine", config: Config, unswept: Sequence[Path] = ()) -> Coverage:
    """Finds what a sweep covered. `unswept` are the fleets and CLI homes on this machine that are not sources."""
    sql = read_sql(Path(__file__).with_suffix(".sql"))
    (row,) = engine.rows(sql, config.lookback, config.recovery.sender)
    work = msgspec.convert(row["work"], tuple[WorkTally, ...])
    damaged = engine.rows("SELECT path FROM files WHERE present AND bad_lines > 0 ORDER BY modified_at DESC, path")
    named = {
        GapKind.NOT_A_SOURCE: [str(path) for path in unswept],
        GapKind.NO_TRANSCRIPT: row["unwitnessed"],
        GapKind.RULE_OFF: list(_switched_off(config)),
        GapKind.BAD_LINES: [file["path"] for file in damaged],
    }
    counted = {
        GapKind.NO_OUTCOME: sum(tally.unknown for tally in work),
        GapKind.COPY: int(not engine.live),
    }
    gaps = [Gap(kind, len(names), tuple(names)) for kind, names in named.items()]
    gaps += [Gap(kind, number) for kind, number in counted.items()]
    since = row["since"] and as_utc(row["since"])
    return Coverage(since, tuple(row["agents"]), work, tuple(gap for gap in gaps if gap.count))


def say_covered(coverage: Coverage, titles: Titles) -> list[str]:
    """Writes a sentence on the work, and one on the agents."""
    agents = [f"{count(len(coverage.agents), 'active agent')}: {say_names(coverage.agents, titles)}."]
    if not coverage.since:
        return ["No work was found to check.", *(agents if coverage.agents else [])]
    kinds = _and([count(tally.total, tally.kind) for tally in coverage.work])
    states = {
        "done": sum(tally.done for tally in coverage.work),
        "withdrawn": sum(tally.withdrawn for tally in coverage.work),
        "under way": sum(tally.under_way for tally in coverage.work),
        "lost": sum(tally.lost for tally in coverage.work),
        "unknown": sum(tally.unknown for tally in coverage.work),
    }
    fared = ", ".join(f"{number:,} {state}" for state, number in states.items() if number)
    return [f"{kinds} since {show_time(coverage.since)}: {fared}.", *(agents if coverage.agents else [])]


def say_gap(gap: Gap, titles: Titles) -> str:
    names = say_names(gap.names, titles)
    return _GAPS[gap.kind].format(names=names, pieces=count(gap.count, "piece"))


def _switched_off(config: Config) -> Iterator[str]:
    tables = {"": config.rules} | {f" for {name}": agent.rules for name, agent in config.agents.items()}
    for whom, rules in tables.items():
        yield from (f"{rule}{whom}" for rule, settings in rules.items() if settings.get("enabled") is False)


def say_names(names: Sequence[str], titles: Titles) -> str:
    shown = [label(name, titles) for name in names[:_MOST_NAMES]]
    return _and([*shown, f"{len(names) - _MOST_NAMES:,} more"] if len(names) > _MOST_NAMES else shown)


def _and(parts: Sequence[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)
