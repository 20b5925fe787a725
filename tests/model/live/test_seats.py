"""Whose each session in one directory is, and which CLIs may be given an agent's work, from sweep to sweep."""

import pytest

from sweeper.config import Config
from sweeper.config.schema import AgentConfig
from sweeper.config.settings import settings_for
from sweeper.core.errors import StateError
from sweeper.core.facts import AgentFacts
from sweeper.model.live.seats import is_agents_session
from sweeper.store.state import open_state
from tests.live.machine import REPO, Machine, at
from tests.parsers import codex_rows
from tests.parsers.claude_rows import calls, prompt, says
from tests.parsers.model import epoch, from_finch
from tests.parsers.pinkybot_install import Install

pytestmark = pytest.mark.long

JOB = [prompt(100, from_finch("Review the parser", 100)), calls(101)]


def chat(*times):
    return [row for t in times for row in (prompt(t, "What is this?"), says(t + 1))]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def look(machine, t):
    """Each session's agent, and the pids that may be given each agent's work."""
    with machine.model(t) as engine:
        agents = {row["session_id"]: row["agent"] for row in engine.rows("FROM sessions")}
        sql = "SELECT agent, list(pid ORDER BY pid) AS pids FROM facts.own_clis JOIN agents USING (agent_id) GROUP BY 1"
        return agents, {row["agent"]: row["pids"] for row in engine.rows(sql)}


def test_the_operators_chat_never_becomes_the_workers_but_a_fresh_cli_does(machine):
    machine.start_claude(1, 90, "worker", "busy")
    machine.write("worker", *JOB)
    machine.start_claude(2, 200, "a-chat")
    assert look(machine, 300) == ({"worker": "repo"}, {"repo": [1]})
    machine.exit(1)  # which leaves no trace of how long it ran
    machine.write("a-chat", *chat(400))
    both = {"worker": "repo", "a-chat": "repo-a-chat"}
    assert look(machine, 500) == (both, {"repo-a-chat": [2]})
    machine.start_claude(3, 600, "fresh")
    assert look(machine, 700) == (both, {"repo": [3], "repo-a-chat": [2]})
    machine.write("fresh", *chat(800))
    assert look(machine, 900) == (both | {"fresh": "repo"}, {"repo": [3], "repo-a-chat": [2]})


def test_a_first_sweep_after_the_kill_knows_the_chat_by_when_its_process_began(machine):
    machine.write("worker", *JOB)
    machine.start_claude(2, 50, "a-chat")
    machine.write("a-chat", *chat(400))
    assert look(machine, 500) == ({"worker": "repo", "a-chat": "repo-a-chat"}, {"repo-a-chat": [2]})


def test_a_seat_is_kept_when_later_rows_show_an_overlap_but_the_chat_gets_no_work(machine):
    machine.write("a-chat", *chat(10))
    machine.write("worker", *JOB)
    before = look(machine, 200)
    machine.start_claude(2, 5, "a-chat")
    machine.write("a-chat", *chat(10, 300))
    assert look(machine, 400) == before == ({"a-chat": "repo", "worker": "repo"}, {})


def test_sessions_that_released_sweeps_took_for_one_agent_keep_its_id(machine):
    with open_state(machine.root / "state") as state:
        state.ledger.execute("INSERT INTO sweeps VALUES (1, ?1, ?1, NULL, 1, 0, 0, 0, 0)", (at(350).isoformat(),))
    machine.write("a-chat", *chat(10, 300, 500))
    machine.write("worker", *JOB)
    machine.write("second", *chat(400))
    assert look(machine, 600)[0] == {"a-chat": "repo", "worker": "repo", "second": "repo-second"}


def test_a_damaged_book_is_named(machine):
    machine.write("worker", *JOB)
    look(machine, 200)
    (machine.root / "state/seats.json").write_text("{")
    with pytest.raises(StateError, match=r"seats\.json: is damaged"):
        look(machine, 300)


def test_a_persons_session_in_a_fleet_agents_directory_is_not_the_agents_but_the_fleets_own_two_are(machine):
    install = Install()
    install.agent("wren", working_dir=REPO)
    install.message(100, "wren")
    install.add("streaming_session_labels", agent_name="wren", label="main", session_id="second")
    install.write(machine.root / "pinkybot")
    machine.write("person", *chat(10, 400))
    machine.write("orphan", *JOB, says(300))
    machine.write("second", *chat(200))
    assert look(machine, 500)[0] == {"person": "repo-person", "orphan": "wren", "second": "wren"}


def test_a_starting_session_is_the_agents_only_once_the_agents_own_has_gone(machine):
    machine.start_claude(1, 90, "worker")
    machine.write("worker", *JOB)
    machine.start_claude(2, 200, "a-chat")

    def owners(t):
        with machine.model(t) as engine:
            return [s for s in ("worker", "a-chat", "fresh", "unseen") if is_agents_session(engine, f"dir:{REPO}", s)]

    assert owners(300) == ["worker"]
    machine.kill(1)
    machine.start_claude(3, 400, "fresh")
    assert owners(401) == ["worker", "fresh"]


@pytest.mark.parametrize(("began", "pids"), [(50, {}), (300, {"repo": [7]})])
def test_a_cli_that_names_no_session_is_the_agents_only_if_it_began_after_the_death(machine, began, pids):
    machine.start_claude(1, 90, "worker", "busy")
    machine.write("worker", *JOB)
    machine.kill(1)
    machine.start(7, began, "claude")
    assert look(machine, 400)[1] == pids


@pytest.mark.parametrize(("chat_runs", "sure"), [(True, True), (False, False)])
def test_such_a_cli_is_surely_the_agents_only_if_no_neighbour_has_gone_too(machine, chat_runs, sure):
    machine.write("worker", *JOB)
    machine.write("a-chat", *chat(10, 200))
    if chat_runs:
        machine.start_claude(2, 5, "a-chat")
    machine.start(7, 300, "codex")
    with machine.model(400) as engine:
        assert engine.rows("SELECT sure FROM facts.own_clis WHERE agent_id LIKE '%#worker'") == [{"sure": sure}]


def thread(machine, made, *rows):
    """Its id holds the time at which it was made."""
    name = "{:08x}-{:04x}-7000-8000-000000{:06}".format(*divmod(int(epoch(made) * 1000), 1 << 16), made)
    header = codex_rows.row(rows[0], "session_meta", id=name, cwd=REPO)
    turn = [
        codex_rows.starts(rows[0], made),
        *codex_rows.prompt(rows[0], "Hello", made),
        codex_rows.ends(rows[1], made),
    ]
    codex_rows.write(machine.codex, "repo", made, [header, *turn])
    return name, machine.codex / "thread-writer-locks" / f"{name}.lock"


@pytest.mark.parametrize(("terminals", "names"), [({1: 0}, ["repo"] * 2), ({1: 0, 2: 198}, ["repo", "repo-000200"])])
def test_a_second_thread_on_the_shared_server_is_another_agent_only_with_a_second_terminal(machine, terminals, names):
    (first, one), (second, two) = thread(machine, 2, 10, 20), thread(machine, 200, 300, 310)
    machine.start(9, 1, "codex", "app-server", files=[one, two])
    for pid, began in terminals.items():
        machine.start(pid, began, "codex")
    agents, pids = look(machine, 400)
    assert [agents[first], agents[second]] == names
    assert {name: set(found) for name, found in pids.items()} == {
        n: {p} for n, p in zip(names, terminals, strict=False)
    }


def test_the_config_of_a_directory_holds_for_each_of_its_agents():
    config = Config(agents={"repo": AgentConfig(tmux_target="crew")})
    assert settings_for(config, AgentFacts("dir:/repo#a1b2c3", "repo-a1b2c3")).tmux_target == "crew"
    assert settings_for(config, AgentFacts("dir:/repo-a1b2c3", "repo-a1b2c3")).tmux_target is None
