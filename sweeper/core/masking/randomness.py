"""Masks long random-looking tokens that have no label. Hexadecimal ids, UUIDs, paths and code are not such tokens."""

import re

from sweeper.core.masking.values import MASK, compiled

_SHORTEST = 32
_RUN = "[A-Za-z0-9+/_-]"
_FLIP = "(?:[a-z][A-Z]|[g-zG-Z][0-9]|[0-9][g-zG-Z])"
SIGNS = (f"{_FLIP}{_RUN}*{_FLIP}{_RUN}*{_FLIP}{_RUN}*{_FLIP}", f"{_RUN}{{{_SHORTEST}}}")

# An escape or a colour code ends in a letter or digit, which is no part of the token.
_TOKEN = (
    rf"(\\(?:u[0-9a-fA-F]{{4}}|[nrtbf])|\[[0-9;]{{1,16}}m|%[0-9A-F]{{2}}|(?<![\\%])(?<!{_RUN}))"
    rf"({_RUN}{{{_SHORTEST},}}+={{0,2}})"
)
_ID_PREFIX = (
    r"(?:(?:srv|mcp)?toolu|tooluse|msg|msgbatch|req|resp|call|fc|rs|ws|ctc|item|chatcmpl|thread|thr|turn|run|asst|file"
    r"|evt|ses|session|task|agent|sha[0-9]{1,3})[_-]"
)
_ID_LABEL = r"(?:(?:\b|_|\\[nt])(?:id|ID)|[a-z]I[dD])s?\W{1,20}$"
_HEX = r"(?:0x)?(?:[0-9a-f]{4,}|[0-9A-F]{4,})"


def mask(text: str) -> str:
    return compiled(_TOKEN).sub(_masked, text)


def is_jumbled(text: str) -> bool:
    """Tells whether it falls into pieces too short to be words. Those of random text average two characters."""
    pieces = compiled(r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|[0-9]++").findall(text)
    return sum(map(len, pieces)) < 3 * len(pieces)


def _masked(found: re.Match[str]) -> str:
    token, before = found[2], found.string[max(0, found.start(2) - 24) : found.start(2)]
    if compiled(_ID_PREFIX).match(token) or _is_path(token, before) or compiled(_ID_LABEL).search(before):
        return found[0]
    if len(compiled(_FLIP).findall(token)) < 4:  # or it would matter whether the text has the sign elsewhere
        return found[0]
    parts = [part for part in compiled("[+/_=-]").split(token) if not compiled(_HEX).fullmatch(part)]
    rest = " ".join(parts)
    if _is_random(rest, _SHORTEST - 2) or any(_is_random(part, _SHORTEST - 8) for part in parts):
        return found[1] + MASK
    return found[0]


def _is_path(token: str, before: str) -> bool:
    if "/" not in token or "+" in token or token.endswith("="):
        return False
    in_url = before.endswith((".", ":")) and compiled(r"(?:[a-z]++|[0-9]++)/").match(token)
    return bool(in_url or compiled(r"(?:^|/)[a-z_-]{3,40}+(?:/|$)").search(token))


def _is_random(text: str, shortest: int) -> bool:
    if len(text) < shortest:
        return False
    if text.islower() or text.isupper():  # only digits break up such a token, and a name has separators
        return " " not in text and len(compiled("[0-9][A-Za-z]").findall(text[:64])) >= 3
    return is_jumbled(text) and len(compiled("[a-z0-9][A-Z]").findall(text)) >= len(text) / 10
