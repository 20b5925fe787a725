"""Lists the channels, one module for each service.

Adding one is a file, a line here, and its keys in `config/alerts.py`.
"""

import time
from collections.abc import Callable, Mapping

from sweeper.alerts.channels.alertmanager import Alertmanager
from sweeper.alerts.channels.base import Channel
from sweeper.alerts.channels.discord import Discord
from sweeper.alerts.channels.github import GitHub
from sweeper.alerts.channels.ntfy import Ntfy
from sweeper.alerts.channels.pagerduty import PagerDuty
from sweeper.alerts.channels.slack import Slack
from sweeper.alerts.channels.telegram import Telegram
from sweeper.alerts.channels.webhook import Webhook
from sweeper.config.alerts import AlertConfig
from sweeper.core.times import Clock

CHANNELS: Mapping[str, type[Channel]] = {
    "webhook": Webhook,
    "slack": Slack,
    "discord": Discord,
    "telegram": Telegram,
    "ntfy": Ntfy,
    "pagerduty": PagerDuty,
    "alertmanager": Alertmanager,
    "github": GitHub,
}


def open_channel(
    alert: AlertConfig,
    environment: Mapping[str, str],
    clock: Clock,
    memory: dict[str, str],
    sleep: Callable[[float], None] = time.sleep,
) -> Channel:
    """Reads its secrets and checks its settings, or raises UsageError. It opens no connection."""
    return CHANNELS[alert.kind](alert, environment, clock, memory, sleep)
