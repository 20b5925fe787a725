from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from sweeper.live.limits import limit_ends

FAILED_AT = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("error", "message", "ends"),
    [
        ("rate_limit", "Request rejected (429)", "02 09:40"),
        ("server_error", "Overloaded", "02 09:40"),
        ("rate_limit", "Usage limit reached|1772460000", "02 14:01"),
        ("rate_limit", "You hit your limit, which resets 3pm (Asia/Tokyo)", "03 06:01"),
        ("rate_limit", "Usage limit. Try again at 12:15 PM.", "02 11:16"),
        ("rate_limit", "Usage limit. Try again at 12:15 AM.", "02 23:16"),
        ("rate_limit", "Usage limit. Try again at 10:30 AM.", "02 09:31"),
        ("rate_limit", "Usage limit. Try again in 1 day 2 hours.", "03 11:31"),
        ("rate_limit", "You hit your weekly limit, which resets Mar 9, 3pm", None),
        ("rate_limit", "You hit your limit, which resets 3pm (No/Where)", None),
        ("authentication_failed", "Try again in 5 minutes", None),
        ("billing_error", "Too little credit", None),
    ],
)
def test_a_limit_ends_when_its_message_says_and_a_quota_is_never_guessed_at(error, message, ends):
    found = limit_ends(error, message, FAILED_AT, ZoneInfo("Europe/Berlin"))
    assert (found and f"{found:%d %H:%M}") == ends
