"""Every config key, with its default."""

from typing import Annotated

from msgspec import Meta, field

from sweeper.documents import Duration, Table

Count = Annotated[int, Meta(ge=0)]
Name = Annotated[str, Meta(pattern=r"^[^\s/|\[\]]+$")]
Setting = bool | int | float | str
RuleSettings = dict[str, dict[str, Setting]]


class SourceConfig(Table, kw_only=True, frozen=True):
    path: str
    kind: str | None = None  # recognised by content when left out
    name: Name | None = None
    url: str | None = None
    key_env: str | None = None
    key_file: str | None = None


class RecoveryConfig(Table, kw_only=True, frozen=True):
    enabled: bool = False
    sender: Name = "sweeper"
    max_age: Duration = Duration(hours=6)
    max_age_if_followed_up: Duration = Duration(minutes=90)
    max_tries: Count = 3
    retry_after: Duration = Duration(minutes=5)
    max_sends_per_agent_hour: Count = 3
    max_sends_per_sweep: Count = 10
    confirm_within: Duration = Duration(minutes=15)
    timeout: Duration = Duration(seconds=60)


class AgentConfig(Table, kw_only=True, frozen=True):
    rules: RuleSettings = field(default_factory=dict)


class Config(Table, kw_only=True, frozen=True):
    state: str | None = None
    parsers_dir: str | None = None
    rules_dir: str | None = None
    lookback: Duration = Duration(days=7)
    retention: Duration = Duration(days=30)
    source: tuple[SourceConfig, ...] = ()
    recovery: RecoveryConfig = RecoveryConfig()
    rules: RuleSettings = field(default_factory=dict)
    agents: dict[str, AgentConfig] = field(default_factory=dict)
