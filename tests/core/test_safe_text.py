import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweeper.core.safe_text import encodable, one_line, visible

any_text = st.text(st.characters(exclude_categories=()))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[31m", r"\x1b[31m"),
        ("\x9b2J", r"\x9b2J"),
        ("over\rwritten", r"over\rwritten"),
        ("gpj.\u202eexe", r"gpj.\u202eexe"),
        ("cut \ud83d", r"cut \ud83d"),
        ("tag\U000e0041", r"tag\U000e0041"),
    ],
)
def test_hidden_characters_are_spelt_out(text, shown):
    assert visible(text) == shown


@pytest.mark.parametrize("text", ["naïve → 漢字", "שלום", "👩\u200d💻", "a\tb\nc", r"C:\new"])
def test_ordinary_text_in_any_script_is_left_alone(text):
    assert visible(text) == text


def test_one_line_joins_lines_and_keeps_the_spaces_in_a_path():
    assert one_line("cannot read\r\n\n  /my  files/a.db\n") == "cannot read /my  files/a.db"


@given(any_text)
def test_one_line_never_holds_a_control_a_line_break_or_a_surrogate(text):
    assert not {unicodedata.category(char) for char in one_line(text)} & {"Cc", "Cs", "Zl", "Zp"}


def test_only_what_the_encoding_lacks_is_replaced():
    assert encodable("é — 漢", "utf-8") == "é — 漢"
    assert encodable("é — 漢", "latin-1") == r"é - \u6f22"
    assert encodable("é — 漢", "ascii") == r"\xe9 - \u6f22"
