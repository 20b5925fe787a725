"""A simulated PinkyBot fleet with its server and a config, in which `lead` gives work to `reviewer`."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sweeper.config import load_config
from sweeper.demo.simulation import Era, Fleet, Server
from sweeper.recovery.history import history
from sweeper.store.state import read_state
from sweeper.sweep.pipeline import open_pipeline
from sweeper.sweep.run import sweep
from sweeper.sweep.timing import Timing
from sweeper.sweep.waiting import WaitingSweep

WORK = "Review the refund branch.\n\nIt needs a verdict by noon."
_CONFIG = """\
state = "state"

[[source]]
path = "fleet/PinkyBot"
url = "{url}"
key_file = "key"

[[source]]
path = "fleet/claude"

[recovery]
"""


@dataclass
class Scene:
    folder: Path
    fleet: Fleet
    server: Server

    def __post_init__(self):
        self.lead, self.reviewer = self.fleet.agent("lead"), self.fleet.agent("reviewer")
        self.config_path = self.folder / "sweeper.toml"
        (self.folder / "key").write_text(self.server.key)
        self.configure()

    def configure(self, recovery="tell_assigner = false", url=None):
        self.config_path.write_text(_CONFIG.format(url=url or self.server.url) + recovery)
        self.config = load_config(self.config_path)

    def begin(self, text=WORK, agent=None):
        """The work is taken in and acknowledged, and its turn is open."""
        agent = agent or self.reviewer
        self.fleet.wait(minutes=1)
        message = self.lead.send(agent, text)
        agent.ack(message)
        agent.begin_tool()
        self.fleet.wait(seconds=30)
        return message

    def lose(self, text=WORK, agent=None):
        message = self.begin(text, agent)
        (agent or self.reviewer).crash()
        self.fleet.wait(seconds=20)
        (agent or self.reviewer).resume()
        self.fleet.wait(minutes=3)
        return message

    def occupy(self, agent=None):
        """Opens a turn for someone who knows nothing of the lost work."""
        agent = agent or self.reviewer
        (self.fleet.agents.get("other") or self.fleet.agent("other")).send(agent, f"Count the tickets of {agent.name}.")

    def sweep(self, *, act=True, **options):
        return sweep(self.config, act=act, clock=self.fleet.clock, environment={}, **options)

    def rounds(self, wait, sleep):
        """Of an acting sweep with `--wait`."""
        timing = Timing(self.fleet.clock, sleep)
        return WaitingSweep(lambda: self.config, act=True, timing=timing, environment={}).rounds(wait)

    def pipeline(self):
        return open_pipeline(self.config, self.fleet.clock, {})

    def history(self, kind=None):
        with read_state(self.config.state_path) as state:
            return [entry for entry in history(state) if kind in (None, entry.kind)]

    def texts_to(self, name):
        return [request.text for request in self.server.requests if request.agent == name]


@contextmanager
def staged(folder, server=Server, clock=None, **options):
    with Fleet(folder / "fleet", Era.AUG2, **options) as fleet, server(fleet, clock=clock) as serving:
        yield Scene(folder, fleet, serving)


def only(result, rule="stalled_assignment"):
    (incident,) = [incident for incident in result.incidents if incident.rule == rule]
    return incident
