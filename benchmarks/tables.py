"""The figures, as the Markdown that docs/performance.md holds."""

import os
import platform
from collections.abc import Iterator

import psutil

from benchmarks.trial import Trial

_NAMES = {
    "log": "First sweep of the PinkyBot install alone",
    "lnav": "`lnav -n` with one filter",
    "rg": "`rg -c -F`",
    "transcripts": "First sweep of the transcripts alone",
    "jq": "`jq` with one filter",
    "first": "First sweep of everything",
    "import": '`python -c "import duckdb, polars"`',
    "nothing new": "Sweep with nothing new",
    "new hour": "Sweep of one new, calm hour",
    "troubled hour": "Sweep of one new hour with incidents",
    "trace": "`trace`",
    "query": "`query`",
    "fresh trace": "`trace --fresh`",
}
_SWEEPS = ("log", "transcripts", "first", "nothing new", "new hour", "troubled hour")
_PARTS = ("Reading", "Parsers' SQL", "Linking", "Rules")

Target = tuple[str, str, str, bool | None]  # the measure, the target, the result, and whether it is met


def markdown(full: Trial, tenth: Trial) -> str:
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    lines = [
        f"{machine}, {psutil.virtual_memory().total / 2**30:.0f} GB, Python {platform.python_version()}.",
        f"The full size is {full.agents} agents and {full.hours} hours: {full.contents}.",
        f"The tenth has {tenth.hours} hours. Each sweep found exactly what was planted.",
        "",
        "| Measure | Target | Result | Met |",
        "|---|---|---|---|",
    ]
    verdicts = {True: "yes", False: "**no**", None: "not run"}
    lines += [f"| {name} | {aim} | {got} | {verdicts[met]} |" for name, aim, got, met in _targets(full, tenth)]
    lines += [
        "",
        "| Run | Wall s | CPU s | Peak MB | Tenth: wall s | CPU s | Peak MB |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    for key, name in _NAMES.items():
        if key in full.runs:
            stood = key in _SWEEPS and full.result(key).get("full_look_at")
            lines.append(f"| {name}{' (unchanged)' if stood else ''} | {_cells(full, key)} | {_cells(tenth, key)} |")
    lines += ["", f"| Seconds, at full size | {' | '.join(_PARTS)} | The rest |", "|---|" + "--:|" * (len(_PARTS) + 1)]
    for key in _SWEEPS:
        run = full.runs[key]
        seconds = [*(run.parts[part] for part in _PARTS), run.wall - sum(run.parts.values())]
        lines.append(f"| {_NAMES[key]} | {' | '.join(f'{part:.1f}' for part in seconds)} |")
    return "\n".join(lines)


def _cells(trial: Trial, key: str) -> str:
    run = trial.runs.get(key)
    return f"{run.wall:.2f} | {run.cpu:.2f} | {run.megabytes:.0f}" if run else " | | "


def _targets(full: Trial, tenth: Trial) -> Iterator[Target]:
    wall = {name: run.wall for name, run in full.runs.items()}
    for key, name, peer in (("log", "First sweep of the log", "lnav"), ("transcripts", "Of the transcripts", "jq")):
        aim = f"3 times as fast as `{peer}`"
        if peer not in wall:
            yield name, aim, f"`{peer}` is not installed", None
            continue
        beside = f"; {wall[key] / wall['rg']:.0f} times as long as `rg`" if key == "log" and "rg" in wall else ""
        yield name, aim, f"{wall[peer] / wall[key]:.1f} times as fast{beside}", wall[peer] >= 3 * wall[key]
    for key, most in (("nothing new", 4), ("trace", 5), ("query", 5)):
        ratio = wall[key] / wall["import" if key == "nothing new" else "import again"]
        yield _NAMES[key], f"at most {most} times the import", f"{ratio:.1f} times", ratio <= most
    for key in ("new hour", "troubled hour"):
        ratio = wall[key] / tenth.runs[key].wall
        yield _NAMES[key], "at most 1.5 times as long with ten times the history", f"{ratio:.1f} times", ratio <= 1.5
    peaks = [max(run.megabytes for key, run in trial.runs.items() if key in _SWEEPS) for trial in (full, tenth)]
    yield "Peak memory of a sweep", "under 400 MB", f"{peaks[0]:.0f} MB; {peaks[1]:.0f} at a tenth", max(peaks) < 400
    yield "State on disk", "under 5% of the sources", f"{full.state_share:.1%}", full.state_share < 0.05
    busy, calm = full.commits["with"], full.commits["without"]
    latency = f"99th percentile {busy.p99_ms:.1f} ms ({calm.p99_ms:.1f} without), worst {busy.worst_ms:.0f} ms"
    errors = f"{busy.errors} errors in {len(busy.seconds):,}"
    yield "A writer's commits during the first sweep", "no errors", f"{errors}; {latency}", not busy.errors
