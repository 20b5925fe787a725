"""The ways to reach an agent. `fleet` in the config stands for the one that the agent's parser names as its `route`."""

from collections.abc import Mapping

from sweeper.recovery.routes.agmsg import AgmsgRoute
from sweeper.recovery.routes.base import Registrar, Route
from sweeper.recovery.routes.bb import BbRoute
from sweeper.recovery.routes.codex_queue import CodexQueueRoute
from sweeper.recovery.routes.command import CommandRoute
from sweeper.recovery.routes.pinkybot import PinkyBotRoute
from sweeper.recovery.routes.tmux import TmuxRoute

ROUTES: Mapping[str, type[Route]] = {
    route.name: route for route in (PinkyBotRoute, BbRoute, AgmsgRoute, CodexQueueRoute, TmuxRoute, CommandRoute)
}
REGISTRARS: Mapping[str | None, Registrar] = {
    name: route.registrar for name, route in ROUTES.items() if route.registrar
}
