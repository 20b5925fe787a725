"""Masks secrets before text is stored or shown."""

import re
from collections.abc import Iterable

import polars as pl

MASK = "[masked]"

# No pattern runs over a backslash or a quote, so text that is still JSON-escaped stays valid.
_SECRETS = (
    r"[0-9]{6,12}(?::|%3A)[A-Za-z0-9_-]{30,}",  # Telegram
    r"\b[A-Za-z0-9_-]{24,28}\.[A-Za-z0-9_-]{6}\.[A-Za-z0-9_-]{27,}",  # Discord
    r"\b(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}",  # Slack
    r"\b(?:sk|rk)[-_][A-Za-z0-9_-]{20,}",  # Anthropic, OpenAI, Stripe
    r"\b(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|whsec_)[A-Za-z0-9_-]{20,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"\bAIza[A-Za-z0-9_-]{30,}",
    r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",  # JWT
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\+n)*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
)
# What follows one of these is a secret, whatever it looks like.
_LABELS = (
    r"(?i:bearer|authorization: basic) +",
    r"(?i:api[_-]?key|access[_-]?key|agent[_-]?key|signing[_-]?key|secret[_-]?key|secret|token|passw(?:or)?d)"
    r"""\\*["']? ?[=:] ?\\*["']?""",
    r"hooks\.slack\.com/services/",
    r"discord(?:app)?\.com/api/webhooks/",
)
_WHOLE = "|".join(_SECRETS)
_LABELLED = f"({'|'.join(_LABELS)})[A-Za-z0-9_./+=~!@#$%^*-]{{8,}}"
_PASSWORD_IN_URL = r"""(://[^\s/:@\\"']{0,64}:)[^\s/@\\"']{1,256}@"""
_ANY = re.compile(f"{_WHOLE}|{_LABELLED}".encode())


def holds_secret(line: bytes) -> bool:
    return _ANY.search(line) is not None


class Masker:
    """Masks the well-known shapes of secret, and the keys that sweeper itself was given."""

    def __init__(self, keys: Iterable[str] = ()) -> None:
        self._keys = [key for key in keys if len(key) >= 8]

    def column(self, text: pl.Expr) -> pl.Expr:
        for key in self._keys:
            text = text.str.replace_all(key, MASK, literal=True)
        return (
            # An ASCII word boundary keeps the regex engine on its fast path for non-ASCII text.
            text.str.replace_all(_WHOLE.replace(r"\b", r"(?-u:\b)"), MASK)
            .str.replace_all(_LABELLED, f"${{1}}{MASK}")
            .str.replace_all(_PASSWORD_IN_URL, f"${{1}}{MASK}@")
        )

    def frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(self.column(pl.col(pl.String)))

    def text(self, text: str) -> str:
        return str(pl.select(self.column(pl.lit(text.encode(errors="replace").decode()))).item())
