"""The config keys of alerts, `[[alert]]`, and of the watch on sweeper itself, `[monitoring]`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import field
from msgspec.structs import fields

from sweeper.config.values import Count, Name
from sweeper.core.documents import Duration, Table, suggest
from sweeper.core.incidents import Severity


@dataclass(frozen=True)
class Kind:
    """The keys of one kind of channel. `url` and `key` stand for each way of giving them."""

    needs: tuple[str, ...]
    takes: tuple[str, ...] = ()


KINDS = {
    "webhook": Kind(("url",), ("key", "template", "content_type", "headers_file", "remind_every", "digest_over")),
    "slack": Kind(("url",), ("remind_every", "digest_over")),
    "discord": Kind(("url",), ("thread_id", "remind_every", "digest_over")),
    "telegram": Kind(("key", "chat_id"), ("url", "thread_id", "remind_every", "digest_over")),
    "ntfy": Kind(("url",), ("topic", "key", "remind_every", "digest_over")),
    "pagerduty": Kind(("key",), ("url", "digest_over")),
    "alertmanager": Kind(("url",), ("key", "extra_labels", "expires_after")),
    "github": Kind(("key", "repo"), ("url", "labels", "public_text", "digest_over")),
}
_WAYS = {"url": ("url", "url_env", "url_file"), "key": ("key_env", "key_file")}
_PARTICULAR = sorted({key for kind in KINDS.values() for key in (*kind.needs, *kind.takes)})


class AlertConfig(Table, kw_only=True, frozen=True):
    kind: str
    name: Name | None = None
    url: str | None = None
    url_env: str | None = None
    url_file: Path | None = None
    key_env: str | None = None
    key_file: Path | None = None
    timeout: Duration = Duration(seconds=15)

    min_severity: str = "warning"
    rules: tuple[str, ...] = ()  # these four hold shell patterns
    except_rules: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    except_agents: tuple[str, ...] = ()
    include_text: bool = True  # whether the text of messages and log lines leaves the host
    remind_every: Duration = Duration(hours=4)  # 0s for never
    mend_within: Duration = Duration(hours=1)  # how long sweeper may work on a loss before anyone is paged
    digest_over: Count = 3

    template: Path | None = None
    content_type: str = "application/json"
    headers_file: Path | None = None
    chat_id: int | str | None = None
    thread_id: int | str | None = None
    topic: str | None = None
    extra_labels: dict[str, str] = field(default_factory=dict)
    expires_after: Duration = Duration(hours=4)
    repo: str | None = None
    labels: tuple[str, ...] = ()
    public_text: bool = False  # whether a public repository gets the text too

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"unknown alert kind {self.kind!r}; {suggest(self.kind, KINDS)}")
        if self.min_severity not in list(Severity):
            choices = [severity.value for severity in Severity]
            raise ValueError(f"unknown min_severity {self.min_severity!r}; {suggest(self.min_severity, choices)}")
        for key in _PARTICULAR:
            self._check_given(key)
        self._check_values()

    def _check_given(self, key: str) -> None:
        kind, ways = KINDS[self.kind], _WAYS.get(key, (key,))
        given = [way for way in ways if getattr(self, way) not in (None, "", (), {}, _DEFAULTS[way])]
        if len(given) > 1:
            raise ValueError(f"the {self.kind} alert has both {given[0]} and {given[1]}; keep one")
        if key in kind.needs and not given:
            raise ValueError(f"the {self.kind} alert has no {key}; set {' or '.join(ways)}")
        if given and key not in (*kind.needs, *kind.takes):
            raise ValueError(f"{given[0]} means nothing to an alert of kind {self.kind}; remove it")

    def _check_values(self) -> None:
        if self.url and not is_address(self.url):
            raise ValueError(f"the url of the {self.kind} alert is not an address; begin it with https://")
        if not self.timeout or not self.expires_after:
            raise ValueError(f"the {self.kind} alert has a timeout or expires_after of 0s; raise it")
        if self.repo and not re.fullmatch(r"[\w.-]+/[\w.-]+", self.repo, re.ASCII):
            raise ValueError("repo is not a repository; write it like owner/name")
        if self.thread_id is not None and not re.fullmatch(r"[0-9]+", str(self.thread_id)):
            raise ValueError("thread_id is not a number; copy the id of the thread or topic")
        for label in self.extra_labels:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", label):
                raise ValueError(f"{label!r} in extra_labels is not a label name; use letters, digits and _")


_DEFAULTS = {key.name: key.default for key in fields(AlertConfig)}


class MonitoringConfig(Table, kw_only=True, frozen=True):
    ping_url: str | None = None
    ping_url_env: str | None = None
    ping_url_file: Path | None = None
    textfile: Path | None = None

    def __post_init__(self) -> None:
        if sum(map(bool, (self.ping_url, self.ping_url_env, self.ping_url_file))) > 1:
            raise ValueError("only one of ping_url, ping_url_env and ping_url_file may be set; keep one")
        if self.ping_url and not is_address(self.ping_url):
            raise ValueError("ping_url is not an address; begin it with https://")
        if self.textfile and self.textfile.suffix != ".prom":
            raise ValueError("textfile does not end in .prom, so node_exporter would pass it over; rename it")

    @property
    def pings(self) -> bool:
        return bool(self.ping_url or self.ping_url_env or self.ping_url_file)


def named_alerts(alerts: Sequence[AlertConfig]) -> dict[str, AlertConfig]:
    """Returns the channels by the name that the outbox knows each by.

    With none it is the kind: `slack`, then `slack-2`.
    """
    named: dict[str, AlertConfig] = {}
    seen: Counter[str] = Counter()
    for alert in alerts:
        seen[alert.kind] += not alert.name
        name = alert.name or (alert.kind if seen[alert.kind] == 1 else f"{alert.kind}-{seen[alert.kind]}")
        if name in named:
            raise ValueError(f"two alerts are named {name!r}; give each its own name")
        named[name] = alert
    return named


def check_reports_url(url: str | None) -> None:
    """Checks `reports_url`.

    It goes into every alert, inside each service's markup, so it may hold neither a password nor any markup.
    """
    if url is not None and not (is_address(url) and re.fullmatch(r"[\w.~:/%\[\]-]{1,200}", url, re.ASCII)):
        raise ValueError(
            "reports_url is not the plain address of a folder; write it like https://example.org/reports, "
            "with no password, query or space"
        )


def is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
