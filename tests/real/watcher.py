"""The command of an agent's Monitor. Like agmsg's watcher, it prints each new message as one line and marks it read."""

import os
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from sweeper.demo.simulation.agmsg.stores import Generation, open_store
from sweeper.demo.simulation.clock import Clock, Ids
from sweeper.demo.simulation.database import Journal


def watch(root, team, name):
    token = (root / "run" / f"actas.{team}__{name}.session").read_text().strip()
    clock = Clock(datetime.now(UTC))
    store = open_store(root, Generation.EVENTS, team, clock, Ids(os.getpid()), Journal.WAL)
    (root / "run" / f"watch.{token}.pid").write_text(f"{os.getpid()}\n")
    (root / "run" / f"ready.{team}__{name}").write_text(f"{token}\n")
    while True:
        for message in store.unread(team, name):
            line = f"{message.sent_at} | {team} | {message.sender} → {name} | {message.body}"
            print(line.replace("\n", "\\n"), flush=True)
            clock.move_to(datetime.now(UTC))
            store.mark_read(team, name, [message])
        time.sleep(0.5)


if __name__ == "__main__":
    watch(Path(sys.argv[1]), sys.argv[2], sys.argv[-1])
