import base64
from urllib.parse import parse_qs

import pytest
from standardwebhooks import Webhook as Verifier

from sweeper.store.outbox import Condition
from tests.alerts.cases import MARKUP, incident, many, saying
from tests.alerts.loopback import DROP, Service

OTHER_KEY = "whsec_" + base64.b64encode(b"k" * 24).decode()


def test_the_payload_holds_the_incident_as_json_prints_it(rig, hook):
    rig.sweep(incident())
    [body] = hook.bodies
    [sent] = body["data"]["incidents"]
    assert (body["type"], body["timestamp"], body["data"]["host"]) == ("incident.opened", "2026-03-04T12:00:00Z", "pi4")
    assert (sent["id"], sent["event"], sent["remedy"]["action"]) == ("aaa111", "opened", "resend")
    assert sent["items"][0]["text"] == "Please review the parser change."


def test_a_digest_too_large_to_list_says_how_many_there_are(rig, hook):
    rig.sweep(*many(300))
    data = hook.bodies[0]["data"]
    assert 50 < len(data["incidents"]) < data["incident_count"] == 300


def test_a_retry_has_the_same_id_and_body(rig, hook):
    hook.script = [DROP]
    rig.sweep(incident())
    first, second = hook.requests
    assert (first.headers["webhook-id"], first.body) == (second.headers["webhook-id"], second.body)


@pytest.mark.parametrize("between", ["\n", "\r\n", "\n\n", " "])
def test_while_a_secret_is_replaced_both_verify(rig, hook, between):
    (rig.folder / "webhook.key").write_bytes(f"{OTHER_KEY}{between}{hook.key}\n".encode())
    rig.tables[0] |= {"key_env": None, "key_file": "webhook.key"}
    rig.sweep(incident())
    [request] = hook.taken
    assert Verifier(OTHER_KEY).verify(request.body, request.headers)["type"] == "incident.opened"


def test_the_wrong_secret_does_not_verify(rig, hook):
    rig.environment["KEY_0"] = OTHER_KEY
    rig.sweep(incident())
    assert (hook.taken, rig.status.condition) == ([], Condition.DEAD)


def test_a_secret_of_the_wrong_form_is_explained_and_not_shown(rig, hook):
    rig.environment["KEY_0"] = "hunter2!"
    assert "openssl rand" in rig.status.problem
    assert "hunter2" not in rig.status.problem


def test_a_redirect_is_not_followed(rig, hook):
    other = rig.serve()
    hook.outage = (307, "", {"location": other.url})
    rig.sweep(incident())
    assert (other.requests, rig.status.condition) == ([], Condition.DEAD)


def test_the_address_and_headers_can_come_from_files_however_saved(rig):
    service = rig.add(Service, url=None, url_file="url", headers_file="headers")
    (rig.folder / "url").write_bytes(b"\xef\xbb\xbf" + service.url.encode() + b"\r\n")
    (rig.folder / "headers").write_bytes(b"# ours\r\nAuthorization: Bearer abc123\r\n\r\n")
    rig.sweep(incident())
    assert service.taken[0].headers["authorization"] == "Bearer abc123"
    assert "webhook-signature" not in service.taken[0].headers


def templated(rig, source, **settings):
    (rig.folder / "body.j2").write_text(source)
    return rig.add(Service, template="body.j2", **settings)


def test_a_json_template_cannot_be_broken_by_fleet_text(rig):
    source = """{% set first = data.incidents[0] %}
        {"a": "{{ first.title }}", "b": {{ first.title | tojson }}, "n": {{ first.items | length }}}"""
    service = templated(rig, source)
    rig.sweep(saying(MARKUP, copies=2))
    assert service.bodies == [{"a": MARKUP, "b": MARKUP, "n": 2}]


def test_a_template_finds_every_field_in_a_large_digest(rig):
    service = templated(rig, '{"count": {{ data.incident_count }}, "do": "{{ data.incidents[-1].remedy.action }}"}')
    rig.sweep(*many(60))
    assert (service.bodies, rig.status.problem) == ([{"count": 60, "do": "resend"}], None)


def test_a_form_template_is_escaped_as_a_form(rig):
    service = templated(rig, "t={{ data.incidents[0].title }}", content_type="application/x-www-form-urlencoded")
    rig.sweep(saying(MARKUP, copies=1))
    assert parse_qs(service.taken[0].body.decode()) == {"t": [MARKUP]}


@pytest.mark.parametrize(
    ("source", "cause"), [("\n{{ data.", "line 2"), ('"{{ data.hots }}"', "hots"), ("{{ type }}", "does not give JSON")]
)
def test_a_bad_template_is_named_and_the_alert_waits_for_its_mending(rig, source, cause):
    service = templated(rig, source)
    rig.sweep(incident())
    assert "body.j2" in rig.status.problem
    assert cause in rig.status.problem
    (rig.folder / "body.j2").write_text('"{{ type }}"')
    rig.sweep(incident())
    assert service.bodies == ["incident.opened"]
