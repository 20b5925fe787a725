"""The config keys of recovery."""

from typing import Literal

from msgspec.structs import replace

from sweeper.config.values import Count, Name
from sweeper.core.documents import Duration, Table

RouteName = Literal["fleet", "codex-queue", "tmux", "command"]


class AgentRecovery(Table, kw_only=True, frozen=True):
    """The keys that `[recovery]` sets for every agent, and `[agents.NAME]` for one."""

    routes: tuple[RouteName, ...] | None = None  # in the order to try them; naming tmux opts in to it
    tmux_target: str | None = None  # a session name or a pane id, where {agent} stands for the agent's name
    tmux_socket: str | None = None  # a label, as for tmux -L, or a path, as for tmux -S
    codex_program: tuple[str, ...] | None = None  # how to run Codex, if not as `codex`
    command: tuple[str, ...] | None = None  # the operator's own route, as an argument list
    tell_assigner: bool | None = None  # on unless set
    tell_correspondents: bool | None = None
    contain: bool | None = None

    def __post_init__(self) -> None:
        for key in ("command", "codex_program"):
            if (arguments := getattr(self, key)) is not None and not (arguments and arguments[0]):
                raise ValueError(f'{key} names no program; write it like ["/path/to/program", "--flag"]')
        if self.routes and len(set(self.routes)) < len(self.routes):
            raise ValueError("routes names one route twice; name each once")

    def over(self, shared: "AgentRecovery") -> "AgentRecovery":
        """Returns these settings, with `shared` filling in the ones that are not set."""
        own = {key: value for key in AgentRecovery.__struct_fields__ if (value := getattr(self, key)) is not None}
        return replace(AgentRecovery(**{key: getattr(shared, key) for key in AgentRecovery.__struct_fields__}), **own)

    @property
    def route_names(self) -> tuple[RouteName, ...]:
        if self.routes is not None:
            return self.routes
        wanted: dict[RouteName, object] = {
            "fleet": True,
            "codex-queue": True,
            "tmux": self.tmux_target,
            "command": self.command,
        }
        return tuple(name for name, asked in wanted.items() if asked)


class RecoveryConfig(AgentRecovery, kw_only=True, frozen=True):
    enabled: bool = False
    sender: Name = "sweeper"
    max_age: Duration = Duration(hours=6)
    max_age_if_followed_up: Duration = Duration()
    max_tries: Count = 3
    retry_after: Duration = Duration(minutes=5)
    max_sends_per_agent_hour: Count = 3
    max_sends_per_sweep: Count = 10
    stagger: Duration = Duration(seconds=30)  # between re-sends of work that a rate limit cost
    confirm_within: Duration = Duration(minutes=15)
    timeout: Duration = Duration(seconds=60)
