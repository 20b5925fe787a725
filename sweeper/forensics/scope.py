"""What a command is to look at."""

from dataclasses import dataclass
from datetime import datetime

from sweeper.config import Config


@dataclass(frozen=True)
class Scope:
    configs: tuple[Config, ...]  # one for each host
    direct: bool = False  # read the config's sources from the start, and use no state
    as_of: datetime | None = None  # evaluate as of this time, and leave later evidence out
    fresh: bool = False  # add what the sources of a local, live state have gained since its last sweep
    whole: bool = False  # evaluate the whole history, and use no archive
