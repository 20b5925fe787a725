import pytest

from sweeper.alerts.checks import check_alerts
from sweeper.config import Config, SourceConfig
from sweeper.config.alerts import AlertConfig, MonitoringConfig
from sweeper.config.keys import known_keys, read_key
from sweeper.core.errors import UsageError


@pytest.mark.parametrize("saved", [b"s3cret", b"s3cret\n", b"\xef\xbb\xbfs3cret\r\n", "s3cret\r\n".encode("utf-16")])
def test_a_key_file_as_editors_save_it(tmp_path, saved):
    (tmp_path / "key").write_bytes(saved)
    assert read_key(SourceConfig(path="x", key_file=str(tmp_path / "key")), {}) == "s3cret"


@pytest.mark.parametrize("saved", ['"s3cret="', "'s3cret='", 'PINKY_SESSION_SECRET="s3cret="', "s3cret="])
def test_a_key_copied_from_an_env_file(tmp_path, saved):
    (tmp_path / "key").write_text(saved)
    assert read_key(SourceConfig(path="x", key_file=str(tmp_path / "key")), {}) == "s3cret="


def test_an_empty_key_file_is_refused(tmp_path):
    (tmp_path / "key").write_text("\n")
    with pytest.raises(UsageError, match="the key file is empty"):
        read_key(SourceConfig(path="x", key_file=str(tmp_path / "key")), {})


def test_a_key_from_the_environment():
    assert read_key(SourceConfig(path="x", key_env="KEY"), {"KEY": "s3cret"}) == "s3cret"


def test_a_key_pasted_in_place_of_its_variable_is_not_repeated():
    with pytest.raises(UsageError, match="is not set") as raised:
        read_key(SourceConfig(path="x", key_env="s3cret"), {})
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    "pasted", ["https://hooks.example.org/s3cret.json", "whsec_s3cret/aB+c=", "123456:s3cret", "s3cret" * 60]
)
def test_a_secret_pasted_in_place_of_its_file_is_not_repeated(tmp_path, pasted):
    file, url = tmp_path / pasted, "https://example.org/hook"
    alerts = (
        AlertConfig(kind="slack", url_file=file),
        AlertConfig(kind="webhook", url=url, key_file=file),
        AlertConfig(kind="webhook", url=url, headers_file=file),
    )
    config = Config(state=str(tmp_path / "state"), alert=alerts, monitoring=MonitoringConfig(ping_url_file=file))
    with pytest.raises(UsageError) as raised:
        read_key(SourceConfig(path="x", key_file=str(file)), {})
    assert [*(check.problem for check in check_alerts(config, {})), str(raised.value)] == [
        f"the file that {setting} names cannot be found; put the secret in a file, and give its path"
        for setting in ("url_file", "key_file", "headers_file", "ping_url_file", "key_file of source x")
    ]


def test_a_missing_file_with_a_plain_name_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"pinkybot\.key: cannot be read \(No such file"):
        read_key(SourceConfig(path="x", key_file=str(tmp_path / "pinkybot.key")), {})


def test_a_key_that_is_missing_does_not_keep_the_others_from_being_masked():
    sources = (SourceConfig(path="a"), SourceConfig(path="b", key_env="GONE"), SourceConfig(path="c", key_env="KEY"))
    assert known_keys(Config(source=sources), {"KEY": "s3cret"}) == ["s3cret"]


def test_the_addresses_and_keys_of_alerts_are_masked_too_but_not_a_bare_server(tmp_path):
    topic, ping = "https://ntfy.example.org/s3cret-topic", "https://ping.example.org/0b1c2d3e"
    (tmp_path / "url").write_text(f"{topic}\n")
    alerts = (
        AlertConfig(kind="ntfy", url_file=tmp_path / "url", key_env="GONE"),
        AlertConfig(kind="slack", url_file=tmp_path / "missing"),
        AlertConfig(kind="alertmanager", url="http://127.0.0.1:9093/", key_env="KEY"),
    )
    config = Config(alert=alerts, monitoring=MonitoringConfig(ping_url=ping))
    assert set(known_keys(config, {"KEY": "s3cret"})) == {topic, ping, "s3cret"}


def test_a_whole_env_file_and_a_variable_that_kept_its_quotes(tmp_path):
    source, others = (
        SourceConfig(path="x", key_file=str(tmp_path / ".env")),
        "A_SECRET=no\n# PINKY_SESSION_SECRET=old\n",
    )
    (tmp_path / ".env").write_text(f'{others}export PINKY_SESSION_SECRET = "s3cret"\nPORT=1\n')
    assert read_key(source, {}) == read_key(SourceConfig(path="x", key_env="KEY"), {"KEY": '"s3cret"'}) == "s3cret"
    (tmp_path / ".env").write_text(others)
    with pytest.raises(UsageError, match="several lines"):
        read_key(source, {})
