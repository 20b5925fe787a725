"""Sends a Healthchecks-style ping. It says that a sweep completed, not that the sweep found nothing."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from sweeper.alerts.delivery import Surroundings
from sweeper.alerts.http import DeliveryError, Http
from sweeper.config.alerts import MonitoringConfig
from sweeper.config.secrets import read_address
from sweeper.core.errors import UsageError
from sweeper.core.result import SweepResult
from sweeper.reporting.quantities import count
from sweeper.store.pings import PingMark, forget_sweep, load_ping, save_ping
from sweeper.store.state import State

_TIMEOUT = timedelta(seconds=10)
_PACE = timedelta(minutes=1)  # Healthchecks records five a minute
_RETRIES = (1, 3)  # pauses, in seconds
_UNKNOWN_CHECK = "OK (not found)"  # the hosted service says it with a 200


def ping_address(monitoring: MonitoringConfig, environment: Mapping[str, str]) -> str:
    return monitoring.ping_url or read_address(
        "ping_url", monitoring.ping_url_env, monitoring.ping_url_file, environment
    )


def note_sweep(state: State, result: SweepResult, now: datetime) -> None:
    """Counts only: the fleet's words do not go to a monitor."""
    outcome = "The sweep completed" if result.complete else "The sweep was incomplete (run sweeper doctor)"
    summary = f"{outcome}: {count(len(result.sources), 'source')}, {count(len(result.incidents), 'open incident')}."
    save_ping(state, "sweep", PingMark(now, result.complete, summary))


def ping_due(state: State, now: datetime) -> datetime | None:
    """Returns when the next ping is due, or None if the last sweep has had its own: only a sweep is a sign of life."""
    sweep, last = load_ping(state, "sweep"), load_ping(state, "ping")
    if not sweep:
        return None
    return last.at + _PACE if last and last.complete == sweep.complete and last.at <= now else now


def ping(state: State, monitoring: MonitoringConfig, around: Surroundings) -> None:
    """Sends the ping. A failed one is not kept for later, since it would then vouch for a sweep that is long past."""
    if not (sweep := load_ping(state, "sweep")):
        return
    try:
        error = _send(ping_address(monitoring, around.environment), sweep, around.sleep)
    except UsageError as unset:
        error = str(unset)
    with state.transaction():
        forget_sweep(state, sweep)
        save_ping(state, "ping", PingMark(around.clock(), sweep.complete, error))


def ping_error(state: State) -> str:
    last = load_ping(state, "ping")
    return last.note if last else ""


def _send(url: str, sweep: PingMark, sleep: Callable[[float], None]) -> str:
    parts = urlsplit(url)
    target = url if sweep.complete else parts._replace(path=f"{parts.path.rstrip('/')}/fail").geturl()
    http = Http(url, _TIMEOUT)
    for pause in (0, *_RETRIES):
        if pause:
            sleep(pause)
        try:
            answer = http.request("POST", target, sweep.note.encode(), {"content-type": "text/plain"})
        except DeliveryError as unreachable:
            error = str(unreachable)
            continue
        if answer.ok and answer.text.strip() != _UNKNOWN_CHECK and not answer.is_sign_in_page:
            return ""
        error = f"it answered {answer.summary}{', with a sign-in page' if answer.is_sign_in_page else ''}"
        if answer.status < 500:
            break
    return f"{error}; check ping_url"
