"""Masks the digits of a labelled PIN or one-time code, as in `PIN: 4821` or "your login code is 482 913"."""

import re

from sweeper.core.masking.values import MASK, compiled

_LABEL = (
    r"(?:(?i:pin|t?otp|2fa|mfa|(?:one[ _-]time|verification|security|auth(?:entication)?|login|sms|recovery|backup)"
    r"[ _-]?code)(?i:[ _-]?(?:code|number))?"
    r"""(?:(?: for(?: [a-z]+){1,3})? (?:is|was)|[\\"'`* ]*[:=])|PIN to|PIN|OTP)"""  # "pin to 2024" names a version
    r"""[\\"'`*: ]*"""
)
_WORD_START = r"(?:(?<![A-Za-z])|(?<=\\[nrt])|(?<=\\u[0-9a-f]{4})|(?<=[a-z])(?=[A-Z]))"
_PIN = rf"{_WORD_START}({_LABEL})(?:[0-9]{{3}}[ -][0-9]{{3}}|[0-9]{{4,8}})(?![.:-]?\w)"

SIGN = rf"{_LABEL}[0-9]{{3}}"


def mask(text: str) -> str:
    return compiled(_PIN).sub(_masked, text)


def _masked(found: re.Match[str]) -> str:
    in_json = compiled(r'(?<!\\)(\\*+") ?: *+$').search(found[1])  # where only a string can stand for a number
    quote = in_json[1] if in_json else ""
    return f"{found[1]}{quote}{MASK}{quote}"
