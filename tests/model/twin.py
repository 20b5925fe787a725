"""Holds each sweep of a window against a look at the whole history, which a copy of the state with no archive gives."""

import shutil
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from sweeper.model import build
from sweeper.model.archive import read_index
from sweeper.sweep.pipeline import Pipeline, open_pipeline
from sweeper.sweep.run import sweep
from tests.recovery.scene import staged


def told(incidents):
    return [(i.id, i.status, i.title, i.severity, i.certainty, i.remedy, i.items, i.evidence) for i in incidents]


def verdict(evaluation):
    plan = evaluation.plan
    return {
        "work": evaluation.engine.rows("FROM work ORDER BY work_id"),
        "incidents": told(tracked.incident for tracked in (*evaluation.open, *evaluation.closed)),
        "errors": evaluation.errors,
        "sends": plan.sends,
        "notices": plan.notices,
        "attempts": plan.situation.attempts,
    }


def checked_sweep(config, clock, *, act=False):
    """Sweeps, and asserts that its first look finds the work, incidents and sends of the whole history."""
    if not (config.state_path / "model").exists():
        return sweep(config, act=act, clock=clock, environment={})
    twin = replace(config, state=f"{config.state_path}-twin")
    shutil.rmtree(twin.state_path, ignore_errors=True)
    shutil.copytree(config.state_path, twin.state_path, ignore=shutil.ignore_patterns("model"))
    with open_pipeline(twin, clock, {}) as pipeline:
        wanted = [verdict(pipeline.evaluate())]
    evaluate = Pipeline.evaluate

    def compared(pipeline):
        evaluation = evaluate(pipeline)
        if wanted:
            found, whole = verdict(evaluation), wanted.pop()
            differences = {key: (found[key], whole[key]) for key in whole if found[key] != whole[key]}
            assert not differences, "\n".join(_described(key, *pair) for key, pair in differences.items())
        return evaluation

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Pipeline, "evaluate", compared)
        return sweep(config, act=act, clock=clock, environment={})


def _described(key, found, whole):
    if key == "work":
        found, whole = ([(row["work_id"], *cell) for row in rows for cell in row.items()] for rows in (found, whole))
    lines = [f"{key}, only in the window: {row}" for row in found if row not in whole]
    return "\n".join([*lines, *(f"{key}, only in the whole: {row}" for row in whole if row not in found)])


def built_at(config):
    """When the whole history was last judged."""
    return read_index(config.state_path / "model").built_at


@contextmanager
def windowed(folder, **options):
    """Stages a PinkyBot fleet that counts as large."""
    with pytest.MonkeyPatch.context() as patch, staged(folder, **options) as scene:
        patch.setattr(build, "LARGE_ROWS", 0)
        scene.fleet.agent("clerk")
        scene.fleet.agent("porter")
        yield scene


def later(scene, *, act=False, **span):
    """Sweeps after that time, in which others have gone on working."""
    scene.fleet.wait(**span)
    scene.fleet.agents["clerk"].send("porter", f"File the post of {scene.fleet.now}.", answer="Done.")
    scene.fleet.wait(minutes=3)
    return checked_sweep(scene.config, scene.fleet.clock, act=act)
