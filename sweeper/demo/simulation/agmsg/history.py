"""Stands in for agmsg's history.sh: ROOT GENERATION TIME, then the script's own TEAM [AGENT [LIMIT]]."""

import sys
from datetime import datetime
from pathlib import Path

from sweeper.demo.simulation.agmsg.stores import Generation, on_one_line, open_store
from sweeper.demo.simulation.clock import Clock, Ids
from sweeper.demo.simulation.database import Journal


def history(root: str, generation: str, time: str, team: str, agent: str = "", limit: str = "20") -> None:
    clock = Clock(datetime.fromisoformat(time))
    store = open_store(
        root=Path(root), generation=Generation[generation], team=team, clock=clock, ids=Ids(0), journal=Journal.WAL
    )
    messages = [message for message in store.history(team) if agent in ("", message.sender, message.recipient)]
    for message in messages[-int(limit) :]:
        print(on_one_line(f"  ○ [{message.sent_at}] {message.sender} → {message.recipient}: {message.body}"))


if __name__ == "__main__":
    history(*sys.argv[1:])
