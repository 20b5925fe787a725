"""Every config key, with its default."""

from pathlib import Path
from typing import Annotated

import platformdirs
from msgspec import Meta, field

from sweeper.config.alerts import AlertConfig, MonitoringConfig
from sweeper.config.expect import ExpectConfig
from sweeper.config.recovery import AgentRecovery, RecoveryConfig
from sweeper.config.values import Name
from sweeper.core.documents import Duration, Table
from sweeper.core.machine import machine_name

Setting = bool | int | float | str
RuleSettings = dict[str, dict[str, Setting]]


def default_state_path() -> Path:
    return platformdirs.user_state_path("sweeper")


def _machine_name() -> str:
    """Returns this machine's name without its domain, which changes as a laptop moves between networks."""
    return machine_name().partition(".")[0] or "localhost"


class SourceConfig(Table, kw_only=True, frozen=True):
    path: str
    kind: str | None = None  # recognised by content when left out
    name: Name | None = None
    url: str | None = None
    key_env: str | None = None
    key_file: str | None = None


class GivenFolder(SourceConfig, kw_only=True, frozen=True):
    """A source that was named on the command line."""


class PeerConfig(Table, kw_only=True, frozen=True):
    state: Path  # another host's state folder, mounted or copied
    host: Name | None = None  # its own sweeps' name for it when left out
    max_silence: Duration = Duration(hours=2, minutes=30)  # two hourly sweeps, and time to copy them


class WatchConfig(Table, kw_only=True, frozen=True):
    interval: Duration = Duration(seconds=30)
    max_skip: Duration = Duration(minutes=15)
    max_load: Annotated[float, Meta(gt=0, le=1)] = 0.5

    def __post_init__(self) -> None:
        if self.interval.total_seconds() < 1:
            raise ValueError("interval is under a second; write it like 30s")


class AgentConfig(AgentRecovery, kw_only=True, frozen=True):
    rules: RuleSettings = field(default_factory=dict)


class Config(Table, kw_only=True, frozen=True):
    host: Name = field(default_factory=_machine_name)
    state: str | None = None
    reports_url: str | None = None  # where the state's `reports` folder is served
    parsers_dir: str | None = None
    rules_dir: str | None = None
    lookback: Duration = Duration(days=7)
    retention: Duration = Duration(days=30)
    full_look_every: Duration = Duration(minutes=5)
    time_limit: Duration = Duration(minutes=30)
    source: tuple[SourceConfig, ...] = ()
    peer: tuple[PeerConfig, ...] = ()
    expect: tuple[ExpectConfig, ...] = ()
    watch: WatchConfig = WatchConfig()
    recovery: RecoveryConfig = RecoveryConfig()
    alert: tuple[AlertConfig, ...] = ()
    monitoring: MonitoringConfig = MonitoringConfig()
    rules: RuleSettings = field(default_factory=dict)
    agents: dict[str, AgentConfig] = field(default_factory=dict)

    @property
    def state_path(self) -> Path:
        return Path(self.state) if self.state else default_state_path()

    @property
    def parsers_path(self) -> Path | None:
        return Path(self.parsers_dir) if self.parsers_dir else None

    @property
    def rules_path(self) -> Path | None:
        return Path(self.rules_dir) if self.rules_dir else None

    @property
    def arguments(self) -> tuple[str, ...]:
        """The arguments that give another command the same config."""
        return ()


class NamedConfig(Config, kw_only=True, frozen=True):
    """A config that was named with --config."""

    file: str

    @property
    def arguments(self) -> tuple[str, ...]:
        return ("--config", self.file)
