"""The calls and prompts that are agmsg's own, and so neither work nor a person's word."""

import duckdb
import pytest

from sweeper.sources.parsing.catalog import load_parsers

SPEC = load_parsers()["agmsg"].spec
SCRIPTS = "~/.agents/skills/agmsg/scripts"


def matches(text, patterns):
    return any(duckdb.execute("SELECT regexp_matches(?, ?)", [text, pattern]).fetchone()[0] for pattern in patterns)


@pytest.mark.parametrize(
    ("call", "reads"),
    [
        (f"Bash {SCRIPTS}/inbox.sh docks wren", True),
        (f'Bash bash "{SCRIPTS}/whoami.sh" "$(pwd)" claude-code', True),
        (f"exec_command {SCRIPTS}/history.sh docks", True),
        (f"exec_command {SCRIPTS}/drivers/types/codex/codex-record-session.sh docks wren", True),
        (f"Monitor {SCRIPTS}/watch.sh 7f3c /srv/wren claude-code wren", True),
        (f"Bash {SCRIPTS}/send.sh docks wren finch 'see {SCRIPTS}/inbox.sh'", False),
        (f"Bash {SCRIPTS}/spawn.sh codex teal", False),
        ("Bash", False),
    ],
)
def test_reading_the_mail_is_no_work(call, reads):
    assert matches(call, SPEC.reading_tools) is reads


@pytest.mark.parametrize(
    ("prompt", "own"),
    [
        ("/agmsg actas wren", True),
        ("$m actas wren", True),
        ("/agmsg", True),
        ("agmsg has unread messages for docks/wren.\nRun: inbox.sh docks wren", True),
        ("/agmsg actas wren\nDrop the deploy.", False),
        ("/agmsg send finch it is done", False),
        ("Why does /agmsg actas wren fail?", False),
    ],
)
def test_taking_up_a_role_is_no_persons_word(prompt, own):
    assert matches(prompt, SPEC.own_prompts) is own
