import pytest

from sweeper.config import load_config
from sweeper.config.alerts import AlertConfig, named_alerts
from sweeper.core.errors import UsageError

SLACK = '[[alert]]\nkind = "slack"\nurl = "https://example.org/s3cret"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[alert]]\nkind = "slak"', "did you mean 'slack'"),
        ('[[alert]]\nkind = "slack"', "has no url; set url or url_env or url_file"),
        ('[[alert]]\nkind = "slack"\nurl = "example.org/s3cret"', "is not an address"),
        ('[[alert]]\nkind = "telegram"\nkey_env = "K"', "has no chat_id"),
        ('[[alert]]\nkind = "github"\nkey_env = "K"\nrepo = "https://example.org/a/b"', "like owner/name"),
        (SLACK + 'url_env = "U"', "both url and url_env"),
        (SLACK + 'topic = "x"', "topic means nothing to an alert of kind slack"),
        (SLACK + 'min_severity = "warn"', "did you mean 'warning'"),
        (SLACK + 'remind_evry = "1h"', "did you mean 'remind_every'"),
        (SLACK + 'timeout = "0s"', "raise it"),
        (SLACK + SLACK + 'name = "slack"', "two alerts are named 'slack'"),
        ('reports_url = "https://ada:s3cret@example.org/"', "with no password"),
        ('reports_url = "/srv/s3cret"', "write it like https://"),
        ('[monitoring]\ntextfile = "sweeper.txt"', "does not end in .prom"),
        ('[monitoring]\nping_url = "example.org/s3cret"', "is not an address"),
    ],
)
def test_a_mistake_is_named_and_no_address_is_shown(tmp_path, text, cause):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(UsageError) as raised:
        load_config(tmp_path / "config.toml")
    assert cause in str(raised.value)
    assert "s3cret" not in str(raised.value)


def test_channels_with_no_name_are_numbered():
    alerts = [AlertConfig(kind="slack", url="https://example.org", name=name) for name in (None, "ops", None)]
    assert list(named_alerts(alerts)) == ["slack", "ops", "slack-2"]
