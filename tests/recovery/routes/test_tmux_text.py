import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from sweeper.recovery.routes.tmux import pasteable

HAZARDS = [
    "\x1b[201~",
    "\x9b201~",
    "\x1b\x1b[201~[201~",
    "!",
    "/",
    "\\",
    "@file",
    "$skill",
    "\r",
    "\x03",
    "\ud800",
    " ",
]


@given(st.lists(st.sampled_from(HAZARDS) | st.text()).map("".join))
def test_any_text_becomes_plain_and_opens_and_ends_with_fixed_words(text):
    safe = pasteable(text)
    assert safe.startswith("[sweeper")
    assert safe.endswith("\n(End of message.)")
    assert {c for c in safe if unicodedata.category(c) in ("Cc", "Cs")} <= {"\n", "\t"}


def test_an_ordinary_letter_keeps_its_words_and_lines():
    assert (
        pasteable("[sweeper-1] Grüße 🌊\r\n\r\n\t/usr/bin!\n")
        == "[sweeper-1] Grüße 🌊\n\n\t/usr/bin!\n(End of message.)"
    )
