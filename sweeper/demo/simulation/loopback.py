"""A JSON server on a free loopback port."""

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, Self

# A status and a body. None closes the connection with no answer.
Answer = tuple[int, object] | None


class Loopback(ABC):
    """Serves inside a `with` block, one request at a time."""

    def __init__(self) -> None:
        self._http = HTTPServer(("127.0.0.1", 0), lambda *arguments: _Handler(self, *arguments))
        self._thread = threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True)
        self.port = self._http.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._http.shutdown()
        self._thread.join()
        self._http.server_close()

    @abstractmethod
    def handle(self, method: str, path: str, headers: Mapping[str, str], body: Mapping[str, Any]) -> Answer:
        """Answers one request. Header names are in lower case. A body that is no JSON object arrives empty."""


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def __init__(self, owner: Loopback, *arguments: Any) -> None:
        self._owner = owner
        with suppress(ConnectionError):  # a caller may be killed while it waits for its answer
            super().__init__(*arguments)

    def _serve(self) -> None:
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))))
        except ValueError:
            body = None
        headers = {name.lower(): value for name, value in self.headers.items()}
        path = self.path.partition("?")[0]
        if answer := self._owner.handle(self.command, path, headers, body if isinstance(body, dict) else {}):
            payload = json.dumps(answer[1]).encode()
            self.send_response(answer[0])
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(payload)))
            self.end_headers()
            self.wfile.write(payload)

    do_GET = do_POST = do_PUT = do_DELETE = _serve

    def log_message(self, format: str, *arguments: Any) -> None:
        """Keeps the server's log off stderr."""
