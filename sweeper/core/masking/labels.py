"""Masks the value that follows a label, as in `DB_PASS=x`, `"apiKey": "x"`, `--password x` or "the token is x".

The surer the label and the way that it is joined to its value, the less the value need look like a secret.
"""

import json
import re
import string
from enum import Enum, auto
from functools import lru_cache

from sweeper.core.masking.randomness import is_jumbled
from sweeper.core.masking.values import BREAK, MASK, QUOTE, SPACE, Value, compiled, is_placeholder, value_at, with_masks


class _Label(Enum):
    PASSWORD = auto()  # a person chose the value, which may be a plain word
    SECRET = auto()
    VAGUE = auto()  # `key` and `tokens` mostly mean something else


def _spellings(words: str, backslashes: str = r"\\\\{0,15}") -> str:
    """Makes a pattern for some words, as they are and as JSON escapes them, with or without capitals."""
    cased = dict.fromkeys(form for word in words.split("|") for form in (word, word.capitalize(), word.upper()))
    escaped = (json.dumps(word)[1:-1].lower().replace("\\", backslashes) for word in cased)
    return "|".join(dict.fromkeys([*words.split("|"), *escaped]))


_KEYWORDS = "key|pass|pw|secret|token|cred|auth|bearer|sig|mnemonic|seed phrase|psk|_pat"
_FOREIGN = (
    "passwort|kennwort|wachtwoord|contraseña|contrasena|mot de passe|senha|hasło|lösenord|şifre"
    "|пароль|パスワード|密码|密碼|비밀번호"
)
_IS = "ist|lautet|es|est|é"
_IS_UNSPACED = "は|是|为|為|는"
_FOR = "für|de|del|du|da|do|para|pour|от|для"
_PASSWORD = r"(?:pass(?:word|wd|phrase|code)|pwd|(?:_|db|pg|ssh|require|store|key)pass|_pw|psk|mnemonic|seed_phrase)s?$"
_SECRET = (
    r"(?:secret|credential|_creds|_pat|authorization|[a-z]_?auth|[a-z]_?token|secret_id|secret_key_base"
    r"|(?:api|access|secret|private|signing|auth|master|encryption|license|account|client|app|admin|service"
    r"|subscription|shared|hmac|deploy)_?key(?:_data)?)$"
)
_VAGUE = r"key|pass|pwd|secret|token|(?:^|_)(?:pw|creds?|credentials|auth|bearer|sig|signature)(?:_|$)"
_HARMLESS = (
    r"_(?:file|path|dir|env|var|name|ids?|ur[il]|type|kind|count|limit|len|length|size|ttl|at|mode|method|header|field"
    r"|prompt|policy|format|usage|budget|stdin|sock|fingerprint)s?$"
    r"|(?:^|_)(?:public|pub|cache|idempotency|dedupe?|primary|foreign|sort|partition)_?key$"
    r"|(?:^|_)(?:bypass|compass|passed|passes|passing|passthrough|keyboard|keywords?|tokenizer?)$"
)
_PLAIN_WORD = (
    r"(?i:string|boolean|object|number|bytes|secret|secrets|token|password|missing|invalid|expired|unknown|changed"
    r"|correctly|updated|needed|please|should|cannot|failed|hidden|option|options|flags?|argument|value|with|from|when"
    r"|instead|required|optional|redacted|undefined|include|same-origin|bearer|basic)$"
)

_GAP = rf"(?:{SPACE}|{BREAK}){{0,40}}+"
_SCHEME = r"(?:(?:bearer|basic|token|bot|apikey|api-key|key|digest|negotiate|ntlm|oauth|splunk|ssws) (?=[^ ]))?"
# The marks that stand for a colon: a wide one, an arrow, and an equals sign in a URL.
_COLONS = r"\uff1a|\u2192|\\{1,16}u(?:ff1a|2192)|->(?= )|%3d"
_PADDING = rf"(?:{SPACE}|\xa0|\\{{1,16}}u00a0){{0,20}}+"
_CLOSING_TAG = r"</(?:b|strong|em|code)>"
# It is matched in lower case, from a keyword on. Each keyword starts with a plain character, for a fast search.
_JOINT = (
    rf"(?P<word>{_spellings(_FOREIGN)}|{_KEYWORDS})(?<![dr]esenha)"
    rf"(?P<rest>(?:[\w-]|\.(?=[0-9])){{0,40}}+)(?P<closer>(?:{QUOTE}\]?|\*{{1,2}}|{_CLOSING_TAG}){{0,2}})(?:"
    rf"(?P<assigns>(?:: ?\w{{1,12}} (?==)|,?{_GAP}{QUOTE}?value{QUOTE}?| \([\w ]{{1,20}}\))?{_PADDING}"
    rf"(?::=|=>|\?=|=(?!=)|:(?!:)|{_COLONS})(?:(?:\*\*|__?|\*|{_CLOSING_TAG})(?= ))?(?: !!str)?(?: [|>]-?(?={BREAK}))?"
    rf"{_PADDING}{_GAP}(?:```[a-z]{{0,10}}{BREAK}{_GAP})?(?:\({QUOTE}[\w.@-]{{1,64}}{QUOTE}, ?(?={QUOTE}))?{_SCHEME})"
    rf"|(?P<tag>>)|(?P<cell> {{1,20}}\| {{1,20}})|(?P<comma>, ?(?={QUOTE}))"
    rf"|(?P<says>(?: (?:for|of|to|on|{_spellings(_FOR)})(?: [\w.@'-]{{1,30}}+){{1,3}}?)?"
    rf"(?: (?:is now|is|was|to|{_spellings(_IS)}):?|:| -| --(?:body|value)) {{1,4}}+"
    rf"| ?(?:{_spellings(_IS_UNSPACED)}):? ?)"
    rf"|(?P<space>{SPACE}{{1,20}}+))"
)
_NAME_CHARACTERS = f"{string.ascii_letters}{string.digits}_.-"
_HEADER_ENDS = ("Z] ", "] From ")  # an agent's name follows, and then a message that another copy holds alone
_WORD = r"[\w!@#$%^&*-]{1,20}+"
_PHRASE = rf"""(?:\[masked\]|{_WORD})(?: {_WORD}){{2,23}}+(?=\.?(?:{BREAK}|\\{{0,16}}"|</|$))"""
# Words that show a sentence, and no passphrase.
_GRAMMAR = r"\b(?:the|a|an|and|or|if|in|is|it|of|to|for|then|that|this|with|was|are|not|you|please)\b"
_PASSPHRASE = r"(?:phrase|mnemonic)$"
_CODE = r"[(\[]|(?:[a-z]\w*\.)*[A-Za-z_]+[(\[]|[a-z]\w*\.\w+\(|[a-z_]+(?:\.[A-Za-z_]+)+$"
# Words with digits that are no secret: algorithms, quantities, dates, versions, tickets and files.
_TERM = (
    r"(?i:(?:sha|md|aes|rsa|ed|hs|rs|es|base|utf|argon|pbkdf|oauth|x|v|pkcs)[-#]?[0-9][\w.-]{0,9}$)"
    r"|[0-9.]+-?[a-z]{1,10}$|[0-9]{4}-[0-9]{2}-|[A-Z]+-[0-9]+$|[\w/.-]+\.[a-z]{2,4}(?::[0-9]+)?$"
)
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$"

_ANY_DEPTH = r"\\+"
# Either something joins the label to a value, or a word with a digit or a symbol soon follows it.
SIGN = (
    rf"(?i-u:{_KEYWORDS})[A-Za-z0-9_.-]*"
    r"""(?:[\\"'`*\] \tt]*[=:>|]|[\\"'`*]*,? *(?:\\*[nr]|\n)? *[\\"'`]*value|[\\"'`*]*,?(?:[ \t]|\\+t)+"""
    r"""(?:(?:for|of|to|on|is|was) (?:[A-Za-z.@'-]+ ){0,4})?[^ \n]*[0-9!@#$%^&*+=:\\"'`\[])"""
    rf"|(?i-u:{_KEYWORDS})[A-Za-z0-9_]*(?: ?(?:[\uff1a\u2192\xa0]|\\+u(?:ff1a|2192|00a0))|%3[Dd]|</| -[ >]| --[bv]"
    r"| \([A-Za-z0-9_ ]+\) ?[:=])"
    r"|(?i-u:phrase|mnemonic) |--[a-z-]*(?:key|pass|pw|secret|token|cred|auth)"
    rf"|(?i:{_spellings(_FOREIGN, _ANY_DEPTH)})"
    rf"""|(?i-u:{_KEYWORDS})[A-Za-z0-9_.-]*[\\"'`*\]]* ?(?i:{_spellings(_IS_UNSPACED, _ANY_DEPTH)}"""
    rf"| (?:{_spellings(f'{_IS}|{_FOR}', _ANY_DEPTH)})[ :])"
)


def mask(text: str) -> str:
    lower = text.replace("İ", "i").lower()  # the one letter that would become two
    spans, at, search = [], 0, compiled(_JOINT).search
    while joint := search(lower, at):
        at = joint.end("rest")
        if span := _secret_after(joint, text):
            spans.append(span)
            at = span[1]
    return with_masks(text, spans)


def _secret_after(joint: re.Match[str], text: str) -> tuple[int, int, str] | None:
    window = text[max(0, joint.start() - 48) : joint.start()]
    lead = window[len(window.rstrip(_NAME_CHARACTERS)) :]
    before = window.removesuffix(lead)
    if before.endswith("\\"):
        lead = lead[5:] if lead.startswith("u") else lead[1:]
    is_english = joint["word"] in _KEYWORDS.split("|")
    name = lead + (text[joint.start() : joint.end("rest")] if is_english else f"password{joint['rest']}")
    if qualifier := not lead and compiled(r"(?i:api|access|secret|private|license|signing) $").search(before[-8:]):
        name = qualifier[0] + name
    label = _label_of(name)
    if not label or before.endswith(_HEADER_ENDS) or not (value := value_at(text, joint.end())):
        return None
    if joint["closer"].endswith('"') and joint["assigns"] and not value.quote:
        literal = compiled(r"(-?[0-9][0-9.eE+-]{0,40}+|\[masked\])(?=\s?[,}]|\\*n|\n)|true|false|null|[{\[]")
        if found := literal.match(text, value.start):  # JSON, in which only a string can stand for a number
            hidden = found[1] == MASK or (found[1] and len(found[1]) >= 4 and label is _Label.PASSWORD)
            return (*found.span(), f"{joint['closer']}{MASK}{joint['closer']}") if hidden else None
    if is_placeholder(value.head):
        return None
    if phrase := _phrase(label, name, joint, value, text):
        return *phrase.span(), MASK
    if not _is_secret(label, name, joint, before, value):
        return None
    if joint["cell"] and not compiled(r"[^ |]{1,200}+ {1,40}\|").match(text, value.start):
        return None
    return value.start, value.end(text), MASK


def _phrase(label: _Label, name: str, joint: re.Match[str], value: Value, text: str) -> re.Match[str] | None:
    """Finds a password of several words with no quotes, which runs to the end of its line."""
    joined = joint["assigns"] or (joint["says"] if compiled(_PASSPHRASE).search(name.lower()) else "")
    if value.quote or not joined or label is _Label.VAGUE or name == "PASS" or compiled(BREAK).search(joined):
        return None
    if joined == "=" or (label is _Label.SECRET and not name.lower().endswith("secret")):  # a command may follow `=`
        return None
    words = compiled(_PHRASE).match(text, value.start)
    return words if words and not compiled(_GRAMMAR).search(words[0]) else None


@lru_cache(maxsize=4096)
def _label_of(name: str) -> _Label | None:
    words = compiled(r"(?<=[a-z])(?=[A-Z])|[ .-]").sub("_", name).lower().strip("_").rstrip("0123456789_")
    if compiled(_PASSWORD).search(words):
        return _Label.PASSWORD
    if compiled(_SECRET).search(words):
        return _Label.SECRET
    return _Label.VAGUE if compiled(_VAGUE).search(words) and not compiled(_HARMLESS).search(words) else None


def _is_secret(label: _Label, name: str, joint: re.Match[str], before: str, value: Value) -> bool:
    head, assigns = value.head, joint["assigns"] or ""
    if head.startswith(MASK):  # the rest of a value, of which an earlier step took the start
        is_call = assigns.startswith(" ") and head.startswith((f"{MASK}(", f"{MASK}["))
        return not is_call and bool(assigns or name.startswith("--") or (joint["says"] and label is not _Label.VAGUE))
    if name == "PASS" and "=" not in assigns:  # a test's verdict
        return False
    if joint["tag"]:
        return before.endswith("<") and _is_assigned(label, name, "=", value)
    if joint["space"] and name.startswith("--"):
        return not head.startswith("-") and _is_assigned(label, name, "=", value)
    on_next_line = compiled(BREAK).search(assigns) and not compiled("[|>]|value").search(assigns)
    if assigns and not on_next_line:
        return _is_assigned(label, name, assigns, value)
    if joint["cell"] and not before.rstrip("*`").endswith("| "):
        return False
    if label is _Label.PASSWORD:
        return is_password_like(head) or bool(value.quote and joint["says"] and _is_wordless(head))
    return _is_token_like(head) or (label is _Label.SECRET and bool(joint["says"]) and is_password_like(head))


def _is_assigned(label: _Label, name: str, assigns: str, value: Value) -> bool:
    """Tells whether a value that is plainly given to its label is a secret, and no code or setting."""
    head = value.head
    is_variable = name.isupper() and (assigns == "=" or "_" in name)
    is_literal = value.quote or (is_variable and assigns == "=")
    if not is_literal and (compiled(f"{_PLAIN_WORD}|{_CODE}").match(head) or head.lower() == name.lower()):
        return False
    if label is _Label.VAGUE:
        if is_variable and is_literal:
            return len(head) >= 4 and not (head.replace("_", "").isdigit() and _counts(name, head))
        is_near = is_variable or compiled(r"(?i:pass|pw|token|creds?|credentials|auth)").fullmatch(name.strip("-"))
        return _is_token_like(head) or bool(is_near and is_password_like(head))
    if is_literal:
        return len(head) >= 3
    if assigns != "=" and compiled("[A-Za-z_]+").fullmatch(head):
        return len(head) >= (6 if label is _Label.PASSWORD else 8)
    return len(head) >= 4


def _counts(name: str, number: str) -> bool:
    """Tells whether a number is a setting, as in `MAX_TOKENS=4096`."""
    return len(number) < 10 and name not in ("PASS", "KEY", "TOKEN")


def _is_wordless(head: str) -> bool:
    return len(head) >= 4 and not compiled(_PLAIN_WORD).match(head)


def is_password_like(head: str) -> bool:
    """Tells whether letters have a digit or a symbol among them, as no word of a sentence has."""
    if len(head) < 6 or " " in head or compiled(rf"{_CODE}|{_TERM}").match(head):
        return False
    return bool(compiled("[A-Za-z]").search(head) and compiled(r"[0-9]|[!@#$%^&*+][A-Za-z]").search(head))


def _is_token_like(head: str) -> bool:
    if len(head) < 12 or not compiled(r"[\w+/=.~!@#$%^&*-]+").fullmatch(head) or compiled(_UUID).search(head):
        return False
    if not compiled("[0-9][A-Za-z]|[A-Za-z][0-9]").search(head) or compiled(_TERM).match(head):
        return False
    return is_jumbled(head) or head.isalnum()
