import json

import pytest

from sweeper.alerts.checks import channel_statuses
from sweeper.alerts.delivery import Surroundings
from sweeper.alerts.delivery_worker import deliver_now
from sweeper.alerts.queueing import queue_sweep
from sweeper.config import load_config
from sweeper.store.state import edit_state, open_state
from tests.alerts.loopback import Clock
from tests.alerts.services import Webhook


class Rig:
    """A config, a state and its services. `sweep` stands for a sweep that found the incidents given."""

    def __init__(self, folder, state):
        self.folder, self.state, self.clock = folder, state, Clock()
        self.environment, self.services, self.tables, self.extra = {}, [], [], ""

    def serve(self, shape=Webhook):
        self.services.append(shape(self.clock))
        return self.services[-1]

    def add(self, shape=Webhook, **settings):
        service = self.serve(shape)
        table = {"kind": shape.kind, "url": service.url, **shape.settings}
        if shape.key:
            table["key_env"] = f"KEY_{len(self.tables)}"
            self.environment[table["key_env"]] = shape.key
        self.tables.append(table | settings)
        return service

    @property
    def config_file(self):
        lines = ['host = "pi4"', 'state = "state"', self.extra]
        for table in self.tables:
            lines += ["[[alert]]", *(f"{k} = {json.dumps(v)}" for k, v in table.items() if v is not None)]
        (self.folder / "config.toml").write_text("\n".join(lines))
        return self.folder / "config.toml"

    @property
    def config(self):
        return load_config(self.config_file)

    @property
    def around(self):
        return Surroundings(self.clock, self.environment, self.clock.sleep)

    def queue(self, *incidents, acting=False):
        queue_sweep(self.config, self.state, incidents, self.clock(), acting=acting)

    def sweep(self, *incidents, acting=False, **later):
        self.clock.skip(**later)
        self.queue(*incidents, acting=acting)
        assert deliver_now(self.config, self.around) == []

    @property
    def statuses(self):
        return channel_statuses(self.config, self.state, self.environment, self.clock)

    @property
    def status(self):
        return self.statuses[0]


@pytest.fixture
def rig(tmp_path):
    with open_state(tmp_path / "state"):
        pass
    with edit_state(tmp_path / "state") as state:
        rig = Rig(tmp_path, state)
        yield rig
    for service in rig.services:
        service.stop()


@pytest.fixture
def hook(rig):
    """A signed webhook. `types()` lists what it has been sent."""
    service = rig.add()
    service.types = lambda: [body["type"].removeprefix("incident.") for body in service.bodies]
    return service
