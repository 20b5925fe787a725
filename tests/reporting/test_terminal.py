import io
import re

import pytest
from rich.console import Console

from sweeper.core.incidents import Action, Remedy, SendStatus, Severity, Status
from sweeper.reporting.terminal import print_problem, print_sweep

PROBLEM = "/fleet/data/tasks.db: file is not a database; restore it from a backup, or remove it and restart the daemon"


def shown(value, printer=print_sweep, encoding="utf-8", terminal=False):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    printer(value, Console(file=stream, width=80, height=24, force_terminal=terminal, _environ={"TERM": "xterm"}))
    stream.flush()
    return stream.buffer.getvalue().decode(encoding)


def words(result):
    return " ".join(shown(result).split())


def blind(build, text, **changes):
    item = build.item(kind="source", text=text)
    return build.incident(rule="blind_source", agent=None, items=(item,), remedy=Remedy(Action.NOTIFY, ""), **changes)


def test_a_healthy_sweep_is_a_few_lines(build):
    assert shown(build.result()).splitlines() == [
        "All clear: no open incidents.",
        "Swept 3 agents in 1 source at 2026-03-04 12:00:00 UTC.",
        "",
        "Covered",
        "  No work was found to check.",
        "",
        "Sources",
        "  pinkybot /fleet (4 files, read 48.2 kB, 120 new rows)",
    ]


def test_an_incident_is_a_short_block(build):
    verdict, block, _sources = shown(build.result(build.incident())).split("\n\n")
    assert verdict.startswith("1 open incident: 1 critical.\n")
    assert block.splitlines() == [
        "CRITICAL stalled_assignment on wren (proven, began 39 min ago)",
        "  wren took in a request from heron, then crashed",
        "    - heron, 40 min ago: Please review the parser change.",
        "  Waiting on it: heron, finch",
        "  Remedy: Re-send. wren is idle and can work.",
        "          It would be re-sent: sweep with --act to do it.",
        "  Report: /state/reports/3f9a1c.html",
    ]


def test_info_alone_is_all_clear_with_a_capped_list(build):
    text = shown(build.result(*[build.incident(severity=Severity.INFO, rule="duplicate_delivery")] * 8))
    assert text.startswith("All clear: nothing above info (8 info).")
    assert text.count("  info duplicate_delivery on wren") == 5
    assert "and 3 more (3 duplicate_delivery)" in text


@pytest.mark.parametrize("from_source", [True, False])
def test_an_incomplete_sweep_is_never_all_clear_and_its_cause_is_one_line(build, from_source):
    cause = {"sources": (build.source(problems=(PROBLEM,)),)} if from_source else {"errors": (PROBLEM,)}
    text = shown(build.result(**cause))
    assert text.startswith("INCOMPLETE: 1 error.")
    assert "All clear" not in text
    assert f"  error: {PROBLEM}" in text.splitlines()


@pytest.mark.parametrize("quote", [PROBLEM, f"fleet: {PROBLEM}", PROBLEM[:60] + "…"])
def test_a_problem_that_a_blind_source_quotes_is_printed_once(build, quote):
    result = build.result(blind(build, quote, title=quote), sources=(build.source(problems=(PROBLEM,)),) * 2)
    assert words(result).count("file is not a database") == 1


def test_a_blind_spot_that_is_not_among_the_errors_is_printed_whole(build):
    assert f"    - {PROBLEM}" in shown(build.result(blind(build, PROBLEM))).splitlines()


def test_an_agent_that_quotes_a_problem_keeps_its_line(build):
    result = build.result(build.incident(items=(build.item(text=PROBLEM),)), errors=(PROBLEM,))
    assert "heron, 40 min ago: /fleet/data/tasks.db" in shown(result)


def test_a_copy_says_that_a_live_sweep_would_re_send(build):
    text = words(build.result(build.incident(), live=False))
    assert "It would be re-sent: a live sweep with --act would do it." in text
    assert "as a copy" in text


def test_act_is_not_suggested_when_it_is_on_or_would_not_help(build):
    assert "--act" not in shown(build.result(build.incident(), acting=True))
    for action in set(Action) - {Action.RESEND, Action.ASK}:
        assert "--act" not in shown(build.result(build.incident(remedy=Remedy(action, "It loops."))))


def test_owed_items_come_first_and_the_rest_are_counted(build):
    items = tuple(build.item(text=f"fire {number}", owed=number == 10) for number in range(11))
    text = shown(build.result(build.incident(items=items)))
    assert re.findall(r"fire \d+", text) == ["fire 10", "fire 0", "fire 1"]
    assert "and 8 more" in text


def test_a_long_report_path_stays_unbroken(build):
    path = "/a folder  with spaces" * 8 + "/3f9a1c.html"
    assert f"  Report: {path}" in shown(build.result(build.incident(report=path))).splitlines()


def test_items_that_left_together_are_one_send(build):
    sent = (build.attempt(item_id="a"), build.attempt(item_id="b"))
    text = words(build.result(build.incident(actions=sent), acting=True, sent=sent))
    assert "sent 2 items to wren by pinkybot; not yet seen in a transcript" in text
    assert "Tried:" not in text


@pytest.mark.parametrize("status", SendStatus)
def test_a_send_gives_the_routes_answer_unless_it_was_accepted(build, status):
    text = words(build.result(acting=True, sent=(build.attempt(status=status, detail="the answer"),)))
    assert ("the answer" in text) == (status in ("intended", "unknown", "failed", "stranded"))
    assert ("FAILED" in text) == (status in ("failed", "stranded"))


def test_a_try_from_an_earlier_sweep_is_shown_with_its_incident(build):
    incident = build.incident(actions=(build.attempt(status=SendStatus.FAILED, number=2),))
    assert "Tried: 10 min ago (try 2); it did not arrive." in words(build.result(incident))


def test_it_says_what_closed_and_why(build):
    closed = build.incident(status=Status.RESOLVED, resolution="The re-sent turn finished.")
    assert "resolved stalled_assignment on wren: The re-sent turn finished." in words(build.result(closed=(closed,)))


def test_bad_lines_and_notes_are_shown(build):
    source = build.source(bytes_read=0, rows_stored=0, bad_lines=2, notes=("a.jsonl line 9 is not JSON",))
    text = shown(build.result(sources=(source,)))
    assert "(4 files, nothing new, 2 bad lines)\n    note: a.jsonl line 9 is not JSON\n" in text


def test_two_hundred_incidents_stay_short_and_inside_eighty_columns(build):
    incident = build.incident(title="long title " * 12, items=(build.item(text="long text\n" * 500),) * 9)
    lines = shown(build.result(*[incident] * 200)).splitlines()
    assert lines[0] == "200 open incidents: 200 critical."
    assert len(lines) < 170
    assert max(map(len, lines)) <= 80
    assert "  and 170 more (170 stalled_assignment); --json lists them all." in lines
    assert "  190 of these would be re-sent: sweep with --act to do it." in lines


def test_the_verdict_is_repeated_only_where_it_has_scrolled_away(build):
    tall = build.result(*[build.incident()] * 5)
    assert shown(tall, terminal=True).count("5 open incidents") == 2
    assert shown(tall).count("5 open incidents") == 1
    assert shown(build.result(build.incident()), terminal=True).count("1 open incident") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "latin-1"])
@pytest.mark.parametrize("terminal", [True, False])
def test_hostile_text_in_every_field_stays_text(build, encoding, terminal):
    failed = build.attempt(status=SendStatus.FAILED)
    result = build.result(
        *[build.incident(actions=(failed,))] * 12,
        build.incident(severity=Severity.INFO),
        closed=(build.incident(status=Status.RESOLVED),),
        sent=(failed,),
        sources=(build.source(problems=("p",), notes=("n",)),),
        errors=("e",),
    )
    text = shown(build.hostile(result), encoding=encoding, terminal=terminal)
    if terminal:
        text = re.sub(r"\x1b\[(0|1|1;3[123]|36)m", "", text)  # sweeper's own colours
    assert text.replace("\n", "").isprintable()
    assert r"[/bold][link=file:///x]y[/link] :boom: \x1b[2J" in text
    assert not re.search(r"^All clear", text, re.MULTILINE)


def test_a_problem_is_one_safe_unwrapped_line():
    text = shown(f"{PROBLEM}\n[red]\x1b[2J é", print_problem, encoding="ascii")
    assert text == f"error: {PROBLEM} [red]\\x1b[2J \\xe9\n"
