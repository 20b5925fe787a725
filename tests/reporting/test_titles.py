"""bb's thread titles go wherever its ids are shown, as text, and no record holds them in place of an id."""

import json
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from sweeper.config import load_config
from sweeper.core.incidents import Fact
from sweeper.core.times import system_clock
from sweeper.core.titles import in_prose, titles_of, with_titles
from sweeper.demo.simulation.bb import Bb
from sweeper.sweep.run import sweep
from tests.alerts.loopback import Clock, Service
from tests.command import sweeper

TITLES = {"thr_a1": "Port, then test", "lead": "The lead"}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("thr_a1 lost it, and thr_a1 is idle.", "thr_a1 (Port, then test) lost it, and thr_a1 is idle."),
        ("Ask thr_a1.", "Ask thr_a1 (Port, then test)."),
        ("thr_a1 (Port, then test) has failed", None),
        ("Run `bb thread stop thr_a1`", None),
        ("DELETE /threads/thr_a1/queue, thr_a1.log, --thread=thr_a1, thr_a12", None),
        ("This may lead to a loss", None),
    ],
)
def test_an_id_in_a_sentence(text, shown):
    assert in_prose(text, TITLES) == (shown or text)


def test_quotations_and_commands_stay_as_they_are(build):
    item, fix = build.item(sender="lead", text="Tell thr_a1"), Fact("To release", "bb stop thr_a1")
    shown = with_titles(build.incident(agent="thr_a1, other", items=(item,), facts=(fix,)), TITLES)
    assert shown.agent == "thr_a1 (Port, then test), other"
    assert (shown.items, shown.facts) == ((replace(item, sender="lead (The lead)"),), (fix,))


def test_a_title_is_one_short_line_and_never_anothers():
    rows = [("a", "One\n`two` " + "x" * 90), ("b", "B"), ("c", "Here"), ("c", "There"), ("d", " ")]
    assert titles_of({"agent": a, "title": t} for a, t in rows) == {"a": f"One 'two' {'x' * 19}..."}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder, services = tmp_path_factory.mktemp("titles"), [Service(Clock()), Service(Clock())]
    with Bb(folder, start=system_clock() - timedelta(minutes=40)) as bb:
        lead, child = bb.thread("The plan"), bb.thread("<b>Refunds\x1b[2J")
        child.send("Port the export.", sender=lead.id)
        child.fail("unauthorized")
    alerts = [f'[[alert]]\nkind = "webhook"\nurl = "{service.url}"\n' for service in services]
    config = folder / "config.toml"
    head = f'state = "state"\nrules.daemon_down.enabled = false\n[[source]]\npath = "{bb.root}"\n'
    config.write_text(f"{head}{''.join(alerts)}include_text = false\n")
    (incident,) = sweep(load_config(config)).incidents
    for service in services:
        service.stop()
    return SimpleNamespace(config=config, incident=incident, id=child.id, lead=lead.id, services=services)


@pytest.mark.parametrize(
    "command",
    ["sweep", "incidents", "status", "show {1}", "trace {1}", "timeline {0}", "owed {0}", "report --format markdown"],
)
def test_each_command_shows_both_titles(swept, command):
    run = sweeper(*command.format(swept.id, swept.incident.id).split(), "--config", swept.config)
    assert rf"{swept.id} (<b>Refunds\x1b[2J)" in run.prose and f"{swept.lead} (The plan)" in run.prose


def test_the_pages_show_them_as_text(swept):
    for name in ("index", swept.incident.id):
        page = (swept.config.parent / f"state/reports/{name}.html").read_text()
        assert rf"{swept.id} (&lt;b&gt;Refunds\x1b[2J)" in page and "<b>Refunds" not in page


def test_records_keep_the_id_alone(swept):
    run = sweeper("incidents", "--json", "--config", swept.config)
    assert json.loads(run.out)["incidents"][0]["agent"] == swept.id and "Refunds" not in run.out


def test_an_alert_has_them_in_its_words_unless_it_is_to_carry_no_text(swept):
    (told,), (terse,) = (service.bodies for service in swept.services)
    assert f"{swept.id} (<b>Refunds" in told["data"]["title"] and "(The plan)" in told["data"]["text"]
    assert told["data"]["incidents"][0]["agent"] == swept.id
    assert "Refunds" not in json.dumps(terse) and "The plan" not in json.dumps(terse)
