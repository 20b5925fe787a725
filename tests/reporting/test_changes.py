import io
from dataclasses import replace

import pytest
from rich.console import Console

from sweeper.core.incidents import Action, Decision, DecisionKind, Remedy, SendStatus, Severity, Status
from sweeper.reporting.changes import tell_changes


@pytest.fixture
def tell(build, tmp_path):
    def tell(*incidents, mail=False, watch=False, **changes):
        console = Console(file=io.StringIO(), width=120)
        tell_changes(build.result(*incidents, state=str(tmp_path), **changes), console, mail=mail, watch=watch)
        return console.file.getvalue()

    return tell


def test_a_healthy_fleet_prints_nothing(tell):
    assert tell() == ""


def test_an_incident_is_told_once_though_it_grows(tell, build):
    assert "stalled_assignment on wren" in tell(build.incident())
    assert tell(build.incident(title="Now 12 fires", items=(build.item(), build.item(id="8")))) == ""


def test_only_the_new_one_of_two_is_told(tell, build):
    tell(build.incident())
    told = tell(build.incident(), build.incident(id="b", agent="finch"))
    assert "on finch" in told and "on wren" not in told
    assert "2 open incidents" in told and "Unchanged: 1 open incident" in told


def test_it_is_told_again_when_it_gets_worse(tell, build):
    tell(build.incident(severity=Severity.WARNING))
    assert "CRITICAL" in tell(build.incident())


def test_a_send_and_its_outcome_are_told(tell, build):
    tell(build.incident())
    assert "1 item to wren" in tell(build.incident(actions=(build.attempt(),)), sent=(build.attempt(),))
    assert "died too" in tell(build.incident(actions=(build.attempt(status=SendStatus.DIED),)))


def test_notices_and_containment_are_told(tell, build):
    done = Decision("k", DecisionKind.NOTICE, build.now, "the detail", agent="heron", route="pinkybot")
    assert "sent      heron, by pinkybot: the detail" in tell(notices=(replace(done, status=SendStatus.SENT),))
    assert "FAILED    heron" in tell(contained=(replace(done, status=SendStatus.FAILED),))


def test_a_verdict_that_stands_says_when_it_was_made(tell, build):
    assert "has changed since 2026-03-04 11:00:00 UTC" in tell(build.incident(), full_look_at=build.ago(60))
    assert "has changed since" not in tell()


def test_a_paused_sweep_says_so(tell, build):
    assert "Paused: nothing is sent" in tell(build.incident(), paused=True)


def test_its_end_is_told_even_if_another_sweep_closed_it(tell, build):
    tell(build.incident())
    assert tell().startswith("All clear")
    assert "Closed in this sweep" in tell(closed=(build.incident(status=Status.RESOLVED),))


def test_an_error_is_told_when_it_begins_and_when_it_ends(tell):
    assert "error: /fleet/a1: 3 bad lines" in tell(errors=("/fleet/a1: 3 bad lines",))
    assert tell(errors=("/fleet/a1: 40 bad lines",)) == ""
    assert "/fleet/a2" in tell(errors=("/fleet/a2: 40 bad lines",))
    assert tell().startswith("All clear")


def test_a_damaged_note_means_telling_again(tell, build, tmp_path):
    tell(build.incident())
    (tmp_path / "told.json").write_text("{")
    assert "on wren" in tell(build.incident())


@pytest.mark.parametrize(
    ("action", "to", "status", "mailed"),
    [
        (Action.NOTIFY, "ops", 0, True),
        (Action.RESEND, "ops", 0, False),
        (Action.NOTIFY, "", 0, False),
        (Action.NOTIFY, "ops", 75, False),
    ],
)
def test_what_needs_a_person_is_mailed_at_once_or_else_printed(
    tell, build, tmp_path, monkeypatch, action, to, status, mailed
):
    (tmp_path / "sendmail").write_text(f'#!/bin/sh\ncat > "$0.out"\nexit {status}\n')
    (tmp_path / "sendmail").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("MAILTO", to)
    printed = tell(build.incident(remedy=Remedy(action, "So.")), mail=True, acting=True)
    assert ("stalled_assignment on wren" in printed) is not mailed
    if mailed:
        mail = (tmp_path / "sendmail.out").read_text()
        assert mail.startswith("To: ops\n") and "stalled_assignment on wren" in mail


def test_a_loss_that_expired_undone_is_not_called_all_clear(tell, build):
    tell(build.incident())
    told = tell(closed=(build.incident(status=Status.EXPIRED),), undone=("ab12",))
    assert "Work may be undone: 1 proven incident expired (ab12)" in told and "All clear" not in told


def test_a_watch_does_not_swallow_the_news_of_its_backstop(tell, build):
    assert [bool(tell(build.incident(), watch=watch)) for watch in (True, True, False, False)] == [True, False] * 2
