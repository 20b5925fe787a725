import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt  # which rich brings

from sweeper.alerts.without_text import without_text
from sweeper.core.incidents import SendStatus, Status
from sweeper.reporting.markdown import render_markdown
from tests.alerts.cases import MARKUP, TRY, incident, saying
from tests.alerts.loopback import START


def prose(markdown):
    """All that a Markdown reader does not take as code."""
    blocks = MarkdownIt().parse(markdown)
    tokens = [token for block in blocks for token in block.children or [block]]
    return [(token.type, token.content) for token in tokens if token.type not in ("fence", "code_inline")]


def test_it_tells_what_happened_in_order_with_its_evidence():
    mended = replace(TRY, status=SendStatus.COMPLETED, created_at=START, confirmed_at=START, ended_at=START)
    over = incident(actions=(mended,), status=Status.RESOLVED, closed_at=START, resolution="It was taken up.")
    report = render_markdown(over, START, "pi4")
    parts = ["## Critical: `stalled_assignment` for `wren`", "**Host:** `pi4`", "Please review", "wren: stream closed"]
    parts += ["`~/fleet/api.log, line 211`", "re-sent 1 item", "that turn completed", "closed as resolved", "`aaa111`"]
    places = [report.index(part) for part in parts]
    assert places == sorted(places)


@pytest.mark.parametrize("text", [MARKUP, "`", "x\n\n    y\r# z", "`" * 100 + " @octocat", "\\"])
def test_fleet_text_changes_nothing_outside_code(text):
    assert prose(render_markdown(saying(text, copies=1), START)) == prose(render_markdown(saying("x", copies=1), START))


@given(st.text("`~\n\r \\*[]<>@#|a", max_size=12))
def test_no_text_escapes_its_code(text):
    test_fleet_text_changes_nothing_outside_code(f"{text}a{text}")


def test_it_fits_a_limit_by_leaving_parts_out_and_says_so():
    report = render_markdown(saying("é" * 3000), START, limit=20_000)
    assert len(report.encode()) <= 20_000
    assert re.search(r"\(cut\).*And \d+ more\..*\d+ more between these.*Incident `aaa111`", report, re.DOTALL)


def test_without_text_it_quotes_nothing():
    report = render_markdown(without_text(incident()), START)
    assert "line 211" in report
    assert not any(quote in report for quote in ("Please review", "stream closed"))
