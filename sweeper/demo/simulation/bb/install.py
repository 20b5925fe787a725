"""A whole bb data directory, with its server and one host."""

from datetime import UTC, datetime
from pathlib import Path

from sweeper.demo.simulation.bb.host import Host
from sweeper.demo.simulation.bb.store import Store
from sweeper.demo.simulation.bb.terms import Era
from sweeper.demo.simulation.bb.thread import Thread
from sweeper.demo.simulation.database import Journal
from sweeper.demo.simulation.install import Install

_START = datetime(2026, 8, 18, 9, 0, tzinfo=UTC)


class Bb(Install):
    """A bb install, whose data directory is `<folder>/bb`."""

    def __init__(
        self,
        folder: Path,
        era: Era = Era.AUG,
        start: datetime = _START,
        *,
        seed: int = 0,
        journal: Journal = Journal.WAL,
    ) -> None:
        super().__init__(start, seed)
        self.era, self.folder, self.root = era, folder, folder / "bb"
        self.store = Store(self.root, era, self.clock, self.ids, journal)
        self.host = Host(self.store)
        self.threads: dict[str, Thread] = {}
        # The port that the log names. Nothing can listen on this one; a `Server` puts its own here.
        self.port = 0
        self._listen()
        self.host.start()

    def close(self) -> None:
        self.store.db.close()

    def at(self, moment: datetime) -> None:
        super().at(moment)
        self.host.heartbeat()

    def thread(self, title: str, parent: Thread | None = None, *, prompt: str | None = None) -> Thread:
        """Makes a new thread, idle after its first turn. A child is still in that turn, since its end is news."""
        thread = self._register(Thread(self.store, self.host, title, parent))
        thread.send(prompt or f"You look after this: {title}.")
        if not parent:
            thread.finish("Ready.")
        return thread

    def fork(self, source: Thread) -> Thread:
        origin = {"source_thread_id": source.id, "origin_kind": "fork"}
        fork = self._register(Thread(self.store, self.host, f"{source.title} (fork)", None, **origin))
        fork.events.copy(source.id)
        return fork

    def drain(self) -> None:
        for thread in self.threads.values():
            thread.queue.drain()

    def kill_server(self) -> None:
        """Kills the server, which logs nothing and frees no claim."""
        self.host.lose_server()

    def start_server(self) -> None:
        self._listen()
        self.host.connect()

    def restart_server(self, downtime: float = 8) -> None:
        self.kill_server()
        self.wait(downtime)
        self.start_server()

    def restart_host(self, downtime: float = 20) -> None:
        """Restarts the host daemon. Running turns are cut off, and never resumed."""
        if self.host.connected:
            self.host.kill()
        self.wait(downtime)
        self.host.start()
        for thread in [thread for thread in self.threads.values() if thread.status == "active"]:
            thread.interrupt("host-daemon-restarted")

    def _register(self, thread: Thread) -> Thread:
        self.threads[thread.id] = thread
        return thread

    def _listen(self) -> None:
        bound = {"bindHost": "127.0.0.1"} if self.era > Era.MAY else {}
        self.store.log.write("Server listening", 30, port=self.port, dataDir="/srv/bb", **bound)
