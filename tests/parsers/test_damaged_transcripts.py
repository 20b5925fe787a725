"""A transcript that has lost rows proves no death, whether sweeper had read it before or not."""

import pytest

from tests.parsers import claude_rows as claude
from tests.parsers import codex_rows as codex
from tests.parsers.model import Model, moment


def write_claude(home, agent, t):
    claude.write(home, agent, f"{agent}-{t}", [claude.prompt(t, "Go"), claude.calls(t + 1), claude.says(t + 2)])
    return home / "projects" / f"-work-{agent}" / f"{agent}-{t}.jsonl"


def write_codex(home, agent, t):
    turn = [codex.starts(t, str(t + 1)), *codex.prompt(t, "Go", str(t + 1)), codex.calls(t + 1), codex.answers(t + 2)]
    codex.write(home, agent, t, [codex.header(t, str(t)), *turn])
    return next(home.rglob(f"*-0{t}-{agent}.jsonl"))


def last_line(data):
    return data.rindex(b"\n", 0, -1) + 1


DAMAGE = {
    "zeroed_tail": lambda data: data[: last_line(data)].ljust(len(data), b"\0"),
    "zeroed_from_mid_line": lambda data: data[:-30].ljust(len(data), b"\0"),
    "torn": lambda data: data[:-30],
}
DAMAGE_TO_A_KNOWN_FILE = DAMAGE | {"cut_between_lines": lambda data: data[: last_line(data)]}
WIPES = {"emptied": lambda data: b"", "all_zeroed": lambda data: bytes(len(data))}

pytestmark = pytest.mark.parametrize("write", [write_claude, write_codex], ids=["claude", "codex"])


def damage(paths, ways):
    for name, way in ways.items():
        paths[name].write_bytes(way(paths[name].read_bytes()))


def assert_only_the_damaged_are_in_doubt(model, ways):
    for name in ways:
        assert model.of(name, "turns", "in_doubt") == [True], name
        assert model.of(name, "sessions", "unreadable_at")[0] >= moment(2), name
    assert model.of("whole", "turns", "outcome", "in_doubt") == [("completed", False)]
    assert model.of("whole", "sessions", "unreadable_at") == [None]


def test_damage_before_the_first_reading(tmp_path, write):
    damage({name: write(tmp_path, name, 0) for name in (*DAMAGE, "whole")}, DAMAGE)
    assert_only_the_damaged_are_in_doubt(Model(tmp_path), DAMAGE)


def test_damage_after_a_reading(tmp_path, write):
    ways = DAMAGE_TO_A_KNOWN_FILE | WIPES
    paths = {name: write(tmp_path, name, 0) for name in (*ways, "whole")}
    assert_only_the_damaged_are_in_doubt(Model(tmp_path, then=lambda: damage(paths, ways)), ways)


def test_a_record_that_was_only_being_written_leaves_no_doubt(tmp_path, write):
    path = write(tmp_path, "whole", 0)
    data = path.read_bytes()
    path.write_bytes(data[:-30])
    assert_only_the_damaged_are_in_doubt(Model(tmp_path, then=lambda: path.write_bytes(data)), {})


@pytest.mark.parametrize("wipe", WIPES)
def test_a_file_wiped_before_any_reading_may_have_been_its_neighbours(tmp_path, write, wipe):
    write(tmp_path, "wren", 0)
    damage({wipe: write(tmp_path, "wren", 9)}, {wipe: WIPES[wipe]})
    model = Model(tmp_path)
    assert [agent["agent"] for agent in model.tables["agents"]] == ["wren"]
    assert model.of("wren", "agents", "unreadable_at")[0] >= moment(11)
