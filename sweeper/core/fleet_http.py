"""Calls a fleet's own server."""

from typing import TYPE_CHECKING, Any

from sweeper.core.bounded_http import call

if TYPE_CHECKING:
    import httpx


def call_fleet(method: str, url: str, timeout: float, **options: Any) -> "httpx.Response":
    """Returns a whole answer, or raises. No redirect is followed, and no proxy sees the fleet's messages."""
    import httpx  # most sweeps call nothing

    reply = call(method, url, timeout, **options)
    if not reply.whole:
        raise httpx.ReadError(f"its answer was cut short, was too large, or took over {timeout:g} s")
    return reply.response
