"""A bad day for two fleets, with nobody there but the hourly entry that `sweeper schedule` prints."""

import shlex
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from sweeper.cli import make_app
from sweeper.core.incidents import Action, Status
from sweeper.demo.simulation import Behaviour, Delivery, bb
from sweeper.demo.simulation.timeline import Timeline, minutes
from sweeper.store.records import load_incidents
from sweeper.store.state import read_state
from sweeper.sweep.timing import Timing
from tests.command import sweeper
from tests.recovery.scene import staged
from tests.sources.readers.harness import EFFORT

pytestmark = pytest.mark.long

MIDNIGHT = datetime(2026, 8, 18, tzinfo=UTC)
# Each letter costs a look at the fleet. So the short day's losses share few agents, and it skips its calm hours.
LONG = EFFORT > 1
HOURS = range(24) if LONG else (9, 14)
DONE_ONCE = (
    "Audit the ledger.",
    "Renew the lease.",
    "Write the digest.",
    "Book the hall.",
    "Index the maps.",
    "Index the charts.",
    "Build the site.",
    "Check the links.",
    *(("Rotate the logs.", "Sign the release.") if LONG else ()),
)
ASKED = ("Drop the old table.", "Feed the cache.")
FOR_A_PERSON = ("Price the order.", "Tag the build.")


def at(hour, minute=0):
    return MIDNIGHT + timedelta(hours=hour, minutes=minute)


def crash(agent):
    agent.begin_tool()
    yield minutes(1)
    agent.crash()
    agent.respawn()


def losses_of_a_busy_agent(scene):
    """A chat, a request and a wake die with their turns, and a hand-over fails. It is busy at every quarter past."""
    fleet, reviewer = scene.fleet, scene.reviewer
    host, clerk, scribe = map(fleet.agent, ("host", "clerk", "scribe")) if LONG else [reviewer] * 3
    digest = fleet.scheduler.add(scribe, "digest", "0 9 * * *", "Write the digest.")
    yield at(8, 30)
    host.chat("Book the hall.")
    yield from crash(host)
    scene.lead.send(reviewer, "Audit the ledger.")
    yield from crash(reviewer)
    fleet.agent("owner").send(clerk, "Renew the lease.", Delivery.HANDOFF_FAILED)
    yield at(9)
    fleet.scheduler.fire(digest, answer=None)
    yield from crash(scribe)
    for hour in range(9, 23):
        yield at(hour, 14)
        scene.occupy()
        yield at(hour, 22)
        reviewer.finish()


def rate_limit(scene):
    yield at(9, 11)
    for name in ("maps", "charts"):
        scene.lead.send(agent := scene.fleet.agent(name), f"Index the {name}.")
        agent.api_error(rate_limit=True)


def losses_that_must_not_be_resent(scene):
    """One grows too old, one is called off, one's agent is disabled, and one's never comes back."""
    feeder, admin, pricer, tagger = map(scene.fleet.agent, ("feeder", "admin", "pricer", "tagger"))
    yield at(2)
    scene.lead.send(feeder, "Feed the cache.")
    yield from crash(feeder)
    feeder.disable()
    yield at(8, 40)
    feeder.enable()
    for agent, text in ((admin, "Drop the old table."), (pricer, "Price the order.")):
        scene.lead.send(agent, text)
        yield from crash(agent)
    scene.lead.send(admin, "Wait, keep it for now.", answer="Understood.")
    pricer.disable()
    scene.lead.send(tagger, "Tag the build.")
    tagger.crash()


def bb_restarts(install):
    yield at(13, 40)
    site = install.thread("site")
    site.send("Build the site.")
    site.send("Check the links.", execution=bb.Execution("small-model", "readonly", "low", "fast"))
    install.restart_host()
    if LONG:
        install.thread("logs").queue.add("Rotate the logs.")
        install.thread("release").queue.add("Sign the release.").claim()
        install.restart_server()


def turn_away_once(server, statuses, taken):
    """The first message that holds each text gets that status, and is not stored."""
    post = server.post

    def moody(path, headers, body):
        text = next((text for text in statuses if text in body["message"]), None)
        server.behaviour = Behaviour.REFUSE if text else Behaviour.COMPLETE
        server.status = statuses.pop(text, None)
        if not text:
            taken.append((path.split("/")[2], body["message"]))
        return post(path, headers, body)

    server.post = moody


def installed_arguments(config_path):
    words = shlex.split(sweeper("schedule", "cron", "--act", "--config", config_path).out, comments=True)
    assert words[:2] == ["15", "*"]
    return words[words.index("-m") + 2 :]


def test_each_piece_is_done_once_or_put_to_its_sender_or_a_person(tmp_path):
    with (
        staged(tmp_path, start=MIDNIGHT) as scene,
        bb.Bb(tmp_path, bb.Era.AUG, MIDNIGHT) as install,
        bb.Server(install, clock=scene.fleet.clock) as bb_server,
    ):
        fleet, timeline, taken = scene.fleet, Timeline(scene.fleet), []
        scene.configure(f'tell_assigner = {str(LONG).lower()}\n[[source]]\npath = "bb"\nurl = "{bb_server.url}"')
        mishaps = {"Renew the lease.": 503, "sweeper re-sent it": 409} if LONG else {}
        turn_away_once(scene.server, mishaps, taken)
        for script in (losses_of_a_busy_agent, rate_limit, losses_that_must_not_be_resent):
            timeline.add(script(scene))
        timeline.add(bb_restarts(install))

        def live_until(end):
            while fleet.now < end:
                install.at(moment := min(end, fleet.now + minutes(1)))
                while timeline.step(moment):
                    pass
                fleet.at(max(moment, install.now))

        # Each write moves its own fleet's clock on, and sweeper's must not fall behind either.
        timing = Timing(
            lambda: max(fleet.now, install.now), lambda seconds: live_until(fleet.now + timedelta(seconds=seconds))
        )
        arguments, stays = installed_arguments(scene.config_path), {}
        for hour in HOURS:
            live_until(at(hour, 15))
            run = CliRunner().invoke(make_app(["sweep"]), arguments, obj=timing, catch_exceptions=False)
            assert run.exit_code in (0, 1), run.output
            stays[hour] = fleet.now - at(hour, 15)

        news = "\n".join(text for agent, text in taken if agent in ("lead", "owner"))
        work = [text for agent, text in taken if agent not in ("lead", "owner")]
        work += [call.text for call in bb_server.calls]
        work += [r.text for thread in install.threads.values() for r in thread.requests if r.text == "Rotate the logs."]
        pieces = (*DONE_ONCE, *ASKED, *FOR_A_PERSON)
        lines = [line for text in work for line in text.splitlines() if not line.startswith(">")]  # those only quote
        assert Counter(piece for piece in pieces for line in lines if piece in line) == Counter(DONE_ONCE)
        assert [news.count(piece) for piece in ASKED] == [1, 1]
        assert (news.count("sweeper re-sent it"), mishaps) == (4 if LONG else 0, {})
        with read_state(scene.config.state_path) as state:
            still_open = [tracked.incident for tracked in load_incidents(state, Status.OPEN)]
        left = {item.text: i.remedy.action for i in still_open if i.severity != "info" for item in i.items}
        assert left == dict.fromkeys((*ASKED, *FOR_A_PERSON), Action.NOTIFY)
        # Each entry mended its own hour's losses, and had left by the next.
        assert {entry.time.hour for entry in scene.history("resend")} == {9, 14}
        assert {entry.status for entry in scene.history("resend")} - {"failed"} == {"completed"}
        assert max(stays.values()) < minutes(56) and stays[HOURS[-1]] < minutes(1)
