"""The options that every command takes."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from msgspec.structs import asdict, replace

from sweeper.config import Config, SourceConfig, default_config_path, default_state_path, load_config
from sweeper.config.schema import GivenFolder, NamedConfig
from sweeper.core.errors import ConfigError, StateError, UsageError
from sweeper.store.heartbeat import read_heartbeat, written_here
from sweeper.store.state import is_unswept, read_state
from sweeper.store.sweeps import has_live_sweep, load_sources

T = TypeVar("T")

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="The config file. Default: sweeper/config.toml in your config folder."
    ),
]
StateOption = Annotated[
    Path | None,
    typer.Option("--state", metavar="DIR", help="Where evidence, the ledger and reports are kept."),
]
StatesOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--state", metavar="DIR", help="A state folder. Repeat it to take in other hosts', copied or mounted."
    ),
]
PathsArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="PATH", help="Folders to sweep, recognised by content. Nothing else is read."),
]
ActOption = Annotated[
    bool, typer.Option("--act", help="Re-send proven loss. Without it, or recovery enabled in the config, none is.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def expand(path: Path) -> Path:
    """Expands `~`.

    No shell expands the `~` in `--state=~/x`. An unknown `~user` is left alone, to be reported as missing.
    """
    return Path(os.path.expanduser(path))  # noqa: PTH111


def parse_flag(flag: str, text: str, parse: Callable[[str], T]) -> T:
    try:
        return parse(text)
    except ValueError as error:
        raise UsageError(f"{flag}: {error}") from None


def find_config(config_file: Path | None) -> Path | None:
    """Returns the file that was named, or else the default one if it is there."""
    if config_file is None:
        return default_config_path() if default_config_path().exists() else None
    return expand(config_file)


def require_config(config_file: Path | None, *, exists: bool = True) -> Path:
    path = expand(config_file or default_config_path())
    if exists and not path.exists():
        raise UsageError(f"{path}: there is no such config; run `sweeper init` to write one, or give --config")
    return path


def configure(config_file: Path | None, state: Path | None, *, use_default: bool = True) -> Config:
    path = find_config(config_file) if config_file or use_default else None
    config = load_config(path) if path else Config()
    if path and config_file:
        config = NamedConfig(**asdict(config), file=str(path.absolute()))
    return replace(config, state=str(expand(state))) if state else config


def configure_as_swept(config_file: Path | None, state: Path | None) -> Config:
    """Loads the config for a state.

    With no config to list the sources, they are the folders that live sweeps into the state were given.
    """
    config = configure(config_file, state)
    if config.source or is_unswept(config.state_path):
        return config
    with read_state(config.state_path) as opened:
        swept = load_sources(opened) if has_live_sweep(opened) and written_here(opened.folder) else []
    return replace(config, source=tuple(SourceConfig(path=path, kind=kind, name=name) for name, kind, path in swept))


def configure_sources(
    config_file: Path | None, state: Path | None, paths: Sequence[Path], *, act: bool = False, copy: bool = False
) -> Config:
    """Loads the config for a command that sweeps.

    PATHs replace the config's sources and peers. One that the config names too keeps its name, url and key.

    To act they need even the default config: its state knows what has been sent, and under which names.
    """
    by_hand = bool(paths) and not config_file and not act
    config = configure(config_file, state, use_default=not by_hand)
    if paths:
        configured = {os.path.realpath(source.path): source for source in config.source}
        given = [os.path.realpath(expand(path)) for path in paths]
        left_out = sorted(configured.keys() - set(given))
        if left_out and len(left_out) < len(configured) and not config_file and not state:
            raise UsageError(
                f"{find_config(None)}: also names {left_out[0]}, and to act on part of a fleet would misjudge it; "
                "give no folders, or all of them"
            )
        sources = tuple(GivenFolder(**asdict(configured.get(path) or SourceConfig(path=path))) for path in given)
        config = replace(config, source=sources, peer=())
    if not (config.source or config.peer or config.expect):
        raise UsageError(
            "there is nothing to sweep; give folders, as in `sweeper sweep ~/PinkyBot ~/.claude`, "
            "or run `sweeper init` to list them in a config"
        )
    # Folders named by hand are swept without the config's thresholds and rules, so they must not close its incidents.
    if (copy or (by_hand and find_config(None))) and not config.state:
        return replace(config, state=_state_apart(config))
    return config


def _state_apart(config: Config) -> str:
    """Names a state for this set of folders, beside the live fleet's."""
    folders = "\0".join(sorted(source.path for source in config.source))
    return str(default_state_path() / "copies" / hashlib.sha256(os.fsencode(folders)).hexdigest()[:12])


@contextmanager
def naming(config_file: Path | None) -> Iterator[None]:
    """Puts the config's name to a fault that was found in it after loading."""
    try:
        yield
    except ConfigError as error:
        raise UsageError(f"{find_config(config_file)}: {error}") from None


def configure_each(config_file: Path | None, states: Sequence[Path] | None) -> list[Config]:
    """Makes a config for each state, whose `host` is the one that swept it. No two have the same."""
    config = configure(config_file, None)
    folders = {os.path.realpath(folder): folder for folder in map(expand, states or [config.state_path])}
    configs: dict[str, Config] = {}
    for folder in folders.values():
        host = name = _host_of(folder) or (config.host if len(folders) == 1 else folder.resolve().name)
        for number in range(2, len(folders) + 1):
            name = f"{host}-{number}" if name in configs else name
        configs[name] = replace(config, state=str(folder), host=name)
    return list(configs.values())


def _host_of(folder: Path) -> str | None:
    with suppress(StateError):  # the ledger may be readable all the same
        if beat := read_heartbeat(folder):
            return beat.host
    return None
