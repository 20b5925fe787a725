"""Proves PinkyBot's key by reading sweeper's own agent, with a signature and without one."""

from collections.abc import Mapping
from dataclasses import dataclass

from sweeper.config.keys import read_key
from sweeper.core.errors import UsageError
from sweeper.setup.doctor.checks import Outcome
from sweeper.setup.pinkybot import Daemon, register_command
from sweeper.sources.finding import Source

_PATIENCE = 10.0  # seconds


@dataclass(frozen=True)
class KeyProof:
    outcome: Outcome  # FAIL if a re-send would not be taken
    text: str


def prove_key(source: Source, sender: str, environment: Mapping[str, str], *, registered: bool) -> KeyProof:
    """Tests the signing key. `registered` says whether the fleet's store has an agent named `sender`."""
    try:
        daemon = Daemon(source.config.url or "", read_key(source.config, environment), _PATIENCE)
        signed, checked = daemon.read_agent(sender, sender), daemon.checks_keys(sender)
    except UsageError as error:
        return KeyProof(Outcome.FAIL, str(error))
    if signed.status == 401 and not registered:
        return KeyProof(Outcome.FAIL, f"the daemon has no agent {sender!r}; run `{register_command(source.path)}`")
    if signed.status == 401:
        fix = f"copy PINKY_SESSION_SECRET from its .env again, and check that {sender!r} is not isolated"
        return KeyProof(Outcome.FAIL, f"the daemon refuses the key; {fix}")
    lacks_it = signed.status == 404 and sender in str(signed.body.get("detail"))
    if signed.body.get("name") != sender and not lacks_it:
        return KeyProof(Outcome.FAIL, f"the answer (HTTP {signed.status}) was not PinkyBot's; check url")
    if signed.body.get("isolated"):
        return KeyProof(Outcome.WARN, f"{sender!r} is isolated, so it reaches only the agents in its groups; undo that")
    if signed.body.get("enabled"):
        return KeyProof(Outcome.WARN, f"{sender!r} is enabled, so a reply to it starts a session; disable it")
    if not checked:
        return KeyProof(Outcome.NOTE, "the daemon takes unsigned calls, so re-sends work and the key is not proven")
    return KeyProof(Outcome.OK, f"the daemon took a read that {sender!r} signed with the key")
