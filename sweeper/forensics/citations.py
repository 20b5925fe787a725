"""What a step or an event rests on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Citation:
    source: str | None  # the file
    locator: str | None  # "line 211", "messages id 4"
    excerpt: str | None
