import pytest

from sweeper.sources.readers.small_files import LARGEST_FILE
from tests.sources.readers.harness import FILES, Watch


@pytest.fixture
def files(tmp_path):
    watch = Watch(tmp_path, FILES)
    (watch.root / "run").mkdir()
    (watch.root / "run" / "lock").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    watch.read()
    return watch


def test_an_unchanged_file_is_stored_once_as_plain_text(files):
    assert files.read().rows_stored == 0
    assert files.current("name") == {"run/lock": "one\ntwo"}


def test_each_version_and_the_deletion_are_kept(files):
    (files.root / "run" / "lock").write_text("three")
    files.read()
    (files.root / "run" / "lock").unlink()
    files.read()
    assert (files.column("text"), files.column("gone")) == (["one\ntwo", "three", None], [False, False, True])


def test_a_file_that_cannot_be_read_is_a_problem_and_is_not_thereby_gone(files):
    (files.root / "run" / "lock").write_bytes(b"x" * (LARGEST_FILE + 1))
    assert "run/lock: cannot be read (it is over 16 MB)" in files.read().problems[0]
    assert list(files.current("name")) == ["run/lock"]
