"""Masks secrets that only their place gives away: after a short option or a user's name, or in a cookie."""

from sweeper.core.masking.labels import is_password_like
from sweeper.core.masking.values import BREAK, MASK, QUOTE, SPACE, compiled, is_placeholder, value_at, with_masks

_ARGUMENTS = r"(?: [^ \r\n|;&\\]{1,80}+){0,12}?"
_GAP = rf"(?:{SPACE}|{BREAK}){{1,40}}+"
_NAME = r"[\w.@+-]{1,200}+"
_LOGIN = r"(?:[Ll]ogin|LOGIN|[Cc]red(?:ential)?s|CREDS)(?:\*\*)?(?: is| are| with| as|:| ?=):?(?:\*\*)? ?"
_AS_PASSWORD = r" as (?:the |your |my |a )?(?:[a-z]+ )?pass(?:word|phrase)"
_BEFORE_PASSWORD = "|".join(
    (
        # Not `docker run -u root:root` or `-u app:1000`.
        rf"-(?:[uU]|-user|-proxy-user|-auth)[ =]?(?P<quote>{QUOTE})?(?P<user>[A-Za-z][\w.@+-]{{0,63}}+):"
        r"(?!(?P=user)\b|[0-9]{1,5}\b|//)",
        rf"mysql(?:dump|admin)?{_ARGUMENTS} -p",
        rf"mariadb{_ARGUMENTS} -p",
        rf"(?:sshpass|mongosh|(?:docker|podman|az|oc|registry) login){_ARGUMENTS} -p ?",
        rf"redis-cli{_ARGUMENTS} -a ",
        rf"ldap(?:search|add|modify|delete){_ARGUMENTS} -w ",
        rf"zip{_ARGUMENTS} -P ",
        rf"smbclient{_ARGUMENTS} -U ?[\w.-]{{1,64}}+%",
        r"(?:sqlplus |jdbc:oracle:thin:)\w{1,64}+/",
        r"htpasswd -[a-zA-Z]{0,4}b[a-zA-Z]{0,4} [^ \r\n\\]{1,200}+ [\w.@-]{1,64}+ ",
        r"vault login (?!-)(?=[^ \r\n=]{0,64}[0-9])",
        # What is piped to a program that reads a password.
        rf"echo (?:-n )?(?=[^|\r\n]{{1,200}}+\| ?"
        rf"(?:sudo -S|chpasswd|\w{{1,20}}+{_ARGUMENTS} --(?:password-stdin|with-token)))",
        rf"sqlcmd{_ARGUMENTS} -P ?",
        r"(?:IDENTIFIED BY|identified by) (?=')",
        # .pgpass. The port or the host tells it from grep's `file:line:`. An ARN has more fields before its `*`.
        r"(?:[\w*]:(?:[0-9]{1,2}43[0-9]|6543)|(?:localhost|\.(?:[0-9]{1,3}|com|net|org|io|internal|local)):[0-9]{4,5}"
        r"|(?<![\w.*:-])[\w.*-]{1,200}+:\*):(?![0-9a-f]{4}:)(?:[a-z_][\w-]{0,63}+|\*):(?:[A-Za-z_][\w.@-]{0,63}+|\*):",
        # .netrc
        rf"(?:(?:machine{_GAP}{_NAME}|default){_GAP}login{_GAP}(?!(?:and|or|with|by)\b){_NAME}"
        rf"(?:{_GAP}account{_GAP}{_NAME})?|machine{_GAP}[\w-]{{1,64}}+\.{_NAME}){_GAP}password{_GAP}",
        # A user and a password. Not `host:8080/path` or `file:12:3`.
        rf"{_LOGIN}{QUOTE}?{_NAME}(?P<divider>{QUOTE}? / |:(?![0-9]{{1,5}}\b))",
        # The label follows, and no noun such as `hash` follows that.
        r"(?:[Uu]se|[Uu]sing|[Ee]nter|[Tt]ry|[Tt]ype|with) "
        r"(?!(?:it|one|this|that|them|token|key|secret|[a-z]{2,5}thing|[A-Z]{1,20}_[A-Z_]{1,40}) )"
        rf"(?=(?:{QUOTE}(?:(?!{BREAK}).){{1,200}}?{QUOTE}|(?:(?!{BREAK})[^ ]){{1,200}}+){_AS_PASSWORD}\b"
        r"(?![ -](?!(?:for|and|to|when|on|in|if|then|with|at|but|until)\b)[a-z]))",
    )
)
_PAIR = r"""[\w.-]{1,64}+=(?:[^\s;\\"'`<]++|\\{1,16}+[^\s\\"nrt])++"""
_COOKIES = rf"""((?:ookie|OOKIE)s?{QUOTE}?(?:[:=] ?{QUOTE}?| {QUOTE})|--cookie |-b {QUOTE}){_PAIR}(?:; ?{_PAIR})*+"""

SIGN = (
    r"""-(?:[uU]|-user|-proxy-user|-auth)[ =]?[\\"'`]*[A-Za-z][A-Za-z0-9_.@+-]*:"""
    r"|(?:mysql|mariadb|sshpass|mongosh| login|redis-cli|sqlcmd)[^\n]* -[paP]|IDENTIFIED BY|identified by"
    r"|(?:ldap|zip|smbclient)[^\n]* -[wPU]|sqlplus |jdbc:oracle|htpasswd -|vault login"
    r"|sudo -S|chpasswd|--password-stdin|--with-token"
    r"""|(?:ookie|OOKIE|-b)s?[\\"'`:= ]+[A-Za-z0-9_.-]+="""
    r"|:(?:[0-9]{4,5}|\*):[a-z_*][A-Za-z0-9_-]*:[A-Za-z_*][A-Za-z0-9_.@-]*:"
    r"|(?:login|machine|account)(?:[ \t\r\n]|\\+[nrt])+[A-Za-z0-9_.@+-]+(?:[ \t\r\n]|\\+[nrt])+password"
    rf"""|{_LOGIN}[\\"'`]*[A-Za-z0-9_.@+-]+[\\"'`]*(?: / |:)|{_AS_PASSWORD}"""
)


def mask(text: str) -> str:
    text = compiled(_COOKIES).sub(rf"\1{MASK}", text)
    spans, done = [], 0
    for found in compiled(_BEFORE_PASSWORD).finditer(text):
        in_a_word = found["user"] and compiled(r"(?<=[\w-])(?<!\\[nrt])").match(text, found.start())
        if found.start() < done or in_a_word:
            continue
        value = value_at(text, found.end(), inside=found["quote"] or "")
        if value and not is_placeholder(value.head) and (not found["divider"] or is_password_like(value.head)):
            done = value.end(text)
            spans.append((value.start, done, MASK))
    return with_masks(text, spans)
