"""Makes every HTTP call of sweeper's, within one limit on its time and one on its size.

httpx's own timeout is for each read, so a server that sends a byte now and then can hold a call for ever.
"""

import socket
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

if TYPE_CHECKING:
    import httpx

LARGEST_BODY = 16_000_000  # bytes
_REDIRECTS = (301, 302, 307, 308)


@dataclass(frozen=True)
class Reply:
    response: "httpx.Response"
    whole: bool  # if not, its body is as much as arrived


def call(
    method: str, url: str, timeout: float, *, trust_env: bool = False, redirects: int = 0, **options: Any
) -> Reply:
    """Returns within `timeout` seconds, which cover the look-up of the name, each redirect and the body.

    Up to `redirects` are followed, on the same server only. `trust_env` honours the environment's proxy and
    certificates. It raises httpx's errors; after `ConnectError` or `ConnectTimeout`, nothing was or will be sent.
    """
    import httpx  # most sweeps call nothing

    exchange, outcome = _Exchange(), Future[None]()
    client = _client(url, timeout, trust_env)

    def run() -> None:
        try:
            with client:
                exchange.run(client, method, url, redirects, options)
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # the look-up of a name cannot be interrupted
    try:
        ended = bool(wait([outcome], timeout).done)
    finally:
        connected = exchange.hang_up()
    error = outcome.exception() if ended else None
    if head := exchange.head:
        headers = [(name, value) for name, value in head.headers.raw if name.lower() != b"content-encoding"]
        response = httpx.Response(head.status_code, headers=headers, content=bytes(exchange.body))
        return Reply(response, whole=ended and not error and len(exchange.body) <= LARGEST_BODY)
    raise error or (httpx.ReadTimeout if connected else httpx.ConnectTimeout)(f"timed out after {timeout:g} s")


def same_server(url: str, target: str) -> str | None:
    """Returns the address that `target` names from `url`, if a key meant for `url` may go there too."""
    joined = urljoin(url, target)
    return joined if urlsplit(joined)[:2] == urlsplit(url)[:2] else None


def _client(url: str, timeout: float, trust_env: bool) -> "httpx.Client":
    import ssl

    import httpx

    # Loading the certificates costs more than the call. A context with none can verify nothing, and so is safe.
    plain = not trust_env and url.lower().startswith("http://")
    verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else True
    headers = {"accept-encoding": "identity"}  # a small compressed body can unpack to any size
    try:
        return httpx.Client(timeout=timeout, headers=headers, trust_env=trust_env, verify=verify)
    except (ImportError, OSError, ValueError, httpx.InvalidURL):  # their text may hold the proxy's password
        raise httpx.ConnectError("the proxy or the certificates that the environment names cannot be used") from None


class _Exchange:
    """One call, which another thread can end by shutting its sockets."""

    def __init__(self) -> None:
        self.head: httpx.Response | None = None
        self.body = bytearray()
        self._sockets: list[socket.socket] = []
        self._lock, self._over = threading.Lock(), False

    def run(self, client: "httpx.Client", method: str, url: str, redirects: int, options: dict[str, Any]) -> None:
        for left in range(redirects, -1, -1):
            with client.stream(method, url, extensions={"trace": self._trace}, **options) as response:
                follows = left and response.status_code in _REDIRECTS
                if follows and (moved := same_server(url, response.headers.get("location", ""))):
                    url = moved
                    continue
                self.head = response
                for chunk in response.iter_raw():
                    self.body += chunk
                    if len(self.body) > LARGEST_BODY:
                        break
                return

    def hang_up(self) -> bool:
        """Returns whether it had connected."""
        with self._lock:
            self._over = True
        for connection in self._sockets:
            with connection, suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        return bool(self._sockets)

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if not event.endswith(".connect_tcp.complete"):
            return
        stream = info["return_value"]
        with self._lock:
            if self._over:  # the caller has been told that nothing was sent
                stream.close()
                raise TimeoutError
            self._sockets.append(stream.get_extra_info("socket").dup())  # TLS takes the original over
