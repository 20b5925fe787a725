"""With `include_text = false`, no channel gets a word that the fleet wrote."""

import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest

from sweeper.config import Config, SourceConfig
from sweeper.core.documents import Duration
from sweeper.core.incidents import Action, Evidence, Fact, Remedy, Severity
from sweeper.sweep.run import sweep
from tests.alerts.cases import ITEM, SINCE, TRY, closed, incident
from tests.alerts.services import SERVICES, Webhook

SAMPLES = Path(__file__).parents[2] / "samples"
COMMANDS = re.findall(r"(?m)^sweeper sweep (samples.*) --now (\S+)$", (SAMPLES / "README.md").read_text())
WORD = "zqplanted"


def planted(text):
    return re.sub(" (the|and) ", rf" \1 {WORD} ", text)


def plant(folder):
    """Puts the word after each "the" and "and" in every file and table."""
    for path in filter(Path.is_file, folder.rglob("*")):
        if path.suffix in (".jsonl", ".log"):
            path.write_text(planted(path.read_text()))
        elif path.suffix == ".db":
            with closing(sqlite3.connect(path)) as db, db:
                db.create_function("planted", 1, planted)
                sql = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
                for table, column in db.execute(sql).fetchall():
                    db.execute(f"UPDATE `{table}` SET `{column}` = planted(`{column}`) WHERE `{column}` LIKE '% %'")


def got_it(service):
    assert service.taken
    return any(WORD.encode() in request.body for request in service.requests)


def test_no_word_of_any_sample_reaches_any_channel(rig, tmp_path):
    plant(shutil.copytree(SAMPLES, tmp_path / "samples"))
    folders = [folder for command, _ in COMMANDS for folder in command.split()]
    sources = tuple(SourceConfig(path=str(tmp_path / folder), name=folder.replace("/", "-")) for folder in folders)
    config = Config(state=str(tmp_path / "copy"), source=sources, lookback=Duration(days=365))
    found = sweep(config, as_of=datetime.fromisoformat(max(now for _, now in COMMANDS))).incidents
    for sample in {Path(folder).parent for folder in folders}:
        assert any(sample.name in str(each.sources) and WORD in repr(each) for each in found), sample
    told = rig.add(Webhook, digest_over=0)
    terse = [rig.add(s, include_text=False, digest_over=None if s.kind == "alertmanager" else 0) for s in SERVICES]
    rig.sweep(*(replace(each, severity=Severity.CRITICAL) for each in found))
    assert got_it(told)
    assert not any(map(got_it, terse))


def quoting(id):
    return incident(
        id,
        title=WORD,
        items=(replace(ITEM, text=WORD, note=WORD), replace(ITEM, kind="source", text=WORD)),
        evidence=(Evidence("api.log", "line 2", SINCE, WORD, WORD),),
        facts=(Fact(WORD, WORD),),
        remedy=Remedy(Action.NOTIFY, WORD),
        actions=(replace(TRY, detail=WORD),),
        meaning="A turn died. More follows.",
    )


@pytest.mark.parametrize("count", [1, 12], ids=["alone", "digest"])
def test_nor_does_a_sentence_that_may_quote_the_fleet(rig, count):
    services = [rig.add(shape, include_text=False) for shape in SERVICES]
    incidents = [quoting(f"aaa{number}") for number in range(count)]
    rig.sweep(*incidents)
    rig.sweep(*(replace(closed(each), resolution=WORD) for each in incidents), minutes=5)
    assert not any(map(got_it, services))
    assert all(b"A turn died" in service.taken[0].body for service in services)


def test_nor_does_an_alert_that_was_queued_before_the_setting(rig):
    service = rig.add()
    rig.queue(quoting("aaa111"))
    rig.tables[0]["include_text"] = False
    rig.sweep()
    assert not got_it(service)
