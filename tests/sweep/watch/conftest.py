from datetime import UTC, datetime

import pytest

from sweeper.config import Config, SourceConfig
from sweeper.demo.simulation import Era, Fleet


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path / "fleet", Era.JUL, datetime(2026, 7, 14, 9, tzinfo=UTC)) as fleet:
        fleet.agent("heron").send(fleet.agent("wren"), "Good morning.", answer="Good morning.")
        yield fleet


@pytest.fixture
def config(fleet, tmp_path):
    sources = (SourceConfig(path=str(fleet.root)), SourceConfig(path=str(fleet.claude_home)))
    return Config(state=str(tmp_path / "state"), source=sources)
