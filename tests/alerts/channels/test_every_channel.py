"""What holds for all channels, each against a server that enforces its service's limits."""

from dataclasses import replace

import pytest

from sweeper.alerts.trial import try_channels
from sweeper.config.alerts import KINDS
from sweeper.store.outbox import Condition
from tests.alerts.cases import MARKUP, closed, incident, many, saying, suspected
from tests.alerts.services import SERVICES

pytestmark = pytest.mark.parametrize("shape", SERVICES, ids=lambda shape: shape.kind)


def assert_all_taken(rig, service):
    assert service.taken == service.requests != []
    assert (rig.status.problem, rig.status.waiting, rig.status.refused) == (None, 0, 0)


def test_each_step_of_an_incident_is_taken_and_names_it_and_the_host(rig, shape):
    assert {service.kind for service in SERVICES} == set(KINDS)
    service = rig.add(shape)
    for step in (suspected(), incident(), closed(incident())):
        before = len(service.taken)
        rig.sweep(step)
        assert b"aaa111" in service.taken[before].body
        assert b"pi4" in service.taken[before].body
    assert_all_taken(rig, service)


@pytest.mark.parametrize("text", [MARKUP * 20, "🙂" * 2500, '&<"\\' * 700], ids=["markup", "wide", "escaped"])
def test_long_and_awkward_text_fits_after_escaping(rig, shape, text):
    service = rig.add(shape)
    rig.sweep(saying(text, copies=12))
    rig.sweep(*(saying(text, f"b{place:05}", copies=1) for place in range(20)))
    assert_all_taken(rig, service)


def test_a_burst_is_one_request(rig, shape):
    service = rig.add(shape)
    rig.sweep()
    rig.sweep(*many(120))
    assert len(service.requests) == 1
    assert_all_taken(rig, service)


def test_an_outage_loses_nothing(rig, shape):
    service = rig.add(shape)
    service.outage = (503, "<html>Service Unavailable</html>")
    rig.sweep(incident())
    assert (rig.status.condition, rig.status.waiting) == (Condition.BUSY, 1)
    assert "HTTP 503;" in rig.status.problem
    service.outage = None
    rig.sweep(incident(), seconds=30)
    assert sum(request.method == "POST" for request in service.taken) == 1
    assert (rig.status.condition, rig.status.waiting) == (Condition.OK, 0)


def test_retry_after_is_obeyed(rig, shape):
    service = rig.add(shape)
    service.script = [(429, "slow down", {"retry-after": 120})]
    rig.sweep(incident())
    rig.sweep(seconds=10)
    assert len(service.requests) == 1
    rig.sweep(seconds=111)
    assert rig.status.waiting == 0


def test_a_refusal_marks_it_dead_and_shows_no_secret(rig, shape):
    service = rig.add(shape)
    service.outage = (403, f"forbidden: {service.path} {shape.key or ''}")
    rig.sweep(incident())
    rig.sweep(seconds=30)
    assert len(service.requests) == 2
    assert (rig.status.condition, rig.status.waiting) == (Condition.DEAD, 1)
    stored = "".join(rig.state.ledger.iterdump())
    for secret in filter(None, ("s3cretpath", shape.key)):
        assert secret not in rig.status.problem + stored


def test_a_test_alert_is_taken(rig, shape):
    service = rig.add(shape)
    assert [check.problem for check in try_channels(rig.config, (), rig.around)] == [None]
    assert b"Nothing is wrong" in service.taken[0].body
    assert_all_taken(rig, service)


@pytest.mark.parametrize("included", [True, False])
def test_message_text_leaves_the_host_only_if_included(rig, shape, included):
    service = rig.add(shape, include_text=included)
    rig.sweep(incident())
    assert (b"review the parser" in service.taken[0].body) is included
    assert included or b"stream closed" not in service.taken[0].body


def test_a_200_from_a_sign_in_page_or_a_proxy_is_no_delivery(rig, shape):
    service = rig.add(shape)
    # A webhook's receiver may answer anything else.
    for page in ("<html><h1>Sign in</h1></html>", *(() if shape.kind == "webhook" else ("Welcome to the proxy",))):
        service.outage = (200, page)
        rig.sweep(incident(), hours=1)
        assert (rig.status.condition, rig.status.waiting, rig.status.refused) == (Condition.DEAD, 1, 0)


def test_an_alert_links_to_its_served_report(rig, shape):
    service, rig.extra = rig.add(shape), 'reports_url = "https://pi4.example/reports/"'
    rig.sweep(replace(saying("x" * 3000, copies=2), report="/home/ada/state/reports/aaa111.html"))
    body, link = service.taken[0].body.decode(), "https://pi4.example/reports/aaa111.html"
    live = {
        "webhook": f'"report_url":"{link}"',
        "slack": f"<{link}|",
        "discord": f"```\\n[Open the report](<{link}>)",
        "telegram": f'</pre>\\n<a href=\\"{link}\\">',
        "ntfy": f'"click":"{link}"',
        "pagerduty": f'"href":"{link}"',
        "alertmanager": f'"generatorURL":"{link}"',
        "github": f"[Open the report](<{link}>)",
    }
    assert live[shape.kind] in body and "Report: /home" not in body
    rig.sweep(*many(5))
    assert b"https://pi4.example/reports/index.html" in service.taken[1].body
