"""The config keys of recovery."""

from sweeper.config.values import Count, Name
from sweeper.documents import Duration, Table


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


class AgentRecovery(Table, kw_only=True, frozen=True):
    """The keys of `[agents.NAME]` that concern recovery."""
