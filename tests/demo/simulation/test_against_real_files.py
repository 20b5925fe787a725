"""The simulators may leave things out, but must invent nothing that the real systems do not write."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sweeper.demo.simulation.agmsg import Agmsg, Generation
from sweeper.demo.simulation.bb import Bb, Era

REAL = Path(__file__).parents[4] / "shared/captures"
pytestmark = pytest.mark.skipif(not REAL.is_dir(), reason="the files of the real systems are not here")


def values(database, sql):
    with closing(sqlite3.connect(f"{database.as_uri()}?immutable=1", uri=True)) as connection:
        found = set(connection.execute(sql))
    assert found
    return found


COLUMNS = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
EVENT_FIELDS = """
    SELECT e.type, scope_kind, key FROM events e, json_each(data) WHERE e.type <> 'thread/tokenUsage/updated'
"""


def test_bb_has_only_real_columns_and_event_fields(tmp_path):
    with Bb(tmp_path, Era.MAY) as bb:
        thread = bb.thread("busy")
        for ending in (thread.fail, thread.ask, bb.restart_host):
            thread.send("Go.", bb.thread("asker").id)
            ending()
    for sql in (COLUMNS, EVENT_FIELDS):
        assert values(bb.root / "bb.db", sql) <= values(REAL / "bb-2026-05/bb.db", sql)


def line_shapes(root):
    [log] = root.glob("run/codex-bridge.*.log")
    lines = re.findall(r"(?:codex-bridge|watch-once): .*", log.read_text(encoding="utf-8"))
    return {re.sub(r"\S*[/\d]\S*", "_", line) for line in lines}


@pytest.mark.parametrize(
    ("generation", "real"), [(Generation.LEGACY, "agmsg-1.1-lock-skip"), (Generation.EVENTS, "agmsg-1.2-healthy")]
)
def test_agmsg_has_only_real_columns_and_bridge_lines(tmp_path, generation, real):
    with Agmsg(tmp_path, generation) as agmsg:
        codex = agmsg.team("dock").join("linnet", "codex")
        codex.bridge.deliver()
        if "lock-skip" in real:
            codex.bridge.skip_lock()
    assert values(agmsg.root / "db/messages.db", COLUMNS) <= values(REAL / real / "db/messages.db", COLUMNS)
    assert set() < line_shapes(agmsg.root) <= line_shapes(REAL / real)
