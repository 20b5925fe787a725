"""The ways to reach an agent, by the name that a parser's `route` gives."""

from collections.abc import Callable, Mapping

from sweeper.config import RecoveryConfig, SourceConfig
from sweeper.recovery.routes.base import Route
from sweeper.recovery.routes.pinkybot import PinkyBotRoute

# Each raises UsageError if the source's config lacks something that it needs.
ROUTES: Mapping[str, Callable[[SourceConfig, RecoveryConfig, Mapping[str, str]], Route]] = {
    "pinkybot": PinkyBotRoute,
}
