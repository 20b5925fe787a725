"""Has the system's own scheduler run sweeper. Each scheduler is one module, and one line here."""

from sweeper.scheduling.base import Scheduler
from sweeper.scheduling.cron import Cron
from sweeper.scheduling.launchd import Launchd
from sweeper.scheduling.systemd import Systemd

SCHEDULERS: dict[str, type[Scheduler]] = {"cron": Cron, "systemd": Systemd, "launchd": Launchd}
