from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from sweeper.core.facts import WorkFacts, WorkState
from sweeper.core.incidents import Action, Evidence, Remedy, Severity, Status
from sweeper.detect.tracking import View, track
from sweeper.store.clock import ClockHistory, Spell

NOW = datetime(2026, 5, 4, 12, tzinfo=UTC)
HOUR, WEEK = timedelta(hours=1), timedelta(days=7)


def work(state, stage, note="it is so", **more):
    return {name: WorkFacts(name, name, NOW, state=WorkState(state), stage=stage, note=note, **more) for name in "ab"}


CLEAR = View(NOW, WEEK, {"fleet", "transcripts"}, (), (), work=work("done", "done", "a turn completed it"))


class Ledger:
    def __init__(self, book):
        self.book, self.known, self.used = book, [], set()

    def sweep(self, *found, **view):
        """The incidents that are open after it, and those that it closed."""
        update = track(list(found), self.known, replace(CLEAR, **view), self.book, self.used.__contains__)
        judged = {tracked.incident.id for tracked in (*update.open, *update.closed)}
        self.known = [*update.open, *(tracked for tracked in self.known if tracked.incident.id not in judged)]
        self.used |= judged
        return [t.incident for t in update.open], [t.incident for t in update.closed]


@pytest.fixture
def ledger(book):
    return Ledger(book)


def test_an_incident_keeps_its_id_and_its_start_until_it_resolves(ledger, finding):
    [opened], _ = ledger.sweep(finding("a!"))
    [later], closed = ledger.sweep(finding("a!", "b", opened_at=NOW + HOUR, since=NOW + HOUR), now=NOW + HOUR)
    assert (later.id, later.opened_at, later.since, len(later.items), closed) == (opened.id, NOW, NOW, 2, [])

    still_open, [resolved] = ledger.sweep(now=NOW + 2 * HOUR)
    assert (still_open, resolved.id, resolved.status) == ([], opened.id, Status.RESOLVED)
    assert resolved.closed_at == NOW + 2 * HOUR
    assert resolved.resolution == "A turn completed it."
    assert resolved.remedy.action is Action.NONE
    assert not any(item.owed for item in resolved.items)


def test_a_title_keeps_its_cause_while_the_work_is_sent_again(ledger, finding):
    ledger.sweep(finding("a!", title="It crashed"))
    [resent], _ = ledger.sweep(finding("a", title="It was re-sent", remedy=Remedy(Action.WAIT, "")))
    [again], _ = ledger.sweep(finding("a!", title="It hit a limit"))
    assert (resent.title, again.title) == ("It crashed", "It hit a limit")


def test_the_same_evidence_gives_the_same_id_in_any_state(book, finding):
    assert Ledger(book).sweep(finding("a")) == Ledger(book).sweep(finding("a"))


def test_a_cause_that_returns_is_a_new_incident(ledger, finding):
    [first], _ = ledger.sweep(finding("a"))
    ledger.sweep()
    [second], _ = ledger.sweep(finding("a"))
    assert second.id != first.id


def test_two_rules_may_use_one_key(ledger, finding):
    (one, other), _ = ledger.sweep(finding("a"), finding("b", rule="lost_wake"))
    assert one.id != other.id


def test_a_suspicion_that_is_proven_keeps_its_id_though_its_key_moves(ledger, finding):
    [suspected], _ = ledger.sweep(finding("a", key="crash (suspected)", severity=Severity.WARNING))
    [proven], closed = ledger.sweep(finding("a"))
    assert (proven.id, proven.severity, closed) == (suspected.id, Severity.CRITICAL, [])


def test_another_key_with_other_items_is_another_incident(ledger, finding):
    [first], _ = ledger.sweep(finding("a"))
    [second], [closed] = ledger.sweep(finding("b", key="next crash"))
    assert closed.id == first.id != second.id


def test_of_an_incident_that_splits_only_one_part_keeps_the_id(ledger, finding):
    [whole], _ = ledger.sweep(finding("a", "b"))
    parts, closed = ledger.sweep(finding("a", key="one"), finding("b", key="two"))
    assert ([part.id == whole.id for part in parts], closed) == ([True, False], [])


def test_an_alarm_that_ends_in_a_note_has_resolved(ledger, finding):
    [alarm], _ = ledger.sweep(finding("a", rule="lost_wake"))
    [note], [closed] = ledger.sweep(finding("a", rule="lost_wake", key="harmless", severity=Severity.INFO))
    assert (closed.id, closed.status) == (alarm.id, Status.RESOLVED)
    assert note.id != alarm.id


def test_a_server_that_is_back_is_said_to_be_so_though_work_that_it_lost_remains(ledger, finding):
    ledger.sweep(finding("a", rule="daemon_down"))
    _, [closed] = ledger.sweep(finding("a"), work=work("lost", "died"))
    assert (closed.status, closed.resolution) == (Status.RESOLVED, "It is back, and running again.")


def test_an_incident_whose_item_a_cause_took_in_is_merged_and_not_resolved(ledger, finding):
    ledger.sweep(finding("a"))
    [loop], [closed] = ledger.sweep(finding("a", rule="replay_amplification"))
    assert closed.status is Status.MERGED
    assert loop.id in closed.resolution


@pytest.mark.parametrize(
    "darkness",
    [
        {"blind": {"fleet"}},
        {"blind": {"transcripts"}},
        {"sources": {"fleet"}},
        {"failed_rules": {"stalled_assignment"}},
    ],
    ids=str,
)
def test_going_dark_resolves_nothing_and_nothing_is_owed_meanwhile(ledger, finding, darkness):
    [opened], _ = ledger.sweep(finding("a!"))
    [dark], closed = ledger.sweep(now=NOW + 2 * WEEK, **darkness)
    assert (dark.id, dark.status, dark.remedy.action, closed) == (opened.id, Status.OPEN, Action.NOTIFY, [])
    assert not dark.items[0].owed

    [seen_again], _ = ledger.sweep(finding("a!"))
    assert (seen_again.id, seen_again.items[0].owed) == (opened.id, True)


@pytest.mark.parametrize("elsewhere", [{"blind": {"other"}}, {"failed_rules": {"lost_wake"}}], ids=str)
def test_darkness_elsewhere_holds_nothing_open(ledger, finding, elsewhere):
    ledger.sweep(finding("a"))
    _, [closed] = ledger.sweep(**elsewhere)
    assert closed.status is Status.RESOLVED


def test_a_sweep_of_other_folders_neither_shows_nor_closes_it(ledger, finding):
    ledger.sweep(finding("a"))
    assert ledger.sweep(sources={"other"}) == ([], [])


def test_nor_does_a_sweep_of_another_fleet_that_shares_its_transcripts(ledger, finding):
    ledger.sweep(finding("a!", sources=("fleet", "transcripts"), agent_ids=("fleet/quill",)))
    assert ledger.sweep(sources={"other", "transcripts"}) == ([], [])


def test_a_jump_of_the_clock_closes_nothing(ledger, finding):
    [opened], _ = ledger.sweep(finding("a!"))
    for now in (NOW + 7 * WEEK, NOW - 7 * WEEK):
        clock = ClockHistory(now, (Spell(NOW, NOW), Spell(now, now)))
        [kept], closed = ledger.sweep(now=now, clock=clock, work=work("lost", "died") if now > NOW else {})
        assert (kept.id, closed) == (opened.id, [])
    _, [done] = ledger.sweep(now=now, clock=clock)
    assert done.status is Status.RESOLVED


def test_one_whose_sources_are_no_longer_given_expires_in_the_end(ledger, finding):
    ledger.sweep(finding("a"))
    _, [closed] = ledger.sweep(sources={"other"}, now=NOW + 2 * WEEK, work={})
    assert closed.status is Status.EXPIRED


def test_leaving_the_look_back_is_no_resolution(ledger, finding):
    ledger.sweep(finding("a"))
    _, [closed] = ledger.sweep(now=NOW + WEEK + HOUR, work=work("lost", "died"))
    assert closed.status is Status.EXPIRED


@pytest.mark.parametrize(
    ("state", "stage", "action"),
    [("waiting", "queued", Action.WAIT), ("running", "running", Action.WAIT), ("lost", "died", Action.NOTIFY)],
)
def test_it_stays_open_while_its_work_is_unsettled_though_its_rule_no_longer_matches(
    ledger, finding, state, stage, action
):
    [opened], _ = ledger.sweep(finding("a!"))
    [still], closed = ledger.sweep(work=work(state, stage))
    assert (still.id, still.remedy.action, still.items[0].owed, closed) == (opened.id, action, False, [])


def test_it_says_that_its_work_was_withdrawn(ledger, finding):
    ledger.sweep(finding("a"))
    _, [closed] = ledger.sweep(work=work("withdrawn", "withdrawn", "it was cancelled"))
    assert (closed.status, closed.resolution) == (Status.RESOLVED, "It was cancelled.")


@pytest.mark.parametrize("known", [{}, work("waiting", "unseen")])
def test_losing_sight_of_its_work_is_no_resolution(ledger, finding, known):
    ledger.sweep(finding("a"))
    _, [closed] = ledger.sweep(work=known)
    assert closed.status is Status.EXPIRED


def test_a_newer_copy_that_is_lost_too_takes_it_in(ledger, finding):
    ledger.sweep(finding("a"))
    _, [closed] = ledger.sweep(finding("c", key="next"), work=work("waiting", "repeated", newer_copy="c"))
    assert closed.status is Status.MERGED


def test_switching_its_rule_off_is_no_resolution(ledger, finding):
    [opened], _ = ledger.sweep(finding("a"))
    _, [closed] = ledger.sweep(work=work("lost", "died"), switched_off={opened.id})
    assert (closed.status, closed.resolution) == (Status.EXPIRED, "Its rule was switched off.")


def test_removing_its_rule_is_no_resolution(ledger, finding):
    ledger.sweep(finding("a", rule="since_deleted"))
    _, [closed] = ledger.sweep()
    assert closed.status is Status.EXPIRED


def test_a_blind_source_resolves_once_it_can_be_read(ledger, finding):
    ledger.sweep(finding("file", rule="blind_source", sources=("fleet",), agent_ids=()))
    _, [closed] = ledger.sweep()
    assert closed.status is Status.RESOLVED


@pytest.mark.parametrize(
    ("sources", "locator", "asking"),
    [((), "its newest sweep", {"peers": {"/mnt/far"}}), (("fleet",), "GET", {"addressed": {"fleet"}})],
)
def test_a_silent_peer_or_server_is_not_called_running_by_a_sweep_that_did_not_ask(
    ledger, finding, sources, locator, asking
):
    evidence = (Evidence("there", locator, None, "", ""),)
    ledger.sweep(
        finding(key="peer /mnt/far", rule="daemon_down", sources=sources, agent_ids=(), evidence=evidence), **asking
    )
    assert ledger.sweep(by_hand=True) == ([], [])
    _, [closed] = ledger.sweep(**asking)
    assert closed.status is Status.RESOLVED


@pytest.mark.parametrize(
    ("sources", "locator", "peers"),
    [((), "its newest sweep", ()), ((), "its newest sweep", {"/mnt/near"}), (("fleet",), "GET", ())],
)
def test_a_peer_or_address_that_leaves_the_config_expires(ledger, finding, sources, locator, peers):
    evidence = (Evidence("there", locator, None, "", ""),)
    ledger.sweep(finding(key="peer /mnt/far", rule="daemon_down", sources=sources, agent_ids=(), evidence=evidence))
    _, [closed] = ledger.sweep(peers=peers)
    assert closed.status is Status.EXPIRED and "taken out of the config" in closed.resolution


def test_a_server_that_its_files_showed_to_be_down_needs_no_address_to_come_back(ledger, finding):
    ledger.sweep(finding(rule="daemon_down", sources=("fleet",), agent_ids=()))
    _, [closed] = ledger.sweep()
    assert closed.status is Status.RESOLVED
