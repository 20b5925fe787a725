"""The figures, as the Markdown that benchmarks/README.md holds."""

import os
import platform
from collections.abc import Iterable, Iterator

import psutil

from benchmarks.at import PARTS
from benchmarks.measuring import Run
from benchmarks.trial import Trial

_NAMES = {
    "log": "First sweep of the PinkyBot install alone",
    "lnav": "`lnav -n` with one filter",
    "rg": "`rg -c -F`",
    "transcripts": "First sweep of the transcripts alone",
    "jq": "`jq` with one filter",
    "first": "First sweep of everything",
    "nothing new": "Sweep with nothing new",
    "calm hour": "Sweep of a calm hour",
    "troubled hour": "Sweep of a troubled hour",
    "old work": "Sweep of a troubled hour, with work open for a week",
    "current trace": "`trace` on current evidence",
    "trace": "`trace` just after a sweep",
    "fresh trace": "`trace --fresh`",
    **{command: f"`{command}`" for command in ("query", "timeline", "show", "report", "status", "incidents", "owed")},
}
_HOURLY = ("nothing new", "calm hour", "troubled hour", "old work")
_SWEEPS = ("log", "transcripts", "first", *_HOURLY)
_PEERS = {"log": "lnav", "transcripts": "jq"}
_MOST_IMPORTS = {
    "troubled hour": 15,
    "old work": 30,
    "calm hour": 13,
    "nothing new": 1,
    "current trace": 15,
    "trace": 5,
}

Target = tuple[str, str, str, bool | None]  # the measure, the target, the result, and whether it is met


def markdown(full: Trial, tenth: Trial) -> str:
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    lines = [
        f"{machine}, {psutil.virtual_memory().total / 2**30:.0f} GB, Python {platform.python_version()}.",
        f"The full size is {full.agents} agents and {full.hours} hours: {full.contents}.",
        f"The tenth has {tenth.hours} hours. Each sweep found exactly what was planted.",
        'The import is `python -c "import duckdb, polars"`.',
        "",
        "| Measure | Target | Result | Met |",
        "|---|---|---|---|",
    ]
    verdicts = {True: "yes", False: "**no**", None: "not run"}
    lines += [f"| {name} | {aim} | {got} | {verdicts[met]} |" for name, aim, got, met in _targets(full, tenth)]
    lines += [
        "",
        "| Run | Wall s | CPU s | Peak MB |",
        "|---|--:|--:|--:|",
    ]
    lines += [_row(name, full.runs[key]) for key, name in _NAMES.items() if key in full.runs]
    lines.append(_row("Sweep of a troubled hour, with a tenth of the history", tenth.runs["troubled hour"]))
    lines += ["", f"| Seconds, at full size | {' | '.join(PARTS)} | The rest |", "|---|" + "--:|" * (len(PARTS) + 1)]
    for key in _SWEEPS:
        run = full.runs[key]
        seconds = [*(run.parts[part] for part in PARTS), run.wall - sum(run.parts.values())]
        lines.append(f"| {_NAMES[key]} | {' | '.join(f'{part:.1f}' for part in seconds)} |")
    return "\n".join(lines)


def _row(name: str, run: Run) -> str:
    return f"| {name} | {run.wall:.2f} | {run.cpu:.2f} | {run.megabytes:.0f} |"


def _targets(full: Trial, tenth: Trial) -> Iterator[Target]:
    ratio = full.runs["troubled hour"].wall / tenth.runs["troubled hour"].wall
    yield (
        "A troubled hour, against the same with a tenth of the history",
        "at most 1.25x",
        f"{ratio:.2f}x",
        ratio <= 1.25,
    )
    for key, most in _MOST_IMPORTS.items():
        base = full.imports[key].wall
        ratio = full.runs[key].wall / base
        yield f"{_NAMES[key]}, against the import", f"at most {most}x", f"{ratio:.1f}x of {base:.2f} s", ratio <= most
    for key, least in (("log", 5), ("transcripts", 3)):
        yield _against_peer(full, key, f"Reading the {key}", full.runs[key].parts["Reading"], least)
    for key in _PEERS:
        yield _against_peer(full, key, f"A whole first sweep of the {key}", full.runs[key].wall, 1.3)
    yield _memory(full, "any command", [key for key in _NAMES if key not in ("lnav", "rg", "jq")], 400)
    yield _memory(full, "an hourly sweep", _HOURLY, 300)
    yield "State on disk", "under 5% of the sources", f"{full.state_share:.1%}", full.state_share < 0.05
    busy, calm = full.commits["with"], full.commits["without"]
    latency = f"99th percentile {busy.p99_ms:.1f} ms ({calm.p99_ms:.1f} without), worst {busy.worst_ms:.0f} ms"
    errors = f"{busy.errors} errors in {len(busy.seconds):,}"
    yield "A writer's commits during the first sweep", "no errors", f"{errors}; {latency}", not busy.errors


def _against_peer(full: Trial, key: str, name: str, seconds: float, least: float) -> Target:
    peer = _PEERS[key]
    measure, aim = f"{name}, against `{peer}`", f"{least}x as fast"
    if peer not in full.runs:
        return measure, aim, f"`{peer}` is not installed", None
    ratio = full.runs[peer].wall / seconds
    return measure, aim, f"{ratio:.1f}x as fast", ratio >= least


def _memory(full: Trial, name: str, keys: Iterable[str], most: int) -> Target:
    peak, key = max((full.runs[key].megabytes, key) for key in keys)
    return (
        f"Peak memory of {name}, all processes together",
        f"under {most} MB",
        f"{peak:.0f} MB: {_NAMES[key]}",
        peak < most,
    )
