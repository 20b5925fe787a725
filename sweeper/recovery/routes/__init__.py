"""The ways to reach an agent. `fleet` in the config stands for the one that the agent's parser names as its `route`."""

from importlib import import_module
from importlib.util import find_spec

from sweeper.recovery.routes.base import Route

_CLASSES = {
    "pinkybot": "PinkyBotRoute",
    "bb": "BbRoute",
    "agmsg": "AgmsgRoute",
    "codex_queue": "CodexQueueRoute",
    "tmux": "TmuxRoute",
    "command": "CommandRoute",
}


def route_named(name: str) -> type[Route] | None:
    module = name.replace("-", "_")
    if module not in _CLASSES or not find_spec(f"{__name__}.{module}"):
        return None
    route: type[Route] = getattr(import_module(f"{__name__}.{module}"), _CLASSES[module])
    return route
