"""How sweeper calls a fleet's own server."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import httpx


def call_fleet(method: str, url: str, timeout: float, **options: Any) -> "httpx.Response":
    """With no proxy from the environment, which would see the fleet's messages. Redirects are not followed."""
    import httpx  # most sweeps call nothing

    # Loading the certificates takes longer than the call, and plain HTTP has no use for them.
    plain = url.lower().startswith("http://")
    return httpx.request(method, url, timeout=timeout, trust_env=False, verify=not plain, **options)
