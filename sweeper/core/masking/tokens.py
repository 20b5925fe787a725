"""Masks secrets that their own form gives away: vendors' tokens, private keys, and addresses that hold a password."""

from sweeper.core.masking.values import BREAK, MASK, SPACE, compiled

_PREFIXES = "|".join(
    (
        r"gl(?:ptt|rt|dt|cbt|soat|ft|oas|agent)-|gl(?:sa|c)_",  # GitLab, Grafana
        r"ya29\.|GOCSPX-|1//0",  # Google
        r"SG\.|xkeysib-|key-[0-9a-f]{12}",  # SendGrid, Brevo, Mailgun
        r"do[opr]_v1_|dckr_pat_|nfp_|rnd_|fo1_|fm2_|tskey-|sbp_|sb_secret_|pscale_(?:tkn|pw)_|dapi[0-9a-f]{8}",
        r"hv[sbr]\.|dp\.(?:pt|st|sa|ct)\.|ops_eyJ|AGE-SECRET-KEY-1",  # stores of secrets
        r"shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-",  # Shopify, Square
        r"gsk_|xai-|pplx-|r8_|nvapi-|tvly-|pcsk_|lsv2_",  # models
        r"pypi-Ag|rubygems_|lin_api_|ntn_|figd_|ATATT|PMAK-|NRAK-|sntry[su]_|phx_|xoxe\.",  # tools
    )
)
# A real token has a digit, which a name such as `rnd_seed_for_the_second_run` lacks.
_VENDOR = (
    rf"(?=(?:{_PREFIXES}))(?:(?<!\w)|(?<=\\[nrt])|(?<=[0-9]m)|(?<=%[0-9A-F]{{2}}))(?:{_PREFIXES})"
    r"(?=[\w.=+/-]{16})(?=[\w.-]{0,40}?(?:[0-9][A-Za-z]|[a-z][A-Z]{2}))(?:\.?[\w=+/-]++)++"
)
_HOOKS = (
    r"hooks\.slack\.com/(?:workflows|triggers)/|hooks\.zapier\.com/hooks/catch/|webhook\.office\.com/webhookb2/"
    r"|hc-ping\.com/"
)
# shapes.py stops in an encrypted key's first header, `Proc-Type`.
_KEY_START = (
    r"-----BEGIN [A-Z0-9 ]{0,32}(?:PRIVATE|SECRET) KEY(?: BLOCK)?-----|\[masked\]-Type: 4,ENCRYPTED"
    r"|---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----|Private-Lines: [0-9]"
)
_KEY = (
    rf"""(?:{_KEY_START})(?:(?:{SPACE}|{BREAK})*+(?:(?:Version|Comment|DEK-Info): [^\r\n\\"]*+|[A-Za-z0-9+/=]++))*+"""
    rf"(?:(?:{SPACE}|{BREAK})*+-{{4,5}} ?END [A-Z0-9 ]{{0,48}}-{{4,5}})?"
)
# A password may hold `@` or `/`. One that starts as a port and a path is no password.
_USER = r"""[^ \n/:\\"'\[]"""
_IN_URL = rf"""(://{_USER}{{0,64}}+:)(?![0-9]*[/?#,])[^\s@\\"]{{1,256}}+@(?:[^\s/@\\"',]{{0,256}}+@)*+"""
# A token as the user has digits among its letters, and `alice2024` has not. shapes.py has masked `x-oauth-basic`.
_AS_USER = r"(https?://)(?=[\w-]{0,64}?[0-9](?:[A-Za-z]|[0-9]{0,64}+:@))[\w-]{8,}+(?=(?::|:\[masked\])?@)"
_RULES = (
    (r"-----BEGIN|-Type: 4|---- BEGIN|Private-Lines", _KEY, MASK),
    (_PREFIXES, _VENDOR, MASK),
    (r"://", _IN_URL, rf"\1{MASK}@"),
    (r"://", _AS_USER, rf"\1{MASK}"),
    (_HOOKS, rf"({_HOOKS})[\w@/-]{{16,}}+", rf"\1{MASK}"),
    (r"@tcp\(", r"(?<=\w:)[^\s:\\\"]{1,64}(?=@tcp\()", MASK),  # Go's form of a MySQL address
)

SIGN = rf"""{_KEY_START}|(?:{_PREFIXES})[A-Za-z0-9_.=+/-]{{8}}|{_HOOKS}|://{_USER}*(?::[^ \n@\\"]*)?@|@tcp\("""


def mask(text: str) -> str:
    for sign, pattern, replacement in _RULES:
        if compiled(sign).search(text):
            text = compiled(pattern).sub(replacement, text)
    return text
