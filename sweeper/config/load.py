"""Loads a config file, and makes its paths mean the same from any working directory."""

from pathlib import Path

import platformdirs
from msgspec.structs import replace

from sweeper.config.alerts import check_reports_url, is_address, named_alerts
from sweeper.config.schema import Config, SourceConfig
from sweeper.core.documents import anchor, parse_toml, read_text
from sweeper.core.errors import UsageError


def default_config_path() -> Path:
    return platformdirs.user_config_path("sweeper") / "config.toml"


def load_config(path: Path) -> Config:
    return parse_config(read_text(path), path)


def parse_config(text: str, path: Path) -> Config:
    config = parse_toml(text, Config, path)
    try:
        _check(config)
        return _anchored(config, path.absolute().parent)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None


def _anchored(config: Config, folder: Path) -> Config:
    def optional(path: str | None) -> str | None:
        return str(anchor(path, folder)) if path else None

    return replace(
        config,
        state=optional(config.state),
        parsers_dir=optional(config.parsers_dir),
        rules_dir=optional(config.rules_dir),
        source=tuple(replace(s, path=optional(s.path), key_file=optional(s.key_file)) for s in config.source),
    )


def _check(config: Config) -> None:
    if config.retention < config.lookback:
        raise ValueError("retention is shorter than lookback, so rules would judge on part of the evidence; raise it")
    if config.time_limit.total_seconds() < 1:
        raise ValueError("time_limit is under a second, so no sweep could finish; write it like 30m")
    named_alerts(config.alert)
    check_reports_url(config.reports_url)
    expected = [table.name for table in config.expect]
    if twice := [name for name in expected if expected.count(name) > 1]:
        raise ValueError(f"two expectations have the name {twice[0]!r}; give each its own name")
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
    if source.url is not None and not is_address(source.url):
        raise ValueError(f"the url of source {source.path} is not an address; write it like http://127.0.0.1:8888")
