"""Carries out the policy's orders: fetches each original, stores the intent, sends, and stores the outcome."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sweeper.config import RecoveryConfig
from sweeper.errors import SourceError, SweeperError
from sweeper.incidents import Attempt, SendStatus
from sweeper.readers.sqlite_rows import read_value
from sweeper.recovery.letter import Enclosure, write_letter
from sweeper.recovery.plan import Order
from sweeper.recovery.routes import route_named
from sweeper.recovery.routes.base import Route, Setup
from sweeper.sources import Source
from sweeper.store.actions import save_attempts
from sweeper.store.state import State
from sweeper.times import Clock

_MOST_ITEMS = 10  # in one message; the rest wait for the next sweep


class NoRouteError(SweeperError):
    """The agent belongs to no fleet that sweeper can send through. That is a limit, and no fault."""


class Courier:
    def __init__(
        self,
        state: State,
        sources: Sequence[Source],
        limits: RecoveryConfig,
        environment: Mapping[str, str],
        clock: Clock,
    ) -> None:
        self._state, self._limits, self._environment, self._clock = state, limits, environment, clock
        self._sources = {source.name: source for source in sources}

    def route_for(self, order: Order) -> Route:
        source = self._sources.get(order.agent.fleet or "")
        make = route_named(source.parser.spec.route or "") if source and source.parser else None
        if not source or not make or not order.work.origin:
            raise NoRouteError(f"No fleet among the sources can carry it to {order.agent.agent}.")
        return make(Setup(order.agent, source, self._limits, self._limits, self._environment))

    def send(self, orders: Sequence[Order]) -> list[Attempt]:
        """`orders` are for one agent. An error before the intent is stored uses up no try."""
        route = self.route_for(orders[0])
        orders = orders[:_MOST_ITEMS]
        letter = write_letter([Enclosure(order, self._original(order)) for order in orders])
        send_id, now = uuid.uuid4().hex[:12], self._clock()
        intents = [
            Attempt(
                send_id=send_id,
                incident_id=order.incident_id,
                item_id=order.item.id,
                agent=order.agent.agent,
                agent_id=order.agent.agent_id,
                route=route.name,
                marker=order.marker,
                number=order.number,
                status=SendStatus.INTENDED,
                detail="",
                created_at=now,
            )
            for order in orders
        ]
        save_attempts(self._state, intents)
        receipt = route.send(letter)
        attempts = [replace(intent, status=receipt.status, detail=receipt.detail) for intent in intents]
        save_attempts(self._state, attempts)
        return attempts

    def _original(self, order: Order) -> str:
        """The evidence has its secrets masked, so the text to send comes from the fleet's own store."""
        origin, parser = order.work.origin, self._sources[order.agent.fleet or ""].parser
        assert origin and parser
        text = read_value(parser.spec.tables[origin.stream], Path(origin.file), origin.key, origin.column)
        if text is None:
            raise SourceError(
                f"{origin.file}: no longer holds row {origin.key}, so it was not re-sent; send it by hand"
            )
        return text or order.item.text  # a fleet may put its own words in place of an empty prompt
