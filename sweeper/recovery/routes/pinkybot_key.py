"""Signs calls to PinkyBot, registers sweeper's own agent there, and proves the key.

Daemons after April 2026 take their secret only from a registered agent.
"""

import base64
import hashlib
import hmac
import shlex
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sweeper.config.keys import read_key
from sweeper.config.recovery import RecoveryConfig
from sweeper.core.checks import Outcome
from sweeper.core.errors import SourceError, UsageError, first_line
from sweeper.core.fleet_http import call_fleet
from sweeper.recovery.routes.base import KeyProof, Registrar
from sweeper.sources.finding import Source
from sweeper.sources.readers.sqlite_open import ChangedError, open_database

_DISPLAY_NAME = "sweeper (re-sends lost work)"  # by which to tell this agent from a working one of the same name
_PATIENCE = 10.0  # seconds, for a proof


def sign(key: str, caller: str, method: str, path: str, timestamp: int) -> str:
    signed = f"{caller}\n{method}\n{path}\n{timestamp}"
    digest = hmac.new(key.encode(), signed.encode(), hashlib.sha256).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def check_caller(name: str) -> None:
    if not name.isascii():
        raise UsageError(f"{name!r} cannot sign a call, since the name goes in a header; use a name in ASCII")


def signed_headers(key: str, caller: str, method: str, path: str) -> dict[str, str]:
    check_caller(caller)
    timestamp = int(time.time())  # the daemon holds this against its own clock
    signature = sign(key, caller, method, path, timestamp)
    return {"x-pinky-agent": caller, "x-pinky-timestamp": str(timestamp), "x-pinky-signature": signature}


@dataclass(frozen=True)
class Answer:
    status: int
    body: dict[str, Any]


@dataclass(frozen=True)
class _Daemon:
    url: str
    key: str
    timeout: float

    def call(self, caller: str | None, method: str, path: str, body: object = None) -> Answer:
        """Makes one call, unsigned if there is no `caller`."""
        import httpx  # most sweeps send nothing

        headers = signed_headers(self.key, caller, method, path) if caller else {}
        try:
            response = call_fleet(method, self.url.rstrip("/") + quote(path), self.timeout, json=body, headers=headers)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise UsageError(f"the daemon does not answer ({first_line(error)}); start it, or check url") from None
        with suppress(ValueError, TypeError):
            return Answer(response.status_code, dict(response.json()))
        return Answer(response.status_code, {})

    def read_agent(self, caller: str | None, name: str) -> Answer:
        return self.call(caller, "GET", f"/agents/{name}")

    def checks_keys(self, name: str) -> bool:
        return self.read_agent(None, name).status == 401


class PinkyBotRegistrar(Registrar):
    fleet = "PinkyBot"
    key_step = "Unless it is there, put the daemon's PINKY_SESSION_SECRET, from its environment or .env, in:"
    register_step = (
        "Add a disabled agent named sweeper. The daemon takes that call only in the name of an agent that it knows:"
    )

    def command(self, root: Path) -> str:
        """Gives the command to paste, with the install's oldest agent that the daemon takes its secret from."""
        for path in sorted(root.glob("data/*_agents.db")):
            with suppress(SourceError, ChangedError), open_database(path) as database:
                isolates = database.fetch("SELECT 1 FROM pragma_table_info('agents') WHERE name = 'isolated'")
                condition = "isolated IS NOT 1" if isolates else "true"
                for (name,) in database.fetch(
                    f"SELECT name FROM agents WHERE {condition} ORDER BY enabled DESC, rowid"
                ):
                    return f"sweeper register --as {shlex.quote(str(name))}"
        return "sweeper register --as AGENT"

    def register(self, url: str, key: str, recovery: RecoveryConfig, signer: str | None) -> str:
        """Registers the sender and disables it."""
        daemon = _Daemon(url, key, recovery.timeout.total_seconds())
        caller = sender = recovery.sender
        if (found := daemon.read_agent(sender, sender)).status == 401 and signer:
            caller, found = signer, daemon.read_agent(signer, sender)
        if found.status == 401 and not signer:
            raise UsageError(
                f"the daemon refuses a call from {sender!r}; give --as an agent that it knows, or mend the key"
            )
        if found.status == 404:
            _keep_from_becoming_main(daemon, caller, sender)
            found = daemon.call(caller, "POST", "/agents", {"name": sender, "display_name": _DISPLAY_NAME})
        agent = _agent(found, caller, sender)
        if agent.get("isolated"):
            raise UsageError(
                f"its agent {sender!r} is isolated, so it cannot reach the others; change that in the dashboard"
            )
        if not agent.get("enabled"):
            return f"{sender} is already registered, and disabled."
        if agent.get("display_name") != _DISPLAY_NAME:
            raise UsageError(
                f"it has an enabled agent named {sender!r}, which may be at work; disable it in the dashboard, "
                "or set another `sender` under [recovery]"
            )
        _agent(daemon.call(sender, "PUT", f"/agents/{sender}", {"enabled": False}), sender, sender)
        return f"{sender} is now registered, and disabled so that a reply to it starts no session."

    def prove_key(self, source: Source, sender: str, environment: Mapping[str, str], *, registered: bool) -> KeyProof:
        """Reads sweeper's own agent, with a signature and without one."""
        try:
            daemon = _Daemon(source.config.url or "", read_key(source.config, environment), _PATIENCE)
            signed, checked = daemon.read_agent(sender, sender), daemon.checks_keys(sender)
        except UsageError as error:
            return KeyProof(Outcome.FAIL, str(error))
        if signed.status == 401 and not registered:
            return KeyProof(Outcome.FAIL, f"the daemon has no agent {sender!r}; run `{self.command(source.path)}`")
        if signed.status == 401:
            fix = f"copy PINKY_SESSION_SECRET from its .env again, and check that {sender!r} is not isolated"
            return KeyProof(Outcome.FAIL, f"the daemon refuses the key; {fix}")
        lacks_it = signed.status == 404 and sender in str(signed.body.get("detail"))
        if signed.body.get("name") != sender and not lacks_it:
            return KeyProof(Outcome.FAIL, f"the answer (HTTP {signed.status}) was not PinkyBot's; check url")
        if signed.body.get("isolated"):
            return KeyProof(
                Outcome.WARN, f"{sender!r} is isolated, so it reaches only the agents in its groups; undo that"
            )
        if signed.body.get("enabled"):
            return KeyProof(Outcome.WARN, f"{sender!r} is enabled, so a reply to it starts a session; disable it")
        if not checked:
            return KeyProof(Outcome.NOTE, "the daemon takes unsigned calls, so re-sends work and the key is not proven")
        return KeyProof(Outcome.OK, f"the daemon took a read that {sender!r} signed with the key")


def _keep_from_becoming_main(daemon: _Daemon, caller: str, sender: str) -> None:
    """Keeps sweeper from becoming the main agent.

    A daemon that checks keys also makes a new agent the fleet's main one, if there is none.
    """
    if daemon.checks_keys(sender) and not daemon.call(caller, "GET", "/agents").body.get("main_agent"):
        raise UsageError(f"it has no main agent, so {sender!r} would become that; first choose one in the dashboard")


def _agent(answer: Answer, caller: str, name: str) -> dict[str, Any]:
    if answer.status == 200 and answer.body.get("name") == name:
        return answer.body
    fix = {
        401: f"check the key, and that {caller!r} is one of its agents and is not isolated",
        403: "give --as an agent that is not isolated",
        422: "set a `sender` of lower-case letters, digits, - and _ under [recovery]",
    }.get(answer.status, "check that url names this PinkyBot, and look at its log")
    raise UsageError(f"the daemon answered HTTP {answer.status} and not with the agent {name!r}; {fix}")
