"""Writes a first config. Secrets go in private files beside it, which cron can read and which need not be shared."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from sweeper.config.alerts import KINDS, is_address
from sweeper.config.load import parse_config
from sweeper.core.documents import suggest, write_text
from sweeper.core.errors import UsageError, first_line
from sweeper.core.resources import template_environment
from sweeper.recovery.routes import REGISTRARS
from sweeper.sources.discover import Found

_BY_HOST = {"hooks.slack.com": "slack", "discord.com": "discord", "discordapp.com": "discord", "ntfy.sh": "ntfy"}
URL_KINDS = [name for name, kind in KINDS.items() if kind.needs == ("url",)]


@dataclass(frozen=True)
class Channel:
    kind: str
    url: str


@dataclass(frozen=True)
class Draft:
    path: Path
    sources: Sequence[Found]
    state: Path
    act: bool = False
    channels: Sequence[Channel] = ()
    ping_url: str | None = None
    tmux: bool = False  # whether re-sends may be pasted into a CLI's pane
    key_file: Path | None = None  # one that the person already has

    def secret(self, name: str) -> Path:
        return self.path.with_name(f"{self.path.stem}.secrets") / name

    @property
    def key_files(self) -> dict[Found, Path]:
        """Where the signing key is to be, for each fleet that needs one."""
        fleets = [source for source in self.sources if source.route in REGISTRARS]
        names = _numbered([fleet.kind for fleet in fleets])
        return {fleet: self.key_file or self.secret(f"{name}.key") for fleet, name in zip(fleets, names, strict=True)}


def parse_channel(text: str) -> Channel:
    """Reads `URL` or `KIND=URL`. No error repeats the text, which is a secret."""
    kind, _, url = text.strip().partition("=")
    if not (url and kind.isalpha()):
        kind, url = "", text.strip()
    if kind in KINDS and kind not in URL_KINDS:
        raise UsageError(f"a {kind} alert needs more than an address; add it to the config, as docs/alerts.md shows")
    if kind and kind not in URL_KINDS:
        raise UsageError(f"unknown kind of alert; {suggest(kind, URL_KINDS)}")
    if not is_address(url):
        raise UsageError("the alert's address is not one; begin it with https://, or write it like ntfy=https://...")
    return Channel(kind or _BY_HOST.get(urlsplit(url).hostname or "", "webhook"), url)


def write_draft(draft: Draft) -> None:
    names = _numbered([channel.kind for channel in draft.channels])
    channels = {draft.secret(f"{name}.url"): channel for name, channel in zip(names, draft.channels, strict=True)}
    secrets = {path: channel.url for path, channel in channels.items()}
    secrets |= {draft.secret("ping.url"): draft.ping_url} if draft.ping_url else {}
    text = _render(draft, channels)
    parse_config(text, draft.path)
    try:
        draft.secret("any").parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path, secret in secrets.items():
            write_text(path, f"{secret}\n")
        for path in () if draft.key_file else draft.key_files.values():
            path.touch(mode=0o600)
        write_text(draft.path, text)
    except OSError as error:
        raise UsageError(f"{draft.path}: cannot be written ({first_line(error)}); give --config another path") from None


def _render(draft: Draft, channels: dict[Path, Channel]) -> str:
    environment = template_environment(Path(__file__).parent, keep_trailing_newline=True)
    environment.filters["path"] = lambda path: _quoted(_shortened(path, draft.path.parent))
    environment.filters["quoted"] = _quoted
    return environment.get_template("config.toml.j2").render(draft=draft, channels=channels, keys=draft.key_files)


def _shortened(path: Path, folder: Path) -> str:
    if path.parent.parent == folder and path.parent.suffix == ".secrets":
        return str(path.relative_to(folder))
    return f"~/{path.relative_to(Path.home())}" if Path.home() in path.parents else str(path)


def _quoted(text: str) -> str:
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise UsageError(f"{text!a}: is not a UTF-8 name, so no config can hold it; rename it")
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _numbered(names: Sequence[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}-{seen[name]}"
