"""Sends alerts to any HTTP endpoint. The request follows Standard Webhooks, and a template may shape its body."""

import base64
import hmac
import json
import re
import time
from pathlib import Path

from sweeper.alerts.channels.base import Channel, encode
from sweeper.alerts.channels.webhook_template import BodyTemplate
from sweeper.alerts.http import Answer
from sweeper.alerts.payload import payload_of, sample_message
from sweeper.config.secrets import read_secret_file
from sweeper.core.errors import UsageError
from sweeper.store.alert_messages import Message

_SHORTEST_KEY = 24  # bytes


class Webhook(Channel):
    several_keys = True
    retries_refusals = True  # in Standard Webhooks, only 410 is final

    def prepare(self) -> None:
        self._keys = [_signing_key(secret) for secret in self.key.split()]
        self._headers = _read_headers(self.alert.headers_file) if self.alert.headers_file else {}
        self.secrets += [part for value in self._headers.values() for part in value.split()]
        self.from_files.append(json.dumps(self._headers))
        self._template = BodyTemplate(self.alert.template, self.alert.content_type) if self.alert.template else None
        if self._template:
            self.from_files.append(self._template.source)
            self._template.check(payload_of(sample_message("host", self.clock())))

    def send(self, message: Message) -> None:
        payload = payload_of(message, every_field=self._template is not None)
        body = self._template.render(payload) if self._template else encode(payload)
        timestamp = str(int(time.time()))  # the receiver holds this against its own clock
        headers = {
            **self._headers,
            "content-type": self.alert.content_type,
            "webhook-id": message.id,
            "webhook-timestamp": timestamp,
        }
        if self._keys:
            signed = f"{message.id}.{timestamp}.".encode() + body
            digests = (base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in self._keys)
            headers["webhook-signature"] = " ".join(f"v1,{digest}" for digest in digests)
        self.checked(self.http.request("POST", self.url, body, headers))

    def is_own(self, answer: Answer) -> bool:
        return not answer.is_sign_in_page


def _signing_key(secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < _SHORTEST_KEY:
        raise UsageError('its key is not a signing secret; make one with: echo "whsec_$(openssl rand -base64 32)"')
    return key


def _read_headers(path: Path) -> dict[str, str]:
    headers = {}
    for number, line in enumerate(read_secret_file("headers_file", path).splitlines(), start=1):
        if found := re.fullmatch(r"\s*([A-Za-z0-9_-]+)\s*:\s*([ -~]*?)\s*", line):
            headers[found[1].lower()] = found[2]
        elif line.strip() and not line.lstrip().startswith("#"):
            raise UsageError(f"{path}: line {number} is not a header; write it like Authorization: Bearer abc")
    return headers
