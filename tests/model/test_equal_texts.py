"""Equal texts are judged by running totals, which must give what pairing each with each would."""

from sweeper.demo.simulation import Delivery
from sweeper.sweep.pipeline import open_pipeline
from tests.recovery.scene import WORK, staged


def test_each_copy_counts_the_turns_and_the_waiting_copies_that_came_after_it(tmp_path):
    with staged(tmp_path, auto_reply=False) as scene:
        for fate in ("vanishes", "completes", "vanishes", "fails", "fails", "vanishes", "vanishes"):
            scene.fleet.wait(minutes=1)
            scene.lead.send(scene.reviewer, WORK, Delivery.VANISHED if fate == "vanishes" else Delivery.LIVE)
            if fate == "completes":
                scene.reviewer.finish()
            elif fate == "fails":
                scene.reviewer.api_error()
        with open_pipeline(scene.config, scene.fleet.clock, {}) as pipeline, pipeline.model() as (engine, _):
            rows = engine.db.execute("SELECT fate, deaths, pending_copies FROM messages ORDER BY sent_at").fetchall()
    assert rows == [
        ("taken_up", 2, 3),
        ("done", 0, 0),
        ("repeated", 2, 2),
        ("repeated", 2, 2),
        ("repeated", 1, 2),
        ("repeated", 0, 1),
        ("unseen", 0, 0),
    ]
