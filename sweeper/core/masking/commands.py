"""Masks secrets that only their place gives away: after a program's short option, or in a cookie."""

from sweeper.core.masking.values import MASK, QUOTE, compiled, is_placeholder, value_at, with_masks

_ARGUMENTS = r"(?: [^ \r\n|;&\\]{1,80}+){0,12}?"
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
)


def mask(text: str) -> str:
    text = compiled(_COOKIES).sub(rf"\1{MASK}", text)
    spans, done = [], 0
    for found in compiled(_BEFORE_PASSWORD).finditer(text):
        in_a_word = found["user"] and compiled(r"(?<=[\w-])(?<!\\[nrt])").match(text, found.start())
        if found.start() < done or in_a_word:
            continue
        value = value_at(text, found.end(), inside=found["quote"] or "")
        if value and not is_placeholder(value.head):
            done = value.end(text)
            spans.append((value.start, done, MASK))
    return with_masks(text, spans)
