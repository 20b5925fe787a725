from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from sweeper.model.live.limits import Failure, limit_ends, with_backoff

FAILED_AT = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("error", "message", "ends"),
    [
        ("rate_limit", "Request rejected (429)", "02 09:40"),
        ("server_error", "Overloaded", "02 09:35"),
        ("api_error", "API Error: 529", "02 09:35"),
        ("api_error", "API Error: 400 in line 5290", None),
        ("rate_limit", "Rate limit reached for the model. Try again in 1m30.5s.", "02 09:32"),
        ("rate_limit", "Rate limit reached. Try again in 200ms.", "02 09:40"),
        ("rate_limit", "You hit your usage limit", "02 10:30"),
        ("rate_limit", "You exceeded your quota", None),
        ("rate_limit", "Usage limit. Try again at 10:25 AM.", "02 10:30"),
        ("rate_limit", "Usage limit. Try again at Mar 4th, 2026 3:15 PM.", "04 14:16"),
        ("rate_limit", "You hit your limit, which resets Feb 31, 3pm", "02 10:30"),
        ("rate_limit", "Usage limit reached|1772460000", "02 14:01"),
        ("rate_limit", "You hit your limit, which resets 3pm (Asia/Tokyo)", "03 06:01"),
        ("rate_limit", "Usage limit. Try again at 12:15 PM.", "02 11:16"),
        ("rate_limit", "Usage limit. Try again at 12:15 AM.", "02 23:16"),
        ("rate_limit", "Usage limit. Try again at 10:30 AM.", "02 09:31"),
        ("rate_limit", "Usage limit. Try again in 1 day 2 hours.", "03 11:31"),
        ("rate_limit", "You hit your weekly limit, which resets Mar 9, 3pm", "09 14:01"),
        ("rate_limit", "You hit your limit, which resets 3pm (No/Where)", "02 10:30"),
        ("authentication_failed", "Try again in 5 minutes", None),
        ("billing_error", "Too little credit", None),
    ],
)
def test_a_limit_ends_when_its_message_says_or_after_a_wait_that_fits_its_kind(error, message, ends):
    found = limit_ends(error, message, FAILED_AT, ZoneInfo("Europe/Berlin"))
    assert (found and f"{found:%d %H:%M}") == ends


@pytest.mark.parametrize(
    ("message", "failures", "ends"),
    [
        ("429", [0, 10, 30, 70, 150, 270], [10, 30, 70, 150, 270, 390]),
        ("429", [0, 2, 4, 6], [10, 12, 14, 16]),
        ("try again in 1 minute", [0, 2, 7, 17], [2, 7, 17, 37]),
    ],
)
def test_the_wait_doubles_only_when_a_limit_outlasts_it(message, failures, ends):
    run = [Failure("wren", str(at), FAILED_AT + timedelta(minutes=at), "rate_limit", message) for at in failures]
    assert [(end - FAILED_AT) / timedelta(minutes=1) for _, end in with_backoff(run)] == ends
