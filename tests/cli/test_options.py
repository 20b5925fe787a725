from datetime import UTC, datetime

from sweeper.cli.options import configure_each
from sweeper.config import Config
from sweeper.store.heartbeat import write_heartbeat


def swept(folder, host):
    folder.mkdir()
    write_heartbeat(folder, host, datetime(2026, 3, 4, tzinfo=UTC), 0)
    return folder


def test_with_no_state_it_is_this_hosts():
    (config,) = configure_each(None, None)
    assert (config.host, config.state_path) == (Config().host, Config().state_path)


def test_each_state_has_the_host_that_swept_it(tmp_path):
    folders = [swept(tmp_path / "a", "birch"), swept(tmp_path / "b", "cedar"), tmp_path / "unswept"]
    found = [(config.host, config.state_path) for config in configure_each(None, folders)]
    assert found == list(zip(["birch", "cedar", "unswept"], folders, strict=True))


def test_hosts_of_one_name_are_told_apart(tmp_path):
    folders = [swept(tmp_path / name, "pi") for name in "abc"]
    assert [config.host for config in configure_each(None, folders)] == ["pi", "pi-2", "pi-3"]


def test_a_state_given_twice_counts_once(tmp_path):
    (tmp_path / "link").symlink_to(swept(tmp_path / "a", "birch"))
    assert len(configure_each(None, [tmp_path / "a", tmp_path / "link"])) == 1
