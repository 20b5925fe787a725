import pytest

from sweeper.sources.parsing.catalog import load_parsers
from sweeper.sweep.watch.survey import take_survey

ROUTINE = 'INFO:     127.0.0.1:50000 - "GET /agents HTTP/1.1" 200 OK'


@pytest.fixture
def survey(config):
    parsers = load_parsers()
    return lambda: take_survey(config, parsers)


def test_it_changes_with_the_fleet_and_not_with_the_agents_checkouts(fleet, survey):
    before = survey()
    (fleet.root / "data" / "notes.txt").touch()
    assert survey() == before
    assert not before.may_matter(str(fleet.root / "data" / "notes.txt"))
    fleet.agents["wren"].heartbeat()
    assert survey() != before


def test_only_the_folders_that_hold_evidence_are_watched(fleet, survey):
    folders = {(folder.path, folder.deep) for folder in survey().folders}
    assert folders >= {(fleet.root / "logs", False), (fleet.root / "data", False)}
    assert {path for path, deep in folders if deep} == {fleet.claude_home / "projects"}


def test_routine_log_lines_do_not_matter_and_a_mishap_does(fleet, survey):
    before = survey()
    fleet.log.write(ROUTINE)
    assert not before.may_matter(str(fleet.log.path))
    fleet.agents["wren"].stop()
    assert before.may_matter(str(fleet.log.path))


def test_an_append_shows_with_no_file_event(fleet, survey):
    before = survey()
    assert not list(before.stirred())
    fleet.log.write(ROUTINE)
    assert list(before.stirred()) == [str(fleet.log.path)]


def test_a_log_that_was_cut_matters(fleet, survey):
    before = survey()
    fleet.log.path.write_text(ROUTINE)
    assert before.may_matter(str(fleet.log.path))


def test_a_line_that_was_half_written_is_seen_whole(fleet, survey):
    size = fleet.log.path.stat().st_size
    fleet.agents["wren"].stop()
    whole = fleet.log.path.read_bytes()
    first = whole[: whole.index(b"\n", size) + 1]
    fleet.log.path.write_bytes(first[:-3])
    before = survey()
    fleet.log.path.write_bytes(first)
    assert before.has_news(survey())
