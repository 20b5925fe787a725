import pytest

from sweeper.core.incidents import Decision, DecisionKind
from sweeper.sources.finding import default_name
from sweeper.store.actions import load_decisions, save_decisions
from sweeper.store.renaming import renamed
from sweeper.store.state import open_state
from sweeper.store.sweeps import load_sources, save_sources
from tests.store.freeze import START


@pytest.fixture
def state(tmp_path):
    with open_state(tmp_path) as state:
        save_sources(state, [("done", "bb", "/x"), ("b.\\1", "bb", "/y")])
        ids = ("done/wren/message/1", "b.\\1/teal/message/1")
        save_decisions(state, [Decision(f"done {one}", DecisionKind.DONE, START, "", item_id=one) for one in ids])
        yield state


def keys(state):
    return [decision.key for decision in load_decisions(state)]


def test_two_sources_may_swap_names(state):
    save_sources(state, [("b.\\1", "bb", "/x"), ("done", "bb", "/y")])
    assert keys(state) == ["done b.\\1/wren/message/1", "done done/teal/message/1"]


def test_a_source_whose_name_is_taken_goes_by_its_default(state):
    save_sources(state, [("b.\\1", "bb", "/x")])
    assert load_sources(state) == [("b.\\1", "bb", "/x"), (default_name("bb", "/y"), "bb", "/y")]
    assert keys(state) == ["done b.\\1/wren/message/1", f"done {default_name('bb', '/y')}/teal/message/1"]


def test_a_new_source_changes_nothing_of_the_others(state):
    before = keys(state)
    save_sources(state, [("c", "bb", "/z"), ("d", "codex", "/x")])
    assert keys(state) == before and len(load_sources(state)) == 4


def test_only_ids_are_renamed():
    item = {"id": "home/a/message/1", "text": "home/a/message/1", "agent_id": "dir:/home/a", "sources": ["home", "x"]}
    assert renamed(item, "home", "new") == item | {"id": "new/a/message/1", "sources": ["new", "x"]}
