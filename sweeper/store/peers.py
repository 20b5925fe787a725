"""Reads when each of the other hosts last swept. Hosts watch each other, since none can report its own silence."""

import queue
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from sweeper.config import Config
from sweeper.config.schema import PeerConfig
from sweeper.core.errors import StateError
from sweeper.store.heartbeat import HEARTBEAT, Heartbeat, read_heartbeat

_PATIENCE = 5.0  # seconds


@dataclass(frozen=True)
class Peer:
    """Another host's last sweep. The field names are the columns of `facts.peers`."""

    host: str
    path: str
    max_silence_s: float
    last_sweep_at: datetime | None = None
    exit_status: int | None = None
    problem: str | None = None  # why its last sweep is not known

    def is_silent(self, now: datetime) -> bool:
        return self.last_sweep_at is None or abs(now - self.last_sweep_at) > timedelta(seconds=self.max_silence_s)


def look_at_peers(config: Config, patience: float = _PATIENCE) -> list[Peer]:
    return [_read_peer(peer, patience) for peer in config.peer]


def _read_peer(peer: PeerConfig, patience: float) -> Peer:
    path, limit = str(peer.state), peer.max_silence.total_seconds()
    found = _read(peer.state, patience)
    if isinstance(found, str):
        return Peer(peer.host or path, path, limit, problem=found)
    return Peer(peer.host or found.host, path, limit, found.ended_at, found.exit_status)


def _read(folder: Path, patience: float) -> Heartbeat | str:
    """Reads a heartbeat in a thread, since the mount of a host that is down can block for ever."""
    answers: queue.SimpleQueue[Heartbeat | str] = queue.SimpleQueue()
    stuck, name = f"{folder}: does not answer; check that host, and the mount", f"peer {folder}"
    if any(thread.name == name for thread in threading.enumerate()):
        return stuck
    thread = threading.Thread(target=lambda: answers.put(_heartbeat(folder)), name=name, daemon=True)
    thread.start()
    thread.join(patience)
    return stuck if answers.empty() else answers.get()


def _heartbeat(folder: Path) -> Heartbeat | str:
    try:
        return read_heartbeat(folder) or f"{folder}: has no {HEARTBEAT}; check that it is mounted or copied, and swept"
    except StateError as error:
        return str(error)
