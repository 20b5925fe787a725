"""Storylines for sessions with no fleet."""

from datetime import datetime, timedelta

from sweeper.demo.simulation.alone.home import Home
from sweeper.demo.simulation.alone.team import Team
from sweeper.demo.simulation.timeline import Script, minutes, seconds

NO_FLEET_LENGTH = timedelta(minutes=50)


def no_fleet(home: Home, start: datetime) -> Script:
    """Plays two deaths with no fleet.

    The CLIs in `planner` and `orders` are killed, with a message, a teammate and a subagent at work.
    """
    yield start
    planner, orders = home.session("planner"), home.session("orders")
    planner.prompt("Get the orders release ready.")
    yield seconds(20)
    planner.send(orders, "Page the order list, and tell me when that is merged.")
    orders.shell_call("make test")
    Team(planner).spawn("auditor", "Check our dependencies against the advisories.").shell_call("make audit")
    planner.start_subagent("List the licences that we ship.")
    planner.answer("All three are under way. I will report when they finish.")
    yield minutes(3)
    orders.resume()
    yield start + NO_FLEET_LENGTH
