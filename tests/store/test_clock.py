import os
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from sweeper.core.times import naive
from sweeper.model.engine import Engine
from sweeper.model.raw import raw_views
from sweeper.store.clock import clock_history, note_time
from sweeper.store.evidence import Stream
from sweeper.store.state import open_state
from tests.sources.readers.harness import LOG, Watch, append, jobs

T, HOUR, DAY = datetime(2030, 1, 1, tzinfo=UTC), timedelta(hours=1), timedelta(days=1)
ERROR = 45 * DAY


@pytest.fixture
def after(tmp_path):
    def sweeps(*offsets):
        with open_state(tmp_path / "state") as state:
            return [note_time(state, T + offset) for offset in offsets][-1]

    return sweeps


def test_a_jump_counts_as_one_day_and_as_nothing_once_it_is_taken_back(after):
    assert after(0 * HOUR, ERROR, ERROR + HOUR).believed == T + DAY + HOUR
    back = after(2 * HOUR)
    assert (back.believed, back.came_back_at, back.is_behind) == (T + 2 * HOUR, T + 2 * HOUR, True)
    assert not after(3 * HOUR).is_behind


def test_a_clock_that_returns_to_a_longer_record_is_believed_at_once(after):
    assert not after(0 * HOUR, DAY, DAY + ERROR, DAY + ERROR + HOUR, DAY + 2 * HOUR).is_behind


def test_a_clock_that_falls_back_is_doubted_and_its_return_is_no_jump(after):
    assert after(0 * HOUR, DAY, DAY - ERROR, DAY - ERROR + 5 * HOUR).is_behind
    right = after(DAY + 6 * HOUR)
    assert (right.believed, right.came_back_at, right.is_behind) == (right.now, None, False)


def test_sweeps_that_are_weeks_apart_still_age_the_evidence(after):
    assert after(*(weeks * 14 * DAY for weeks in range(12))).age_of(T) > 60 * DAY


def test_a_state_with_no_history_takes_it_from_its_evidence(tmp_path):
    watch = Watch(tmp_path, LOG)
    append(watch.root / "a.log", jobs(1))
    watch.read()
    with open_state(watch.state) as state:
        state.ledger.execute("DELETE FROM clock")
        assert clock_history(state, watch.now + ERROR).age_of(watch.now) == DAY


@pytest.mark.parametrize("error", [ERROR, -ERROR])
def test_the_bounds_of_lines_that_were_read_under_a_wrong_clock_are_true(tmp_path, error):
    watch, written = Watch(tmp_path, LOG), []
    for number, wrong in enumerate([0, 1, 1, 0]):
        written.append(naive(moment := T + number * HOUR))
        append(path := watch.root / "a.log", jobs(number))
        os.utime(path, ((moment + wrong * error).timestamp(),) * 2)
        watch.now = moment + wrong * error
        watch.read()
    with open_state(watch.state) as state, closing(Engine(watch.now, live=True)) as engine:
        stream = Stream(state, "fleet", "rows")
        engine.insert(
            "facts.files",
            [
                {"source": "fleet", "stream": "rows", "file_id": c.id, "reads": c.reads, "in_view": True}
                for c in stream.cursors()
            ],
        )
        for sql in raw_views(stream, LOG, stream.cursors(), clock=clock_history(state, watch.now)):
            engine.db.execute(sql)
        rows = engine.rows("SELECT written_after, written_before FROM raw_rows ORDER BY line")
    for moment, row in zip(written, rows, strict=True):
        assert (row["written_after"] or moment) <= moment <= row["written_before"] <= naive(watch.now)
