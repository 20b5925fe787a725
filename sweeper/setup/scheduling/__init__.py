"""Has the system's own scheduler run sweeper. Each scheduler is one module, and one line here."""

from sweeper.setup.scheduling.base import Scheduler
from sweeper.setup.scheduling.cron import Cron
from sweeper.setup.scheduling.launchd import Launchd
from sweeper.setup.scheduling.systemd import Systemd

SCHEDULERS: dict[str, type[Scheduler]] = {"cron": Cron, "systemd": Systemd, "launchd": Launchd}
