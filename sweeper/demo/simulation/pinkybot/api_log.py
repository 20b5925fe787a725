"""The daemon's `api.log`: lines with no timestamp, rotated by copy and truncate."""

import gzip
import json
import re
from http import HTTPStatus
from pathlib import Path

from sweeper.demo.simulation.clock import Clock, Ids, iso
from sweeper.demo.simulation.pinkybot.terms import Era

_BOT_TOKEN = re.compile(rb"\d{8,10}:[A-Za-z0-9_-]{30,}")
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class ApiLog:
    def __init__(self, folder: Path, era: Era, clock: Clock, ids: Ids) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / "api.log"
        self._era, self._clock, self._ids = era, clock, ids

    def write(self, *lines: str) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
        self._clock.touch(self.path)

    def request(self, method: str, path: str, status: int = 200, caller: str = "") -> None:
        peer = f"127.0.0.1:{self._ids.port()}"
        self.write(f'INFO:     {peer} - "{method} {path} HTTP/1.1" {status} {_PHRASES.get(status, "")}')
        if self._era is Era.LATE:
            entry = {"ts": iso(self._clock.tick()), "method": method, "path": path, "status": status, "caller": caller}
            with self.path.with_name("access.log").open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry | {"gate": "internal"}) + "\n")

    def noise(self, lines: int = 5) -> None:
        """Logs the dashboard's polling, which is most of a real log."""
        for number in range(lines):
            self.request("GET", ("/agents", "/activity?limit=20", "/tasks")[number % 3])

    def leak_token(self) -> str:
        """Logs a made-up bot token the way that a real one gets there, and returns it."""
        token = f"70{self._ids.port()}123:AA{self._ids.hex(33)}"
        self.write(f"telegram: poll error: 502 Bad Gateway for url 'https://api.telegram.org/bot{token}/getUpdates'")
        return token

    def rotate(self) -> Path:
        """Rotates the log. Tokens are replaced on the way, so the archive's bytes and offsets are its own."""
        stamps = (f"{self._clock.now:%Y-%m-%d}", f"{self._clock.now:%Y-%m-%dT%H%M%SZ}")
        names = [*stamps, *(f"{stamps[1]}.{number}" for number in range(1, 100))]
        archive = next(path for name in names if not (path := self.path.with_name(f"api.log.{name}.gz")).exists())
        with self.path.open("r+b") as live:
            archive.write_bytes(gzip.compress(_BOT_TOKEN.sub(b"<redacted>", live.read()), mtime=0))
            live.truncate(0)
        self._clock.touch(archive)
        self._clock.touch(self.path)
        return archive
