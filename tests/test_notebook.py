"""`sweeper.connect`, as a notebook uses it."""

import shutil
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import duckdb
import pytest

import sweeper
from sweeper.core.errors import UsageError
from sweeper.model import build
from tests.command import SAMPLE, SAMPLE_NOW
from tests.forensics.looking import fingerprint
from tests.recovery.scene import staged


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """A connection to a large fleet's stored model, which a later sweep has replaced."""
    scratch = tmp_path_factory.mktemp("scratch")
    with staged(tmp_path_factory.mktemp("notebook")) as scene, pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "LARGE_ROWS", 0)
        patch.setattr(tempfile, "tempdir", str(scratch))
        scene.lose()
        scene.sweep(act=False)
        before = fingerprint(scene.folder)
        with sweeper.connect(config=scene.config_path, stored=True) as db:
            assert fingerprint(scene.folder) == before
            assert list(scratch.iterdir()) == []
            shutil.copytree(scene.config.state_path, scene.folder / "copy")
            scene.lose("Audit the invoices.")
            scene.sweep(act=False)
            yield SimpleNamespace(db=db, scene=scene)


def test_it_gives_polars_frames_of_the_model_as_it_was(opened):
    assert opened.db.sql("SELECT agent, sent_at < sweep_now() FROM messages WHERE fate = 'died'").pl().rows() == [
        ("reviewer", True)
    ]
    assert all("host" in opened.db.table(name).pl() for (name,) in opened.db.sql("SHOW TABLES").fetchall())


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM messages",
        "COPY messages TO '{folder}/fleet/claude/rows.csv'",
        "ATTACH '{folder}/state/other.db' (READ_WRITE)",
        "SET enable_external_access = true",
    ],
)
def test_it_changes_nothing(opened, sql):
    with pytest.raises(duckdb.Error, match=r"read-only|disabled|locked"):
        opened.db.execute(sql.format(folder=opened.scene.folder))


def test_it_takes_in_several_states(opened):
    db = sweeper.connect(state=[opened.scene.folder / "copy", opened.scene.folder / "state"], stored=True)
    assert db.sql("SELECT count(*) FROM messages WHERE fate = 'died' GROUP BY host ORDER BY 1").fetchall() == [
        (1,),
        (2,),
    ]


def test_it_reads_folders_and_warns_of_one_that_it_cannot(tmp_path):
    with pytest.warns(UserWarning, match="gone"):
        db = sweeper.connect(SAMPLE / "PinkyBot", SAMPLE / "claude", tmp_path / "gone", now=SAMPLE_NOW)
    assert db.sql("SELECT DISTINCT rule FROM incidents WHERE rule <> 'blind_source'").fetchall() == [
        ("stalled_assignment",)
    ]


def test_a_mistake_names_its_cause(tmp_path):
    with pytest.raises(UsageError, match="holds no sweep yet"):
        sweeper.connect()
    with pytest.raises(UsageError, match="now: "):
        sweeper.connect(tmp_path, now="teatime")


def test_importing_the_package_loads_nothing_else():
    code = "import sys, sweeper; print([m for m in sys.modules if m.startswith(('sweeper.', 'duckdb', 'polars'))])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
