from datetime import UTC, datetime, timedelta

from sweeper.config import Config, SourceConfig
from sweeper.demo.simulation import Era, Fleet, scenarios
from sweeper.demo.simulation.agmsg import Agmsg
from sweeper.demo.simulation.bb import Bb
from sweeper.demo.simulation.timeline import play
from sweeper.sweep.run import sweep

from .harness import WORK, alarms

END = datetime(2026, 8, 20, 12, 0, tzinfo=UTC)
START = END - timedelta(hours=1)


def sweep_all(folder, *paths):
    sources = tuple(SourceConfig(path=str(path)) for path in paths)
    result = sweep(Config(state=str(folder / "state"), source=sources), as_of=END)
    assert result.exit_status == 1
    return result


def test_one_sweep_covers_all_five_kinds_of_source(tmp_path):
    with (
        Fleet(tmp_path, Era.JUL, START) as fleet,
        Bb(tmp_path, start=START) as bb,
        Agmsg(tmp_path, start=START) as agmsg,
    ):
        crash = scenarios.ack_then_crash(fleet, END - scenarios.ACK_THEN_CRASH_LENGTH)
        play(fleet, crash, scenarios.replay_loop(fleet, END - scenarios.REPLAY_LOOP_LENGTH))
        play(bb, scenarios.orphaned_claim(bb, END - scenarios.ORPHANED_CLAIM_LENGTH))
        play(agmsg, scenarios.lock_skip(agmsg, END - scenarios.LOCK_SKIP_LENGTH))
        result = sweep_all(tmp_path, fleet.root, fleet.claude_home, fleet.codex_home, bb.root, agmsg.root)
    assert sorted(source.kind for source in result.sources) == ["agmsg", "bb", "claude-code", "codex", "pinkybot"]
    assert sorted((incident.system, incident.rule) for incident in alarms(result)) == [
        ("agmsg", "bridge_down"),
        ("bb", "orphaned_claim"),
        ("pinkybot", "ignored_setting"),
        ("pinkybot", "replay_amplification"),
        ("pinkybot", "stalled_assignment"),
    ]


def test_two_installs_of_one_kind_do_not_mix(tmp_path):
    """Twins share every name and id. What mends the one must not hide the other's loss, nor its restart accuse it."""
    roots = []
    for twin in ("broken", "well"):
        with Bb(tmp_path / twin, start=START) as bb, Agmsg(tmp_path / twin, start=START) as agmsg:
            asked, claimed, team = bb.thread("asked"), bb.thread("claimed"), agmsg.team("港")
            lead, agent = team.join("глава"), team.join("査読")
            for install in (bb, agmsg):
                install.at(END - timedelta(minutes=4))
            asked.send(WORK)
            claimed.queue.add(WORK).claim()
            lead.send(agent, WORK)
            if twin == "well":
                asked.finish()
                agent.read()
            else:
                bb.restart_server()
                bb.restart_host()
                agent.crash()
            roots += [bb.root, agmsg.root]
    result = sweep_all(tmp_path, *roots)
    paths = {source.name: source.path for source in result.sources}
    assert sorted((incident.rule, *(paths[name] for name in incident.sources)) for incident in alarms(result)) == [
        ("orphaned_claim", str(roots[1])),
        ("orphaned_claim", str(roots[0])),
        ("stalled_assignment", str(roots[0])),
    ]
