"""The first step of masking: the commonest secrets, in Rust's regex engine.

Stored evidence has been through these very patterns. Since every text still goes through them first, a stored copy that
is masked again equals a copy that is read afresh, and the two match. So change none: add shapes to `tokens.py`.
"""

import re

from sweeper.core.masking.values import MASK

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
    r"""\\*["']? ?[=:] ?(?:\\*["'])?""",
    r"hooks\.slack\.com/services/",
    r"discord(?:app)?\.com/api/webhooks/",
)
# Patterns and replacements. A JWT has its own pass: beside other patterns, its search for a dot would be quadratic.
PASSES = (
    ("|".join(_ANYWHERE), MASK),
    (f"{_START}{_JWT}", f"${{1}}{MASK}"),
    (f"{_START}(?:{'|'.join(_WORDS)})", f"${{1}}{MASK}"),
    (f"({'|'.join(_LABELS)})[A-Za-z0-9_./+=~!@#$%^*-]{{8,}}", f"${{1}}{MASK}"),
    (r"""(://[^\s/:@\\"']{0,64}:)[^\s/@\\"']{1,256}@""", f"${{1}}{MASK}@"),
)
ANY = "|".join(f"(?:{pattern})" for pattern, _ in PASSES)
_ANY_IN_BYTES = re.compile(ANY.encode())


def holds_secret(line: bytes) -> bool:
    """Tells whether a short line holds a secret. It is not for long ones: Python's engine is not linear."""
    return _ANY_IN_BYTES.search(line) is not None
