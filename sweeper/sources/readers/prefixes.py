"""What journald, Docker and their like add to each line of a program's output.

The expressions are valid for both Python and polars. Only a stamp with a zone gives a time.
"""

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_ZONE = r"Z|[+-]\d\d:?\d\d"
_UNIT = r"[^ ]+ [^ \[]+\[\d+\]: "  # host program[pid]:
_COMPOSE = r"[A-Za-z0-9_.-]+ +\| "

COLOUR = r"\x1b(?:\[[0-9:;?]{0,64}[A-Za-z]|\(B)"  # tput's reset begins with ESC ( B
PREFIX = (
    rf"^(?:{_COMPOSE})?(?:"
    # docker logs -t, journalctl -o short-iso, and a Kubernetes node's files
    rf"(?P<stamp>\d{{4}}-\d\d-\d\dT{_CLOCK}(?:{_ZONE})) (?:{_UNIT}|std(?:out|err) [FP] )?"
    # journalctl -o short-full
    rf"|[A-Z][a-z]{{2}} \d{{4}}-\d\d-\d\d {_CLOCK} [^ ]+ {_UNIT}"
    # journalctl's default, and syslog
    rf"|[A-Z][a-z]{{2}} [ \d]\d {_CLOCK} {_UNIT}"
    r")?"
)
