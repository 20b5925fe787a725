"""The sends of one sweep: each is checked again just before it leaves, and there is a cap on them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sweeper.errors import SweeperError
from sweeper.incidents import Action, Attempt, Remedy
from sweeper.recovery.courier import Courier, NoRouteError
from sweeper.recovery.plan import Order


@dataclass
class Dispatch:
    sent: list[Attempt] = field(default_factory=list)
    held: dict[str, Remedy] = field(default_factory=dict)  # by incident: why its re-send did not leave
    errors: list[str] = field(default_factory=list)

    def hold(self, orders: Sequence[Order], error: SweeperError) -> None:
        fault = not isinstance(error, NoRouteError)
        self.errors += [str(error)] * fault
        reason = f"It could not be sent: {error}." if fault else str(error)
        self.held |= {order.incident_id: Remedy(Action.NOTIFY, reason) for order in orders}


def dispatch(
    orders: Sequence[Order], look_again: Callable[[], Sequence[Order]], courier: Courier, limit: int
) -> Dispatch:
    done, sends = Dispatch(), 0
    for agent_id in dict.fromkeys(order.agent.agent_id for order in orders):
        due = _routable(orders, agent_id, courier, done)
        if due and sends >= limit:
            wait = Remedy(Action.WAIT, f"This sweep has made its {limit} sends. The next one goes on.")
            done.held |= {order.incident_id: wait for order in due}
        elif due and (due := _routable(look_again(), agent_id, courier, done)):
            try:
                done.sent += courier.send(due)
                sends += 1
            except SweeperError as error:
                done.hold(due, error)
    return done


def _routable(orders: Sequence[Order], agent_id: str, courier: Courier, done: Dispatch) -> list[Order]:
    routable = []
    for order in (order for order in orders if order.agent.agent_id == agent_id):
        try:
            courier.route_for(order)
            routable.append(order)
        except SweeperError as error:
            done.hold([order], error)
    return routable
