"""Loads a config file, and makes its paths mean the same from any working directory."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
from msgspec.structs import replace

from sweeper.config.schema import Config, SourceConfig
from sweeper.documents import parse_toml, read_text
from sweeper.errors import UsageError


def default_config_path() -> Path:
    return platformdirs.user_config_path("sweeper") / "config.toml"


def load_config(path: Path) -> Config:
    config = parse_toml(read_text(path), Config, path)
    try:
        _check(config)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    folder = path.absolute().parent
    return replace(
        config,
        state=config.state and _anchor(config.state, folder),
        parsers_dir=config.parsers_dir and _anchor(config.parsers_dir, folder),
        rules_dir=config.rules_dir and _anchor(config.rules_dir, folder),
        source=tuple(
            replace(s, path=_anchor(s.path, folder), key_file=s.key_file and _anchor(s.key_file, folder))
            for s in config.source
        ),
    )


def _anchor(path: str, folder: Path) -> str:
    # os.path, unlike pathlib, leaves an unknown ~user alone, to be reported as a missing path.
    return str(folder / os.path.expanduser(path))  # noqa: PTH111


def _check(config: Config) -> None:
    if config.retention < config.lookback:
        raise ValueError("retention is shorter than lookback, so rules would judge on part of the evidence; raise it")
    if config.time_limit.total_seconds() < 1:
        raise ValueError("time_limit is under a second, so no sweep could finish; write it like 30m")
    names = [source.name for source in config.source if source.name]
    for source in config.source:
        if names.count(source.name or "") > 1:
            raise ValueError(f"two sources are named {source.name!r}; give each its own name")
        _check_source(source)


def _check_source(source: SourceConfig) -> None:
    if not source.path.strip():
        raise ValueError("a source has an empty path; name its folder")
    if source.key_env and source.key_file:
        raise ValueError(f"source {source.path} has both key_env and key_file; keep one")
    if source.url is not None and not _is_address(source.url):
        raise ValueError(f"the url of source {source.path} is not an address; write it like http://127.0.0.1:8888")


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
