"""Lists each agent's routes, in the order to try them, and whether each works now."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sweeper.config import Config
from sweeper.config.settings import settings_for
from sweeper.core.errors import UsageError, first_line
from sweeper.core.facts import AgentFacts
from sweeper.recovery.routes import ROUTES
from sweeper.recovery.routes.base import Condition, Readiness, Route, Setup
from sweeper.sources.finding import Source


@dataclass(frozen=True)
class RouteReport:
    name: str
    shares: str  # with the fleet's own delivery
    condition: Condition
    detail: str


def readiness(route: Route) -> Readiness:
    try:
        return route.check()
    except UsageError as error:
        return Readiness(Condition.UNSET, str(error))
    except Exception as error:  # one broken route must not keep the next from being tried
        return Readiness(Condition.DOWN, f"it could not be checked ({first_line(error)})")


@dataclass(frozen=True)
class Router:
    config: Config
    sources: Sequence[Source]
    environment: Mapping[str, str]

    def fleet_route(self, agent: AgentFacts) -> Route | None:
        return next(self._made(agent, ["fleet"]), None)

    def routes(self, agent: AgentFacts) -> list[Route]:
        return list(self._made(agent, settings_for(self.config, agent).route_names))

    def survey(self, agent: AgentFacts) -> list[RouteReport]:
        """Checks the routes that fit this agent. It sends nothing."""
        checked = [(route, readiness(route)) for route in self.routes(agent)]
        return [
            RouteReport(r.name, r.shares, c.condition, c.detail)
            for r, c in checked
            if c.condition is not Condition.UNFIT
        ]

    def _made(self, agent: AgentFacts, names: Sequence[str]) -> Iterator[Route]:
        fleet = next((source for source in self.sources if source.name == agent.fleet), None)
        own = fleet.route if fleet else None
        setup = Setup(agent, fleet, settings_for(self.config, agent), self.config.recovery, self.environment)
        for name in names:
            if make := ROUTES.get((own or "") if name == "fleet" else name):
                yield make(setup)
