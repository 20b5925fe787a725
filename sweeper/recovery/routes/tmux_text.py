"""Makes a letter safe to paste: it stays inside the paste, and is neither a command nor a completion."""

import re

_LINE_BREAK = re.compile(r"\r\n?|[\x0b\x0c\x85\u2028\u2029]")
# With its escape gone, the sequence that ends a paste is plain text.
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_OPENING = "[sweeper"  # a first character of ! or / would make it a command
_ENDING = "(End of message.)"  # after a last \, @word or $word, Enter would edit the text and not send it


def pasteable(text: str) -> str:
    plain = _CONTROL.sub("", _LINE_BREAK.sub("\n", text.encode(errors="replace").decode())).rstrip()
    header = "" if plain.startswith(_OPENING) else f"{_OPENING}] "
    return f"{header}{plain}\n{_ENDING}"
