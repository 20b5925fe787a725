"""Tests channels for a person, and makes them try again."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from importlib import import_module

from sweeper.alerts.channels import open_channel
from sweeper.alerts.checks import Check
from sweeper.alerts.delivery import Surroundings
from sweeper.alerts.http import DeliveryError
from sweeper.alerts.payload import sample_ending, sample_message
from sweeper.config import Config
from sweeper.config.alerts import AlertConfig, named_alerts
from sweeper.core.documents import suggest
from sweeper.core.errors import StateError, UsageError
from sweeper.store.alert_messages import Shape
from sweeper.store.outbox import Outbox
from sweeper.store.state import State, edit_state


def choose_channels(config: Config, names: Sequence[str]) -> dict[str, AlertConfig]:
    """Returns the named channels, or all if none is named."""
    alerts = named_alerts(config.alert)
    if not alerts:
        raise UsageError("the config has no [[alert]]; add one, or give the file that has with --config")
    for name in names:
        if name not in alerts:
            raise UsageError(f"the config has no alert named {name!r}; {suggest(name, alerts)}")
    return {name: alert for name, alert in alerts.items() if not names or name in names}


def try_channels(config: Config, names: Sequence[str], around: Surroundings) -> list[Check]:
    """Sends each a sample, past its routing, its silences and its outbox. One that takes it is no longer dead."""
    chosen = choose_channels(config, names)
    for library in ("httpx", "jinja2"):  # before the threads need them
        import_module(library)
    with ThreadPoolExecutor(len(chosen)) as pool:
        checks = list(pool.map(lambda name: _try(name, chosen[name], config, around), chosen))
    with suppress(StateError), edit_state(config.state_path) as state:  # there may have been no sweep yet
        revive(state, [check.name for check in checks if not check.problem], sent_at=around.clock())
    return checks


def revive(state: State, names: Sequence[str], *, rejected_too: bool = False, sent_at: datetime | None = None) -> None:
    """Forgets that these channels failed, so that their next delivery does not wait."""
    with state.transaction():
        for outbox in (Outbox(state, name) for name in names):
            if health := outbox.health():
                outbox.save_health(replace(health.revived(), last_sent_at=sent_at or health.last_sent_at))
            if rejected_too:
                outbox.requeue_rejected()


def _try(name: str, alert: AlertConfig, config: Config, around: Surroundings) -> Check:
    message = replace(sample_message(config.host, around.clock()), reports_url=config.reports_url or "")
    try:
        channel = open_channel(alert, around.environment, around.clock, {}, around.sleep)
        channel.deliver(message)
        if channel.shape is Shape.THREADS:
            channel.deliver(sample_ending(message))
    except (UsageError, DeliveryError) as error:
        return Check(name, str(error), alert.kind)
    return Check(name, None, f"{alert.kind} at {channel.host}")
