from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from sweeper.config import Config, SourceConfig
from sweeper.core.errors import SourceError
from sweeper.demo.simulation.alone.home import Home
from sweeper.model.facts import work_facts
from sweeper.recovery.originals import original_text
from sweeper.sweep.pipeline import open_pipeline
from tests.alerts.loopback import START
from tests.core.masking.texts import CREDENTIALS, jumble
from tests.recovery.cases import planned_send
from tests.recovery.scene import staged


def test_messages_with_secrets_are_matched_and_a_lost_one_is_sent_whole(tmp_path):
    lost = f"Deploy with DB_PASS='hun ter#2' and {jumble(40)}, then report."
    with staged(tmp_path) as scene:
        for first in range(0, len(CREDENTIALS), 20):
            scene.lead.send(scene.reviewer, "\n".join(text for text, _ in CREDENTIALS[first : first + 20]))
            scene.reviewer.finish()
            scene.fleet.wait(seconds=10)
        scene.lose(lost)
        scene.fleet.wait(minutes=30)
        result = scene.sweep()
        (sent,) = scene.texts_to("reviewer")
    (incident,) = (*result.incidents, *result.closed)
    assert [item.text for item in incident.items] == ["Deploy with DB_PASS='[masked]' and [masked], then report."]
    assert lost in sent
    stored = b"".join(path.read_bytes() for path in (tmp_path / "state").rglob("*") if path.is_file())
    assert b"hun ter#2" not in stored


def test_a_prompt_that_only_a_transcript_holds_is_sent_whole_or_not_at_all(tmp_path):
    prompt, moment = "Deploy with DB_PASS=hun#ter2, then report.", START + timedelta(hours=1)
    with closing(Home(tmp_path / "home", START)) as home:
        session = home.session("shop")
        session.prompt(prompt)
        session.api_error(rate_limit=False)
    (file,) = (tmp_path / "home").rglob("projects/*/*.jsonl")
    config = Config(state=str(tmp_path / "state"), source=(SourceConfig(path=str(file.parents[2])),))
    with open_pipeline(config, lambda: moment, {}) as pipeline, pipeline.model() as (engine, _):
        (row,) = engine.rows("SELECT work_id FROM work")
        (work,) = work_facts(engine, [row["work_id"]]).values()
        planned = replace(planned_send(), work=work)
        assert "DB_PASS=[masked]," in work.body
        assert original_text(planned, pipeline.state, pipeline.sources) == prompt
        file.write_text(file.read_text().replace("Deploy", "Remove"))
        with pytest.raises(SourceError, match="no store holds the whole text"):
            original_text(planned, pipeline.state, pipeline.sources)
