"""Storylines for sessions with no fleet."""

from datetime import datetime, timedelta

from sweeper.demo.simulation.alone.home import Home
from sweeper.demo.simulation.alone.team import LEAD, Team
from sweeper.demo.simulation.timeline import Script, minutes, seconds

NO_FLEET_LENGTH = timedelta(minutes=50)


def no_fleet(home: Home, start: datetime) -> Script:
    """The CLIs in `planner` and `orders` are killed, with a message, a teammate and a subagent at work."""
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


def working_days(home: Home) -> Script:
    """A person's sessions, for ever. Nothing is lost, though turns fail, are stopped, and leave jobs out."""
    while True:
        next_day, desk, thread = home.now + timedelta(days=1), home.session("shop"), home.thread("billing")
        desk.prompt("Start the site, and have the tests run.")
        desk.start_command("npm run dev")
        tests, review = desk.start_command("make test"), desk.start_subagent("Review yesterday's commits.")
        desk.answer("Both are running.")
        for job in (tests, review):
            yield minutes(9)
            if job.child:
                job.child.answer("Two remarks.")
            desk.job_ends(job)
            desk.take_notice(job)
            desk.answer("That went well.")
        desk.prompt("Rewrite the checkout.")
        desk.interrupt()
        desk.prompt("Have the copy checked, and look at the queue each hour.")
        team = Team(desk)
        reader, timer = team.spawn("reader", "Check the copy."), desk.add_timer("7 * * * *", "Look at the queue.")
        desk.answer("Will do.")
        thread.prompt("Have the invoices totalled.")
        child = thread.spawn("Total the invoices.")
        yield minutes(5)
        team.send("reader", LEAD, "The copy is fine.")
        for speaker in (reader, desk, child):
            speaker.answer("Done.")
        thread.hear_of(child)
        thread.answer("They come to 412.")
        for _ in range(6):
            yield minutes(58)
            desk.fire(timer, "Look at the queue.")
            desk.answer("It is empty.")
        desk.prompt("One more thing.")
        desk.api_error(rate_limit=True)
        desk.exit()
        thread.automate("Nightly digest", "Sum up the day.")
        thread.answer("A quiet day.")
        yield next_day
