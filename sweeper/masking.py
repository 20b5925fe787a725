"""Masks secrets before text is stored or shown."""

from __future__ import annotations

import re
from collections.abc import Iterable

from sweeper.readers.frames import pl

MASK = "[masked]"
MASKING_ROOM = 256  # text is masked before its last cut, with this much beyond it, so that half a secret is never kept

# No pattern runs over a backslash or a quote, so text that is still JSON-escaped stays valid.
_ANYWHERE = (
    r"[0-9]{6,12}(?::|%3A)[A-Za-z0-9_-]{30,}",  # Telegram
    r"-----BEGIN [A-Z ]{0,32}PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\{1,8}[nr])*"
    r"(?:-----END [A-Z ]{0,32}PRIVATE KEY-----)?",
)
_WORDS = (
    r"[A-Za-z0-9_-]{24,28}\.[A-Za-z0-9_-]{6}\.[A-Za-z0-9_-]{27,}",  # Discord
    r"(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}",  # Slack
    r"(?:sk|rk)[-_][A-Za-z0-9_-]{20,}",  # Anthropic, OpenAI, Stripe
    r"(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|whsec_)[A-Za-z0-9_-]{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[A-Za-z0-9_-]{30,}",
)
_JWT = r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}"
# A word also starts after an escaped line break, a colour code or a URL's escape, which end in a letter or digit.
_START = r"(^|[^A-Za-z0-9_\\]|\\[nrt]?|\[[0-9;]{0,16}m|%[0-9A-F]{2})"
# What follows one of these is a secret, whatever it looks like.
_LABELS = (
    r"(?i:bearer|authorization: basic) +",
    r"(?i:api[_-]?key|access[_-]?key|agent[_-]?key|signing[_-]?key|secret[_-]?key|secret|token|passw(?:or)?d)"
    r"""\\*["']? ?[=:] ?\\*["']?""",
    r"hooks\.slack\.com/services/",
    r"discord(?:app)?\.com/api/webhooks/",
)
# Patterns and replacements. A JWT has its own pass: beside other patterns, its search for a dot would be quadratic.
_PASSES = (
    ("|".join(_ANYWHERE), MASK),
    (f"{_START}{_JWT}", f"${{1}}{MASK}"),
    (f"{_START}(?:{'|'.join(_WORDS)})", f"${{1}}{MASK}"),
    (f"({'|'.join(_LABELS)})[A-Za-z0-9_./+=~!@#$%^*-]{{8,}}", f"${{1}}{MASK}"),
    (r"""(://[^\s/:@\\"']{0,64}:)[^\s/@\\"']{1,256}@""", f"${{1}}{MASK}@"),
)
_ANY = "|".join(f"(?:{pattern})" for pattern, _ in _PASSES)
_ANY_IN_BYTES = re.compile(_ANY.encode())


def holds_secret(line: bytes) -> bool:
    """For short lines only: Python's engine is not linear."""
    return _ANY_IN_BYTES.search(line) is not None


class Masker:
    """Masks the well-known shapes of secret, and the keys that sweeper itself was given."""

    def __init__(self, keys: Iterable[str] = ()) -> None:
        self._keys = sorted({key for key in keys if len(key) >= 8}, key=len, reverse=True)

    def column(self, text: pl.Expr) -> pl.Expr:
        for key in self._keys:
            text = text.str.replace_all(key, MASK, literal=True)
        for pattern, replacement in _PASSES:
            text = text.str.replace_all(pattern, replacement)
        return text

    def frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """All its text goes as one series, since each call of the regex engine costs as much as a thousand rows."""
        names = [name for name, kind in frame.schema.items() if kind == pl.String]
        if not names:
            return frame
        texts = pl.concat([frame[name] for name in names], rechunk=True)
        if (masked := self._series(texts)) is texts:
            return frame
        height = frame.height
        return frame.with_columns(masked.slice(n * height, height).alias(name) for n, name in enumerate(names))

    def text(self, text: str) -> str:
        return str(self._series(pl.Series([text.encode(errors="replace").decode()])).item())

    def _series(self, texts: pl.Series) -> pl.Series:
        """Few texts hold a secret, so one search finds those that need the passes."""
        suspects = texts.str.contains("|".join([_ANY, *map(pl.escape_regex, self._keys)])).arg_true()
        if suspects.is_empty():
            return texts
        return texts.clone().scatter(suspects, pl.select(self.column(pl.lit(texts.gather(suspects)))).to_series())
