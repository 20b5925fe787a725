"""A loopback HTTP server that a test can script, and a clock that only moves when something sleeps."""

import json
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

START = datetime(2026, 3, 4, 12, 0, tzinfo=UTC)
DROP = "take the request, and close the connection without an answer"


class Clock:
    def __init__(self, now=START):
        self.now, self.slept = now, []

    def __call__(self):
        return self.now

    def skip(self, **span):
        self.now += timedelta(**span)

    def sleep(self, seconds):
        self.slept.append(seconds)
        self.skip(seconds=seconds)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class RefusedError(Exception):
    """Carries a status, a body and perhaps headers."""


def require(condition, *answer):
    if not condition:
        raise RefusedError(*answer)


class Service:
    """Takes anything. A subclass enforces one real service's limits in `serve`."""

    kind, path, key, settings = "webhook", "/hook/s3cretpath", None, {}

    def __init__(self, clock):
        self.clock, self.requests, self.taken = clock, [], []
        self.script = []  # answers to give first, in turn
        self.outage = None  # the answer to give after those, for as long as it is set
        self.gate = threading.Event()  # clear it, and every request hangs
        self.gate.set()
        self.arrived = threading.Semaphore(0)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self.root + self.path
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def serve(self, request):
        return 200, "OK"

    def stop(self):
        self.gate.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def bodies(self):
        return [request.json for request in self.taken if request.body]

    def _answer(self, request):
        self.requests.append(request)
        self.arrived.release()
        self.gate.wait(30)
        scripted = self.script.pop(0) if self.script else self.outage
        if scripted and scripted is not DROP:
            return scripted
        try:
            answer = self.serve(request)
        except RefusedError as refusal:
            return refusal.args
        self.taken.append(request)
        return None if scripted else answer

    def _handler(self):
        service = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                target, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                answer = service._answer(
                    Request(self.command, target.path, dict(parse_qsl(target.query)), headers, body)
                )
                if answer is None:
                    return
                status, content, *more = answer
                data = (content if isinstance(content, str) else json.dumps(content)).encode()
                try:
                    self.send_response(status)
                    for name, value in {"content-length": len(data), **(more[0] if more else {})}.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(data)
                except ConnectionError:
                    pass  # the client timed out, as the test meant it to

            do_GET = do_POST = do_PATCH = answer

            def log_message(self, *_):
                pass

        return Handler
