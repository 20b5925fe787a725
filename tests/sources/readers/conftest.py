import pytest

from tests.sources.readers.harness import LOG, RECORDS, TABLE, Watch


@pytest.fixture
def log(tmp_path):
    return Watch(tmp_path, LOG)


@pytest.fixture
def transcripts(tmp_path):
    return Watch(tmp_path, RECORDS)


@pytest.fixture
def table(tmp_path):
    return Watch(tmp_path, TABLE)
