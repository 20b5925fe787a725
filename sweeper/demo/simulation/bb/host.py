"""The host daemon, as the server's records show it."""

from sweeper.demo.simulation.bb.store import Store, milliseconds

_TABLE = "host_daemon_sessions"
_LEASE_MS = 30_000


class Host:
    name = "workstation"

    def __init__(self, store: Store) -> None:
        self._store = store
        self.id = store.new_id("host")
        self.connected = False
        self._instance = self._session = ""

    def start(self) -> None:
        self._instance = self._store.ids.uuid()
        self.connect()
        identity = {"hostId": self.id, "hostName": self.name, "instanceId": self._instance}
        self._store.host_log.write("Host daemon started", identity=identity)

    def connect(self) -> None:
        """Opens a session. With no `start` before it, the daemon is the same one, and its turns have survived."""
        self._close("replaced")
        row = {"host_id": self.id, "instance_id": self._instance, "host_name": self.name, "status": "active"}
        self._session, self.connected = self._store.add(_TABLE, "hses", **row), True
        self.heartbeat()
        for message in ("Session opened", "Daemon WebSocket opened"):
            self._store.log.write(message, sessionId=self._session, hostId=self.id)

    def heartbeat(self) -> None:
        if self.connected:
            now = milliseconds(self._store.clock.now)
            lease = {"last_heartbeat_at": now, "lease_expires_at": now + _LEASE_MS, "updated_at": now}
            self._store.db.update(_TABLE, {"id": self._session}, **lease)

    def kill(self) -> None:
        self._store.log.write("Daemon WebSocket closed", sessionId=self._session)
        self._close("daemon-disconnect")

    def lose_server(self) -> None:
        """Cuts the host off from its server. A dead server leaves the session `active`, and only its lease runs out."""
        self.connected = False
        self._store.host_log.write("Disconnected from server")

    def _close(self, reason: str) -> None:
        if self._session:
            closed = {"status": "closed", "closed_at": self._store.stamp(), "close_reason": reason}
            self._store.change(_TABLE, self._session, **closed)
        self._session, self.connected = "", False
