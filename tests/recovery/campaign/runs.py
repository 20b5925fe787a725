"""One run: a loss, up to three troubled sweeps, calm sweeps until it settles, and then the reckoning."""

import multiprocessing
import random
import re
import signal
import tempfile
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from sweeper.config import Config, RecoveryConfig
from sweeper.config.alerts import AlertConfig
from sweeper.core.documents import Duration
from sweeper.core.incidents import Action, Status
from sweeper.store.holds import load_holds
from sweeper.store.records import load_incidents
from sweeper.store.state import read_state
from tests.alerts.loopback import Service
from tests.recovery.campaign import victim
from tests.recovery.campaign.troubles import FAULTS, PATIENCE, WORK, trouble_of

_SENDING = ("intent", "send", "outcome", "confirmation", "incidents", "sweep record")
STEPS_OF = {
    "lost assignment": (*_SENDING, "notice"),
    "stranded row": _SENDING,
    "orphaned claim": (*_SENDING, "hold", "delete", "hold withdrawn", "hold dropped"),
}
PLACES = [(kind, when, step) for kind, steps in STEPS_OF.items() for step in steps for when in ("before", "after")]
_REPEATED = ("incidents", "notice")  # more than once in a sweep
_AFTER_ARRIVAL = ("confirmation", "hold dropped", "notice")

# Each sweep is forked from a process that has loaded the code and run none of it.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([f"{__package__}.warm"])


@dataclass
class Outcome:
    seed: int
    kind: str
    story: list[str] = field(default_factory=list)
    kills: list[tuple[str, str]] = field(default_factory=list)
    end: str = ""  # delivered once, or reported; anything else is a broken promise

    @property
    def sound(self):
        return self.end in ("delivered once", "reported")


def play(seed, *, whole=False):
    """The seeds go through every place for the first kill in turn. `whole` sweeps read the files, and alert."""
    dice = random.Random(seed)
    kind, when, step = PLACES[seed % len(PLACES)]
    outcome = Outcome(seed, kind)
    with (
        tempfile.TemporaryDirectory() as name,
        trouble_of(kind, Path(name), dice) as trouble,
        _webhook(trouble) if whole else nullcontext() as webhook,
    ):
        state = Path(name) / "state"
        trouble.pass_time(7, 1)
        for _ in range(dice.randint(1, 3)):
            possible = FAULTS if step not in _AFTER_ARRIVAL else ("none", "no answer", "time out")
            trouble.fault = dice.choice(possible)
            _sweep(trouble, state, (when, step, dice.randint(1, 2) if step in _REPEATED else 1), outcome, webhook)
            trouble.pass_time(dice.choice([0, 1, 6, 6, 16]), dice.random())
            if trouble.arrivals and not outcome.kills:
                break
            when, step = dice.choice(["before", "after"]), dice.choice(STEPS_OF[kind])
        trouble.fault = "none"
        for _ in range(6):
            trouble.pass_time(16, 1)
            before = len(trouble.arrivals)
            _sweep(trouble, state, None, outcome, webhook)
            waits = trouble.backlog or any(incident.remedy.action is Action.WAIT for incident in _open(state))
            if before == len(trouble.arrivals) and not waits:
                break
        outcome.end = outcome.end or _reckon(trouble, state, webhook)
    return outcome


def _sweep(trouble, state, kill, outcome, webhook):
    timeout = Duration(seconds=PATIENCE if trouble.fault.startswith("time out") else 60)
    recovery = RecoveryConfig(routes=("fleet",), timeout=timeout)
    alerts = (AlertConfig(kind="webhook", url=webhook.url),) if webhook else ()
    config = Config(state=str(state), source=trouble.sources, recovery=recovery, alert=alerts)
    environment = trouble.environment | {"HOME": str(state.parent)}
    arguments = (config, environment, trouble.install.now, kill, None if webhook else trouble.truth)
    process = _CONTEXT.Process(target=victim.run, args=arguments)
    process.start()
    process.join()
    killed = process.exitcode == -signal.SIGKILL
    outcome.kills += [kill[:2]] if killed else []
    outcome.story.append(f"fault: {trouble.fault}" + (f", killed {kill[0]} {kill[1]}" if killed else ""))
    if process.exitcode and not killed:
        outcome.end = "a sweep crashed"


def _open(state):
    with read_state(state) as opened:
        return [tracked.incident for tracked in load_incidents(opened, Status.OPEN)]


def _reckon(trouble, state, webhook):
    incidents = _open(state)
    with read_state(state) as opened:
        held = [hold.body for hold in load_holds(opened).values()]
    if len(trouble.arrivals) > 1 or trouble.notices > 1:
        return "delivered twice"
    if trouble.arrivals:
        return "delivered, and still open" if incidents or held else "delivered once"
    told = any(i.remedy.action is Action.NOTIFY and item.text == WORK for i in incidents for item in i.items)
    if webhook:
        alerts = [request.body.decode() for request in webhook.requests]
        told = told and any(WORK in alert and re.search(r'"action": ?"notify"', alert) for alert in alerts)
    kept = "row_id" not in trouble.facts or trouble.row() or held == [WORK]
    return "reported" if told and kept else "neither delivered nor reported"


@contextmanager
def _webhook(trouble):
    service = Service(trouble.install.clock)
    try:
        yield service
    finally:
        service.stop()
