import json

import polars as pl
import pytest

from sweeper.core.masking import Masker, holds_secret

FILL = "aB3" * 12
# Built from pieces, so that no scanner takes this file for a leak.
SECRETS = [
    f"7012345678:{FILL}",
    f"7012345678%3A{FILL}",
    f"{FILL[:24]}.{FILL[:6]}.{FILL}",
    *(
        f"{start}{FILL}"
        for start in ("xox" + "b-", "sk-" + "ant-", "sk_" + "live_", "gh" + "p_", "hf" + "_", "AI" + "za")
    ),
    "AK" + "IA" + "B7" * 8,
    f"ey{'J' + FILL}.{FILL}.{FILL}",
    f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{FILL}\n{FILL}\n-----END RSA {'PRIVATE'} KEY-----",
]


@pytest.mark.parametrize("secret", SECRETS)
def test_a_well_known_secret_is_masked_wherever_it_stands(secret):
    for before in ("", "use ", "é ", "KEY='", "\x1b[32m", "q=a%20"):
        kept, rest = Masker().text(f"{before}{secret}, then go").split("[masked]")
        assert before.startswith(kept)
        assert rest == ", then go"
    assert holds_secret(secret.encode())


@pytest.mark.parametrize("secret", SECRETS)
def test_it_is_masked_in_json_which_stays_valid(secret):
    wrapped = json.dumps({"result": json.dumps({"text": f'first\n{secret}\n"last"'})})
    assert json.loads(json.loads(Masker().text(wrapped))["result"]) == {"text": 'first\n[masked]\n"last"'}


@pytest.mark.parametrize(
    "template",
    [
        "Authorization: Bearer {} sent",
        "PINKY_SESSION_SECRET={}",
        '{{"api_key": "{}"}}',
        r"{{\"password\":\"{}\"}}",
        "https://hooks.slack.com/services/{}",
        "postgres://app:{}@db/main",
    ],
)
def test_whatever_follows_a_label_is_masked(template):
    assert Masker().text(template.format("hunter2hunter2")) == template.format("[masked]")


@pytest.mark.parametrize(
    "text",
    [
        "task-review-the-refund-retries-branch-today",
        "7c65c1e5-82e2-4662-b728-b4fa42485e3a at 9b2e6f1d0c4a8b7e6f5d4c3b2a1908f7e6d5c4b3",
        "input_tokens: 1800, the token is fine, password: ask",
        "http://127.0.0.1:8888/agents?who=a@b",
        "[sweeper-0123456789ab-1] 2026-07-10T13:13:00Z",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert Masker().text(text) == text
    assert not holds_secret(text.encode())


def test_sweeper_s_own_keys_are_masked_whatever_they_look_like():
    masker = Masker(["plain (words", "plain (words and more", "short"])
    assert masker.text("plain (words and more, plain (words, short") == "[masked], [masked], short"


def test_a_frame_keeps_its_order_its_nulls_and_its_other_columns():
    frame = pl.DataFrame({"n": [1, 2, 3], "text": [None, SECRETS[0], "fine"], "more": [SECRETS[1], "", None]})
    assert Masker().frame(frame).rows() == [(1, None, "[masked]"), (2, "[masked]", ""), (3, "fine", None)]
    assert frame["text"][1] == SECRETS[0]


def test_a_lone_surrogate_does_not_stop_it():
    assert Masker().text(f"\ud83d {SECRETS[0]}") == "? [masked]"


@pytest.mark.parametrize(
    "unit", ["1", "eyJ-", f"eyJ-{'AK' + 'IA'}{'B' * 16}-", "bearer ", "://a:", "token=\\", "-----BEGIN ", "\\", "a."]
)
def test_no_text_takes_more_than_linear_time(unit):
    """At this size, quadratic time is minutes."""
    assert Masker().text(unit * (200_000 // len(unit)) + f" {SECRETS[0]}").endswith("[masked]")


def test_a_password_in_another_script_is_no_placeholder():
    assert Masker().text("DB_PASS=секретноеслово") == "DB_PASS=[masked]"
