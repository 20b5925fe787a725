"""Finds a source's signing key, and the config's other secrets. No message here ever holds one."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import asdict

from sweeper.config.schema import Config, SourceConfig
from sweeper.config.secrets import read_address, read_secret, read_secret_file
from sweeper.core.errors import UsageError

_ENV_LINE = re.compile(r"(?m)^[ \t]*(?:export[ \t]+)?PINKY_SESSION_SECRET[ \t]*=(.*)")


def read_key(source: SourceConfig, environment: Mapping[str, str]) -> str:
    if source.key_file:
        key = _bare_key(read_secret_file(f"key_file of source {source.path}", Path(source.key_file)))
        if "\n" in key:
            raise UsageError(f"{source.key_file}: has several lines, and no PINKY_SESSION_SECRET; keep only the key")
        if not key:
            raise UsageError(f"{source.key_file}: the key file is empty; put the fleet's signing key in it")
        return key
    if not source.key_env:
        raise UsageError(f"source {source.path} has no signing key; set key_file or key_env for it")
    if not environment.get(source.key_env):
        # The name is left out: people paste the key itself there by mistake.
        raise UsageError(
            f"the variable that key_env names for source {source.path} is not set; set it, or use key_file"
        )
    return _bare_key(environment[source.key_env])


def _bare_key(text: str) -> str:
    """Takes the key alone, its line of a .env or the whole of that file, and drops quotes as the daemon does."""
    line = _ENV_LINE.search(text)
    return (line[1] if line else text).strip().strip("\"'").strip()


def known_keys(config: Config, environment: Mapping[str, str]) -> list[str]:
    """Lists every secret that can be read, for masking. One that cannot is reported when a send needs it."""
    keys = []
    for source in config.source:
        with suppress(UsageError):
            keys.append(read_key(source, environment))
    return [*keys, *_alert_secrets(config, environment)]


def _alert_secrets(config: Config, environment: Mapping[str, str]) -> Iterator[str]:
    """Yields the secrets of the channels and the ping.

    An agent that was asked to set sweeper up has them in its transcript.
    """
    ping = config.monitoring
    addresses = [(ping.ping_url, ping.ping_url_env, ping.ping_url_file)]
    for alert in config.alert:
        addresses.append((alert.url, alert.url_env, alert.url_file))
        with suppress(UsageError):
            yield from read_secret("key", alert.key_env, alert.key_file, environment).split()
    for given, variable, file in addresses:
        with suppress(UsageError):
            parts = urlsplit(url := given or read_address("url", variable, file, environment))
            if parts.path.strip("/") or parts.query:  # a server's name alone is no secret
                yield url


def secrets_from_environment(config: Config) -> list[str]:
    """Lists the keys in use, such as key_env, that name a variable. A scheduler does not pass those on."""
    return sorted({key for key, _ in _settings(config) if key.endswith("_env")})


def secret_files(config: Config) -> list[Path]:
    return sorted({Path(value) for key, value in _settings(config) if key.endswith("_file")})


def _settings(config: Config) -> list[tuple[str, Any]]:
    tables = (*config.source, *config.alert, config.monitoring)
    return [(key, value) for table in tables for key, value in asdict(table).items() if value]
