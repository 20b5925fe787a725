"""Stands in for agmsg's send.sh: ROOT GENERATION TIME, then the script's own TEAM FROM TO BODY [--force]."""

import json
import secrets
import sys
from datetime import datetime
from pathlib import Path

from sweeper.demo.simulation.agmsg.stores import Generation, open_store
from sweeper.demo.simulation.clock import Clock, Ids
from sweeper.demo.simulation.database import Journal


def send(root: str, generation: str, time: str, team: str, sender: str, recipient: str, body: str, *rest: str) -> None:
    if not body:
        sys.exit("Error: the body is empty")
    if rest[:1] != ("--force",):
        _check_roster(Path(root), team, {"from": sender, "to": recipient})
    clock, ids = Clock(datetime.fromisoformat(time)), Ids(secrets.randbits(64))
    store = open_store(
        root=Path(root), generation=Generation[generation], team=team, clock=clock, ids=ids, journal=Journal.WAL
    )
    store.add(team, sender, recipient, body.rstrip("\n"))
    print(f"Sent to {recipient} in team {team}")


def _check_roster(root: Path, team: str, names: dict[str, str]) -> None:
    config = root / "teams" / team / "config.json"
    if not config.is_file():
        sys.exit(f"Error: team '{team}' has no registered agents")
    for role, name in names.items():
        if name not in json.loads(config.read_text(encoding="utf-8"))["agents"]:
            sys.exit(f"Error: {role} agent '{name}' is not registered in team '{team}'")


if __name__ == "__main__":
    send(*sys.argv[1:])
