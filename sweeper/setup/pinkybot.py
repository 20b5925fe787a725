"""Registers sweeper's own agent in PinkyBot.

Daemons after April 2026 take their secret only from a registered agent.
"""

import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from sweeper.core.errors import SourceError, UsageError, first_line
from sweeper.core.fleet_http import call_fleet
from sweeper.recovery.routes.pinkybot import signed_headers
from sweeper.sources.readers.sqlite_open import ChangedError, open_database

_DISPLAY_NAME = "sweeper (re-sends lost work)"  # by which to tell this agent from a working one of the same name


@dataclass(frozen=True)
class Answer:
    status: int
    body: dict[str, Any]


@dataclass(frozen=True)
class Daemon:
    url: str
    key: str
    timeout: float

    def call(self, caller: str | None, method: str, path: str, body: object = None) -> Answer:
        """Makes one call, unsigned if there is no `caller`."""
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


def register_sender(daemon: Daemon, sender: str, signer: str | None) -> str:
    """Registers `sender` and disables it, and says what was done. It is safe to repeat."""
    caller = sender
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


def _keep_from_becoming_main(daemon: Daemon, caller: str, sender: str) -> None:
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


def register_command(root: Path) -> str:
    """Gives the command to paste, with the install's oldest agent that the daemon takes its secret from."""
    for path in sorted(root.glob("data/*_agents.db")):
        with suppress(SourceError, ChangedError), open_database(path) as database:
            isolates = database.fetch("SELECT 1 FROM pragma_table_info('agents') WHERE name = 'isolated'")
            condition = "isolated IS NOT 1" if isolates else "true"
            for (name,) in database.fetch(f"SELECT name FROM agents WHERE {condition} ORDER BY enabled DESC, rowid"):
                return f"sweeper register --as {shlex.quote(str(name))}"
    return "sweeper register --as AGENT"
