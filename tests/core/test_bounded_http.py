"""Against servers that never finish. A call that was not bounded would hang these tests."""

import gzip
import socket
import threading
from contextlib import contextmanager, suppress
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from sweeper.alerts.http import BusyError, Http
from sweeper.core.bounded_http import LARGEST_BODY, call
from sweeper.core.fleet_http import call_fleet

OK = b"HTTP/1.1 200 OK\r\n"


@contextmanager
def endless(start, more=b"x", gap=0.02):
    """Yields the address of a server that sends `start` and then `more` for ever. The caller must hang up on it."""
    hung_up = threading.Event()

    def serve():
        with server.accept()[0] as connection, suppress(OSError):
            connection.recv(65536)
            connection.sendall(start)
            while not hung_up.wait(gap):
                connection.sendall(more)
        hung_up.set()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}"
        assert hung_up.wait(30)


def test_dripped_headers_are_no_answer_though_the_request_may_have_arrived():
    with endless(OK + b"x-slow: ") as url, pytest.raises(httpx.ReadTimeout):
        call_fleet("POST", url, 0.5)
    with endless(OK + b"x-slow: ") as url, pytest.raises(BusyError, match="no answer within"):
        Http(url, timedelta(seconds=0.5)).request("POST", url, b"", {})


def test_a_dripped_body_leaves_the_status_for_an_alert_and_no_answer_for_a_fleet():
    with endless(OK + b"\r\n") as url:
        assert Http(url, timedelta(seconds=1)).request("POST", url, b"", {}).ok
    with endless(OK + b"\r\n") as url, pytest.raises(httpx.ReadError):
        call_fleet("POST", url, 1)


def test_a_huge_body_is_cut():
    with endless(OK + b"\r\n", b"x" * 1_000_000, gap=0) as url:
        reply = call("GET", url, 60)
    assert not reply.whole and LARGEST_BODY < len(reply.response.content) < LARGEST_BODY + 1_000_000


def test_a_body_is_never_unpacked():
    packed = gzip.compress(bytes(1_000_000))
    with endless(OK + b"content-encoding: gzip\r\ncontent-length: %d\r\n\r\n" % len(packed) + packed) as url:
        assert call("GET", url, 60).response.content == packed


def test_redirects_share_the_one_limit():
    class Slow(BaseHTTPRequestHandler):
        def do_GET(self):
            threading.Event().wait(0.05)
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.0 307 Again\r\nlocation: /again\r\n\r\n")

    with HTTPServer(("127.0.0.1", 0), Slow) as server, pytest.raises(httpx.ReadTimeout):
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            call("GET", f"http://127.0.0.1:{server.server_port}", 0.5, redirects=10**6)
        finally:
            server.shutdown()


def test_nothing_is_sent_once_a_slow_look_up_has_been_given_up(monkeypatch):
    answered, look_up = threading.Event(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda *asked: answered.wait(30) and look_up(*asked))
    with socket.create_server(("127.0.0.1", 0)) as server:
        with pytest.raises(httpx.ConnectTimeout):
            call_fleet("POST", f"http://127.0.0.1:{server.getsockname()[1]}", 0.2)
        answered.set()
        with server.accept()[0] as connection:
            assert connection.recv(100) == b""
