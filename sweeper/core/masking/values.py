r"""Finds where a value ends, at any depth of JSON escaping.

A quote may have any number of backslashes before it, and `\n` with any number counts as a line break. A double quote
lies inside a value only if a letter or digit follows it, which is never so of the quote that ends a JSON string.

Python's engine backtracks. So in this package every unbounded repeat is possessive, and what is looked at and then
left alone has a bounded length.
"""

import re
from dataclasses import dataclass
from functools import cache

MASK = "[masked]"

SPACE = r"(?:[ \t]|\\{1,16}t)"
BREAK = r"(?:[\r\n]|\\{1,16}[rn])"
QUOTE = r"""(?:\\{0,16}"|['`])"""

# U+2000 to U+20FF are dashes, curly quotes and the ellipsis that marks a cut. Escaped or not, they end a bare value.
_ESCAPED = r"""\\{1,16}+(?:[^\s\\"nrtu]|u(?!20))|\\{0,16}+"(?=[A-Za-z0-9])"""
_PART = rf"""\[masked\]|\([\w.]{{0,20}}\)|[^ \t\r\n\\"'`,.;:&<>()\[\]{{}}\u2000-\u20ff]++|{_ESCAPED}"""
# Punctuation counts only inside a value, and not where the next field or a closing tag starts.
_PUNCTUATION = r"""(?:(?![&;,][A-Za-z][\w-]{1,30}(?: \w{1,12})?=|</|\[masked\])['`,.;:&<>()\[\]{}]){1,8}+"""
_BARE = rf"(?:(?:{_PUNCTUATION})?+(?:{_PART}))++"
_LOOKED_AT = 200  # characters


@dataclass(frozen=True)
class Value:
    start: int
    head: str  # its first characters, without escapes
    quote: str  # with its backslashes; empty for a bare value

    def end(self, text: str) -> int:
        """Finds where the value ends.

        A value whose quote is not soon closed ends with its clause, or else with its line.
        """
        near = self._end_before(text, self.start + _LOOKED_AT)
        is_closed = text.startswith(self.quote, near)
        if not is_closed and (comma := text.find(", ", self.start, near)) > 0:
            return comma
        return self._end_before(text, len(text))

    def _end_before(self, text: str, limit: int) -> int:
        found = _pattern(self.quote[-1:]).match(text, self.start, limit)
        return found.end() if found else self.start


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern when it is first needed. Most sweeps need none."""
    return re.compile(pattern, re.ASCII)


def value_at(text: str, start: int, inside: str = "") -> Value | None:
    """Finds the value that begins at `start`. `inside` is a quote that was opened before the value."""
    quote = inside
    if opening := compiled(rf"""(?:\$|[bru])?(?:{QUOTE}{{2}})?({QUOTE})""").match(text, start):
        start, quote = opening.end(), opening[1]
        if text[start : start + 1] in " ,:)]}":  # that quote closed a string
            return None
    elif curly := compiled(r"[\u201c\u2018]|\\{1,16}u201[c8]").match(text, start):  # its twin ends a bare value
        start = curly.end()
    if not (found := _pattern(quote[-1:]).match(text, start, start + _LOOKED_AT)):
        return None
    head = compiled(r"(?i:\\{1,16}+(?:ud[89ab]..\\++)?u[0-9a-f]{4})|[^ -~]").sub("z", found[0]).replace("\\", "")
    return Value(start, head[:64], quote)


def is_placeholder(head: str) -> bool:
    """Tells whether a value only stands for a secret: a variable, a blank, a constant, a path or an address."""
    variable = r"\$[({]|\$[A-Z_][A-Z_0-9]*$|\$[a-z_]+$|\{\{|\{[\w.]*\}?$|%\(?\w*\)?s$|%[A-Z_]+%$"
    blank = r"<[A-Za-z _-]*>?$|[*.xX_-]+$|(?i:your[_ -][a-z_ -]*|true|false|none|null|nil|yes|no|on|off)$"
    return bool(compiled(f"{variable}|{blank}").match(head)) or is_place(head)


def is_place(head: str) -> bool:
    return bool(compiled(r"(?:~|\.\.?)/|/(?:[a-z._-]{2,}|Users|Volumes)(?:/|$)|[a-z]+://|[A-Z]:[A-Z][a-z]").match(head))


def with_masks(text: str, spans: list[tuple[int, int, str]]) -> str:
    """Replaces spans, which are in order and do not overlap."""
    parts, done = [], 0
    for start, end, replacement in spans:
        parts += [text[done:start], replacement]
        done = end
    return "".join([*parts, text[done:]])


@cache
def _pattern(quote: str) -> re.Pattern[str]:
    if not quote:
        return compiled(_BARE)
    own = "" if quote == '"' else rf"|{quote}(?=[A-Za-z0-9])"
    return compiled(rf"""(?:[^\t\r\n\\"{quote}]++|\\{{1,16}}+(?:u|[ ])|{_ESCAPED}{own})++""")
