"""Writes metrics for node_exporter's textfile collector. Their names and labels are a contract."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path

from sweeper.alerts.checks import ChannelStatus
from sweeper.core.documents import replace_file
from sweeper.core.incidents import Severity
from sweeper.core.result import SweepResult
from sweeper.core.safe_text import one_line
from sweeper.store.outbox import Condition

Sample = tuple[Mapping[str, str], float]

METRICS = {
    "sweeper_last_sweep_timestamp_seconds": "When the last sweep ended.",
    "sweeper_last_sweep_complete": "1 if every source, rule, route and channel worked in it.",
    "sweeper_open_incidents": "Open incidents, by severity.",
    "sweeper_open_incidents_by_rule": "Open incidents, by rule and severity.",
    "sweeper_source_up": "1 if all of the source could be read.",
    "sweeper_source_lag_seconds": "The age of the newest event in the source, at the last sweep.",
    "sweeper_outbox_depth": "Alerts that wait for the channel.",
    "sweeper_outbox_oldest_age_seconds": "How long the oldest of them had waited, at the last sweep.",
    "sweeper_channel_up": "1 unless the channel is set up wrongly or failed in its last try.",
}


def write_textfile(path: Path, host: str, result: SweepResult, channels: list[ChannelStatus], now: datetime) -> None:
    """Writes the metrics. The collector sees the old file or the new, never half. It often runs as another user."""
    lines = []
    for (name, about), samples in zip(METRICS.items(), _samples(result, channels, now), strict=True):
        lines += [f"# HELP {name} {about}", f"# TYPE {name} gauge"]
        lines += [f"{name}{{{_labels({'host': host, **labels})}}} {value + 0:.15g}" for labels, value in samples]
    replace_file(path, "".join(f"{line}\n" for line in lines).encode(), mode=0o644)


def _samples(result: SweepResult, channels: list[ChannelStatus], now: datetime) -> Iterator[Iterable[Sample]]:
    """Yields the samples of each metric, in the order of METRICS."""

    def age(moment: datetime | None) -> float:
        return round(max((now - moment).total_seconds(), 0), 3) if moment else 0

    yield [({}, round(now.timestamp(), 3))]
    yield [({}, result.complete)]
    yield [({"severity": level}, sum(i.severity is level for i in result.incidents)) for level in Severity]
    by_rule = Counter((incident.rule, incident.severity) for incident in result.incidents)
    yield [({"rule": rule, "severity": level}, number) for (rule, level), number in sorted(by_rule.items())]
    sources = [({"source": source.name, "kind": source.kind or ""}, source) for source in result.sources]
    yield [(labels, not source.problems) for labels, source in sources]
    yield [(labels, age(source.last_event_at)) for labels, source in sources if source.last_event_at]
    yield [({"channel": channel.name}, channel.waiting) for channel in channels]
    yield [({"channel": channel.name}, age(channel.waiting_since)) for channel in channels]
    yield [({"channel": channel.name}, channel.condition is Condition.OK) for channel in channels]


def _labels(labels: Mapping[str, str]) -> str:
    escaped = {key: one_line(value).replace("\\", "\\\\").replace('"', '\\"') for key, value in labels.items()}
    return ",".join(f'{key}="{value}"' for key, value in escaped.items())
