import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweeper.core.clis import Cli
from sweeper.live.guard import Sight, read_screen
from sweeper.live.screen import parse_screen

RULE = "─" * 50
DIM, REVERSE, GREY, OFF = "\x1b[2m", "\x1b[7m", "\x1b[38;2;2;2;2m", "\x1b[0m"
HINT = f"{DIM}Ask away{OFF}"


def claude(composer="", above="● All done.", footer="? for shortcuts", x=2, title="", pasted=None, top=RULE):
    head = f"❯ an old prompt\n\n{above}\n\n{top}\n❯\xa0{composer}"
    screen = parse_screen(f"{head}\n{RULE}\n  {footer}\n\n", x, head.count("\n"), title)
    return read_screen(screen, Cli.CLAUDE_CODE, pasted)


def codex(composer=HINT, above="• All done.", x=2, title="teal", pasted=None, rule=RULE):
    head = f"› an old prompt\n\n{above}\n\n{rule}\n› {composer}"
    return read_screen(
        parse_screen(f"{head}\n{rule}\n  model · ~/teal\n", x, head.count("\n"), title), Cli.CODEX, pasted
    )


@pytest.mark.parametrize(
    "shown",
    [
        {},
        {"composer": f"{REVERSE} {OFF}"},
        {"composer": HINT},
        {"composer": f"{REVERSE}A\x1b[0;2msk away{OFF}"},
        {"above": "✻ Stewed for 3s"},
        {"above": "● It said: Do you want to proceed?\n  ❯ 1. Yes\n  esc to cancel"},
        {"above": "✻ Stewing… (esc to interrupt)\n● That was an old line."},
        {"top": f"{RULE} tide tables ──"},
        {"footer": "my status line\n  and its second row"},
    ],
)
def test_an_idle_claude_code_is_empty(shown):
    assert claude(**shown) is Sight.EMPTY


@pytest.mark.parametrize(
    "shown",
    [
        {"footer": "esc to interrupt"},
        {"above": "✶ Stewing…\n  ⎿  Tip: drink water", "footer": "a status line that hides the hint"},
        {"above": "· Stewing… (4s)", "composer": "typed ahead", "x": 13},
        {"composer": f"{DIM}Press up to edit queued messages{OFF}"},
        {"title": "⠂ Tides"},
    ],
)
def test_any_one_sign_of_a_turn_is_enough(shown):
    assert claude(**shown) is Sight.WORKING


@pytest.mark.parametrize(
    "shown",
    [
        {"composer": "a note", "x": 8},
        {"composer": f"{REVERSE}a{OFF} note"},
        {"composer": f"{REVERSE}a{OFF}"},
        {"composer": f"{GREY}a note{OFF}"},
        {"composer": "\x1b[38;5;2ma note"},
        {"composer": f"{DIM}\x1b[22ma note"},
        {"composer": f"/he{DIM}lp{OFF}", "x": 5},
        {"composer": "", "x": 4},
        {"composer": "\n"},
        {"composer": "a note\n  ❯ "},
    ],
)
def test_anything_typed_is_a_draft_wherever_the_cursor_is(shown):
    assert claude(**shown) is Sight.DRAFT


@pytest.mark.parametrize("rule", [RULE, ""])
def test_codex_with_and_without_rules(rule):
    assert codex(rule=rule) is Sight.EMPTY
    assert codex("Ask away", rule=rule) is Sight.DRAFT
    assert codex(above="◦ Reading (3s • esc to interrupt)", rule=rule) is Sight.WORKING
    assert codex(above="• Messages to be submitted after next tool call\n  ↳ hello", rule=rule) is Sight.WORKING
    assert codex(title="⠹ teal", rule=rule) is Sight.WORKING
    assert codex(title="[ ! ] Action Required | teal", rule=rule) is Sight.DIALOG


@pytest.mark.parametrize("cli", Cli)
@pytest.mark.parametrize(
    ("text", "y", "sight"),
    [
        ("Run it?\n\n ❯ 1. Yes\n   2. No\n\n esc to cancel", 2, Sight.DIALOG),
        ("Run it?\n\n› 1. Yes\n  2. No\n\n  Press enter to confirm", 2, Sight.DIALOG),
        (f"{RULE}\n❯\xa0\n{RULE}\n  ❯ 1. Yes\n    2. No", 1, Sight.DIALOG),
        ("", 0, Sight.UNKNOWN),
        ("~/teal\n❯ ", 1, Sight.UNKNOWN),
        (f"{RULE}\n! \n{RULE}\n  ! for shell mode", 1, Sight.UNKNOWN),
        (f"{RULE}\n❯\xa0\n{RULE}\n  ? for shortcuts\n$ ", 4, Sight.UNKNOWN),
        (f"{RULE}\n❯\xa0Killed\n$ {RULE}\n  ? for shortcuts", 2, Sight.UNKNOWN),
        (f"{RULE}\n❯\xa0\n", 1, Sight.UNKNOWN),
        (f"{RULE}\n❯\xa0\n{RULE}" + "\n  a long list" * 12, 1, Sight.UNKNOWN),
    ],
)
def test_other_screens_are_never_empty(text, y, sight, cli):
    found = read_screen(parse_screen(text, 2, y), cli)
    assert found is sight or (cli is Cli.CODEX and found is Sight.UNKNOWN and "›" not in text)


def test_a_composer_of_the_other_cli_is_not_recognised():
    screen = parse_screen(f"{RULE}\n❯\xa0\n{RULE}\n", 2, 1)
    assert [read_screen(screen, cli) for cli in Cli] == [Sight.EMPTY, Sight.UNKNOWN]


@pytest.mark.parametrize(
    ("composer", "sight"),
    [
        ("[sweeper] one\n\n  two thr\n  ee", Sight.PASTED),
        ("[Pasted text #3 +12 lines]", Sight.PASTED),
        ("[Pasted Content 1400 chars]", Sight.PASTED),
        ("note [Pasted text #3 +12 lines]", Sight.DRAFT),
        ("[Pasted text #3 +12 lines][Pasted text #4 +2 lines]", Sight.DRAFT),
        ("![sweeper] one\n  two three", Sight.DRAFT),
        ("[sweeper] one", Sight.DRAFT),
        ("two\n  three", Sight.DRAFT),
    ],
)
def test_the_second_look_wants_the_paste_and_nothing_else(composer, sight):
    assert claude(composer, x=9, pasted="[sweeper] one\n\ntwo\tthree") is sight
    assert codex(composer, x=9, pasted="[sweeper] one\n\ntwo\tthree") is sight
    assert claude(composer, x=9) is Sight.DRAFT


def test_a_paste_that_fills_half_the_screen_is_known_by_its_end():
    screen = parse_screen(f"{RULE}\n› two      {DIM}↑{OFF}\n  three\n{RULE}\n", 7, 2)
    assert read_screen(screen, Cli.CODEX, "one\ntwo\nthree") is Sight.PASTED
    assert read_screen(screen, Cli.CODEX, "one\ntwo\nthree\nfour") is Sight.DRAFT


@given(
    st.lists(st.sampled_from([RULE, "\n", "\n", DIM, OFF, "\x1b[38;", "  "]) | st.text("ab\x1b[;m")), st.integers(0, 9)
)
def test_a_screen_with_no_marker_is_never_recognised(parts, y):
    assert {read_screen(parse_screen("".join(parts), 2, y), cli, "a") for cli in Cli} == {Sight.UNKNOWN}
