"""Keeps fleet text from acting on whatever displays it."""

import re

# Characters that drive a terminal, reorder or hide text, or cannot be encoded. The two zero-width joiners are
# let through, because emoji and several scripts are spelt with them.
_HIDDEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"  # controls, but for tab and newline
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"  # direction marks, overrides and isolates
    r"\xad\u180e\u200b\u2060-\u2064\ufeff"  # invisible
    r"\u2028\u2029\ufff9-\ufffb\ufffe\uffff"  # separators, annotations and non-characters
    r"\U000e0000-\U000e007f"  # tags, which can carry a whole hidden message
    r"\ud800-\udfff]"  # lone surrogates
)
_PLAIN_FORMS = {"–": "-", "—": "-", "…": "...", "‘": "'", "’": "'", "“": '"', "”": '"', "→": "->", "×": "x", "·": "-"}


def visible(text: str) -> str:
    r"""Spells out each hidden character, as `\x1b` or `\u202e`. Tabs and newlines stay."""
    return _HIDDEN.sub(lambda found: _spell(found[0]), text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """Makes text visible, and unable to forge a line of its own. Runs of spaces stay, since a path may hold them."""
    lines = (line.strip() for line in visible(text).replace("\t", " ").split("\n"))
    return " ".join(line for line in lines if line)


def encodable(text: str, encoding: str) -> str:
    """Returns text that a stream in this encoding accepts. Cron often gives ASCII."""
    if text.isascii():
        return text
    return "".join(char if char.encode(encoding, "ignore") else _PLAIN_FORMS.get(char, _spell(char)) for char in text)


def as_sentence(note: str) -> str:
    """Makes a sentence of a clause, such as an item's note. sweeper's own name keeps its small letter."""
    return f"{note if note.startswith('sweeper') else note[:1].upper() + note[1:]}".rstrip(".") + "."


def _spell(char: str) -> str:
    return char.encode("unicode_escape").decode("ascii")
