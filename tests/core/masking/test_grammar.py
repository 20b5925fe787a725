import json
import re

import polars as pl
import pytest

from sweeper.core.masking import MASK, Masker, shapes
from tests.core.masking.texts import CREDENTIALS, ORDINARY, jumble

TEXTS = [*(text for text, _ in CREDENTIALS), *ORDINARY]


def masked(texts):
    return Masker().series(pl.Series(list(texts))).to_list()


def as_released(texts):
    """All that the first release did to a text."""
    series = pl.Series(list(texts))
    for pattern, replacement in shapes.PASSES:
        series = series.str.replace_all(pattern, replacement)
    return series.to_list()


def test_no_part_of_a_credential_is_left():
    shown = masked(text for text, _ in CREDENTIALS)
    pairs = zip(shown, CREDENTIALS, strict=True)
    assert [text for text, (_, secret) in pairs if any(part in text for part in re.findall(r"\w{2,}", secret))] == []


def test_ordinary_text_stays_readable():
    assert [after for before, after in zip(ORDINARY, masked(ORDINARY), strict=True) if before != after] == []


@pytest.mark.parametrize(
    "template",
    [
        "Log in with DB_PASS={}, then deploy.",
        "https://example.org/?api_key={}&page=2",
        "Server=db;Pwd={};User Id=sa",
        "(password: {}) and then",
        "password: {} and then deploy",
        "run `login --password {}` twice",
        "<note>DB_PASS={}</note>",
        "DB_PASS={}…120 tokens truncated…",
    ],
)
def test_what_stands_around_a_value_is_kept(template):
    assert Masker().text(template.format("hun#te2")) == template.format(MASK)


@pytest.mark.parametrize("ascii_only", [True, False])
@pytest.mark.parametrize("depth", [1, 3])
def test_json_stays_valid_and_holds_what_the_plain_copy_does(depth, ascii_only):
    plain = [*TEXTS, *(f"first\n{text}\n\tlast" for text in TEXTS), "password=", 'password="a b', "DB_PASS=abcd\\"]
    texts = plain
    for _ in range(depth):
        texts = [json.dumps({"text": text, "next": "kept"}, ensure_ascii=ascii_only) for text in texts]
    texts = masked(texts)
    for _ in range(depth):
        records = [json.loads(text) for text in texts]
        assert {record["next"] for record in records} == {"kept"}
        texts = [record["text"] for record in records]
    assert [pair for pair in zip(texts, masked(plain), strict=True) if pair[0] != pair[1]] == []


@pytest.mark.parametrize(
    "wrapping",
    [
        "[agent | auth | internal | 2026-07-10 13:13:00 UTC]\n{}",
        "1 new message(s):\n  [2026-07-10T13:13:00Z] db-pass: {}\n",
        "2026-07-10T13:13:00Z | keys | ann → auth | {}",
        '<teammate-message teammate_id="ann">\n{}\n</teammate-message>',
    ],
)
def test_a_copy_with_a_header_is_masked_as_the_copy_without(wrapping):
    pairs = zip(masked(map(wrapping.format, TEXTS)), map(wrapping.format, masked(TEXTS)), strict=True)
    assert [pair for pair in pairs if pair[0] != pair[1]] == []


def test_a_copy_with_its_line_breaks_spelt_out_is_masked_alike():
    spelt = masked(text.replace("\n", r"\n") for text in TEXTS)
    assert spelt == [text.replace("\n", r"\n") for text in masked(TEXTS)]


def test_a_copy_cut_inside_a_value_is_the_start_of_the_whole():
    whole = 'Log in with DB_PASS="correct horse battery staple" and deploy.'
    cuts = [whole[:end] for end in range(whole.index("rect"), len(whole))]
    assert all(Masker().text(whole).startswith(cut) for cut in masked(cuts))


def test_a_stored_copy_that_is_masked_again_equals_a_fresh_one():
    assert masked(as_released(TEXTS)) == masked(TEXTS) == masked(masked(TEXTS))


def test_a_random_id_is_kept_in_a_field_for_ids_only():
    frame = pl.DataFrame({"call_id": [jumble(40)], "session": [jumble(40)], "body": [jumble(40)]})
    assert Masker().frame(frame).rows() == [(jumble(40), jumble(40), MASK)]


HOSTILE = [
    "pwd='a, ",
    *(
        "key",
        "key=",
        "key=(",
        "pass ",
        'pwd="',
        "pwd: a b ",
        "key:\n",
        "key=\\",
        "\\",
        "A",
        "aB",
        "aB3/",
        "a-",
        "://a:b",
    ),
    *(
        " -u a:",
        "mysql ",
        "cookie: a=",
        "SG.",
        "hvs.a1",
        "-----BEGIN PGP PRIVATE" + " KEY BLOCK-----",
        "a:",
        "| pwd | a1",
        "pin for ",
        "use '",
        "login: a:",
        "a:*:",
        "machine a ",
        "https://1",
        "密码",
    ),
]


@pytest.mark.parametrize("unit", HOSTILE)
def test_no_text_takes_more_than_linear_time_in_any_step(unit):
    """The last line has the signs of every step. Quadratic time shows as seconds here."""
    last = f"\n,\n://a:b@c -u a:b pwd=abcd @tcp( {jumble(40)}"
    assert Masker().text(unit * (20_000 // len(unit)) + last).endswith(MASK)
