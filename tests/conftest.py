"""What holds for every test: a private home, and property tests that are the same in each run."""

import shutil

import pytest
from hypothesis import settings

from sweeper.store.shared_record import record_path
from sweeper.sweep.pipeline import Pipeline
from tests.agreement import check_rules_and_policy

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def private_home(tmp_path_factory):
    """No test may find this machine's own config, state, transcripts, crontab or tmux server."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("TMUX_TMPDIR", str(home))
        patch.setenv("MAILTO", "")
        programs = tmp_path_factory.mktemp("programs")
        (programs / "crontab").write_text("#!/bin/sh\necho 'no crontab for you' >&2\nexit 1\n")
        (programs / "crontab").chmod(0o755)
        patch.setenv("PATH", str(programs), prepend=":")
        for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "TMUX", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
            patch.delenv(name, raising=False)
        yield home


@pytest.fixture(autouse=True, scope="session")
def no_other_fleet():
    """Other tests' processes, and this machine's own agents, come and go. That must end no verdict."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sweeper.sweep.standing.fleet_processes", lambda parsers: frozenset())
        patch.setattr("sweeper.sweep.watch.watcher.fleet_processes", lambda parsers: frozenset())
        yield


@pytest.fixture(autouse=True)
def own_shared_record(private_home):
    """Simulated fleets are alike, so one that a test has deleted would pass for the next test's, moved."""
    yield
    shutil.rmtree(record_path({"HOME": str(private_home)}).parent, ignore_errors=True)


@pytest.fixture(autouse=True, scope="session")
def agreement():
    """Whatever story a test tells, the rules and the policy must agree with `work` about it."""
    verdict = Pipeline.detect

    def checked(judge, engine, reports):
        found = verdict(judge, engine, reports)
        if not (judge.config.rules_path or found.errors or any(report.problems for report in found.sources)):
            incidents = [tracked.incident for tracked in found.open]
            check_rules_and_policy(engine, incidents, found.plan.sends, judge.config)
        return found

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Pipeline, "detect", checked)
        yield
