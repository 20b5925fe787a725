from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import permutations
from types import SimpleNamespace

import pytest

from sweeper.config import Config
from sweeper.config.schema import AgentConfig
from sweeper.config.settings import settings_for
from sweeper.core.facts import AgentFacts
from sweeper.detect.rules import load_rules
from sweeper.detect.settings import is_enabled, thresholds
from sweeper.model.engine import Engine

ID, NAME, FOLDER = "dir:/srv/shop#0a1b2c", "shop-0a1b2c", "shop"
MINUTES = {ID: 1, NAME: 2, FOLDER: 3}
ORDERS = [order for size in (1, 2, 3) for order in permutations(MINUTES, size)]


@pytest.fixture(scope="module")
def silence_of():
    book = load_rules()
    with closing(Engine(datetime(2026, 3, 4, tzinfo=UTC), live=False)) as engine:
        engine.rows(f"CREATE OR REPLACE TABLE main.agents AS SELECT '{ID}' AS agent_id, '{NAME}' AS agent")
        yield lambda config: engine.rows(thresholds(config, book))[0]["silence"]


@pytest.mark.parametrize("order", ORDERS)
def test_the_id_beats_the_name_which_beats_the_directory_in_any_order(silence_of, order):
    winner = min(order, key=MINUTES.get)
    rules = {key: {"silence": f"{MINUTES[key]}m", "enabled": key != winner} for key in order}
    config = Config(
        agents={key: AgentConfig(tmux_target=key, rules={"stalled_assignment": rules[key]}) for key in order}
    )
    assert settings_for(config, AgentFacts(ID, NAME)).tmux_target == winner
    assert silence_of(config) == timedelta(minutes=MINUTES[winner])
    assert not is_enabled(config, SimpleNamespace(rule="stalled_assignment", agent_ids=(ID,), agent=NAME))
    both = SimpleNamespace(rule="stalled_assignment", agent_ids=(ID, "fleet/wren"), agent=f"{NAME}, wren")
    assert is_enabled(config, both)
