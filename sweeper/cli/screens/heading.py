"""Prints what every answer says first: as of when it holds, and in which zone. It also formats times and files."""

import re
import shlex
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from pathlib import PurePath
from typing import TYPE_CHECKING

from sweeper.core.times import as_utc, show_duration, show_time, show_zone
from sweeper.core.titles import in_prose
from sweeper.forensics.citations import Citation
from sweeper.reporting.as_json import to_json
from sweeper.reporting.screen import Screen

if TYPE_CHECKING:
    from sweeper.forensics.model import Model

BOUND = "~"
BOUND_NOTE = f"{BOUND} marks a time that is only a bound: its line carries none."


@dataclass(frozen=True)
class Setting:
    model: "Model"
    zone: tzinfo
    arguments: tuple[str, ...] = ()  # what makes another command look at the same

    def command(self, *words: str) -> str:
        return shlex.join(("sweeper", *words, *self.arguments))

    @property
    def several_hosts(self) -> bool:
        return len(self.model.hosts) > 1

    def as_of(self) -> str:
        """Says as of when the answer holds. An old state must not pass for the present."""
        parts = []
        for host in self.model.hosts:
            swept = " (the last sweep)" if host.swept_at == host.now else ""
            if host.judged_at:
                swept = f" (nothing has changed since it was judged at {show_time(host.judged_at, self.zone)})"
            how = swept if host.live else " (a copy)"
            parts.append(f"{show_time(host.now, self.zone)}{how}{f' on {host.name}' if self.several_hosts else ''}")
        return f"As of {', '.join(parts)}. Times are {show_zone(self.zone)}."

    def as_json(self, answer: object) -> str:
        hosts = [
            {"host": host.name, "now": host.now, "live": host.live, "swept_at": host.swept_at, "paused": host.paused}
            | {"judged_at": host.judged_at or host.now}
            for host in self.model.hosts
        ]
        return to_json({"now": self.model.now, "zone": "UTC", "hosts": hosts, **vars(answer)})

    def titled(self, text: str | None) -> str:
        """Returns a step's or an event's words, with titles for the ids before any quotation."""
        own, *quoted = re.split(r'(: |")', text or "", maxsplit=1)
        return in_prose(own, self.model.titles) + "".join(quoted)

    def day(self, moment: datetime) -> str:
        return f"{as_utc(moment).astimezone(self.zone):%a %Y-%m-%d}"

    def clock(self, moment: datetime) -> str:
        return f"{as_utc(moment).astimezone(self.zone):%H:%M:%S}"

    def ago(self, moment: datetime, host: str) -> str:
        now = next(each.now for each in self.model.hosts if each.name == host)
        return show_duration(now - as_utc(moment))

    def when(self, earliest: datetime | None, latest: datetime | None) -> tuple[str, str]:
        """Formats a time as a column of nine characters, and what it leaves out about a time that is only bounded."""
        if earliest and latest and self.clock(earliest) == self.clock(latest) and latest - earliest < timedelta(days=1):
            return f" {self.clock(earliest)}", ""
        if earliest and latest:
            end = self.clock(latest) if self.day(earliest) == self.day(latest) else show_time(latest, self.zone)
            return f"{BOUND}{self.clock(earliest)}", f"(by {end}) "
        if known := earliest or latest:
            return f"{BOUND}{self.clock(known)}", "(or later) " if earliest else "(or earlier) "
        return f"{BOUND}??:??:??", "(at an unknown time) "


def quotation(text: str | None, most: int | None) -> str:
    said = " ".join((text or "").split())
    return f'"{said}"' if most is None or len(said) <= most else f'"{said[:most]}..."'


class Files:
    """Shortens each path to its name, and says once, at the end, what each name stands for."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def cite(self, citation: Citation) -> str:
        path = citation.source or ""
        if "/" not in path:
            return f"{path} {citation.locator or ''}".strip()
        if path not in self._names:
            name = PurePath(path).name
            name = name if len(name) <= 28 else f"{name[:8]}..{name[-14:]}"
            spellings = (name, *(f"{name}#{number}" for number in range(2, len(self._names) + 2)))
            self._names[path] = next(spelling for spelling in spellings if spelling not in self._names.values())
        return f"{self._names[path]} {citation.locator or ''}".strip()

    def explain(self, screen: Screen) -> None:
        for number, (path, name) in enumerate(self._names.items()):
            screen.whole("       " if number else "Files: ", f"{path} ({name})" if "#" in name else path, "dim")
