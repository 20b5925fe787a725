from dataclasses import replace
from datetime import timedelta

import pytest

from sweeper.alerts import triage
from sweeper.core.incidents import Action, Item, Status, Tracked
from sweeper.detect.resolved import respect
from sweeper.detect.rules import load_rules
from sweeper.detect.tracking import View
from sweeper.store.clock import ClockHistory, Spell
from sweeper.store.records import save_incidents
from sweeper.store.resolutions import current_incidents
from tests.alerts.cases import ITEM, incident, suspected
from tests.alerts.loopback import START

BOOK = load_rules()
LATER = START + timedelta(hours=1)
VIEW = View(LATER, timedelta(days=7), {"fleet"}, (), ())
NEW_ITEM = replace(ITEM, id="m:8", time=START + timedelta(minutes=5))


def resolve(rig, resolved):
    triage.resolve(rig.state, [Tracked("k", resolved)], "ada", "asked by hand", START)


def left_of(rig, *found, key="k", view=VIEW):
    return [t.incident for t in respect(rig.state, [Tracked(key, one) for one in found], [], view, BOOK).found]


@pytest.mark.parametrize("key", ["k", "a key that has moved"])
def test_the_same_evidence_stays_resolved(rig, key):
    resolve(rig, incident())
    assert left_of(rig, incident(""), key=key) == []


def test_it_stays_resolved_after_a_sweep_that_did_not_find_it(rig):
    resolve(rig, incident())
    left_of(rig)
    assert left_of(rig, incident("")) == []


def test_another_incident_is_untouched(rig):
    resolve(rig, incident())
    other = incident("", items=(NEW_ITEM,))
    assert left_of(rig, other, key="other") == [other]


def test_more_loss_is_news_but_only_the_new_work_is_owed(rig):
    resolve(rig, incident())
    [again] = left_of(rig, incident("", items=(ITEM, NEW_ITEM)))
    assert [item.owed for item in again.items] == [False, True]
    assert again.items[0].note == "Its turn died. Resolved by ada: asked by hand"


def test_proof_of_a_suspicion_is_news_but_nothing_is_owed(rig):
    resolve(rig, suspected())
    [again] = left_of(rig, incident(""))
    assert (again.items[0].owed, again.remedy.action) == (False, Action.NOTIFY)


def test_a_later_sign_of_the_same_trouble_is_news(rig):
    resolve(rig, incident(rule="replay_amplification"))
    assert left_of(rig, incident("", rule="replay_amplification", last_at=START + timedelta(minutes=9)))


@pytest.mark.parametrize(("minutes", "is_news"), [(9, True), (-9, False)])
def test_a_resolution_made_under_a_clock_that_was_ahead_hides_no_later_sign(rig, minutes, is_news):
    ahead, loop = START + timedelta(days=45), incident(rule="replay_amplification")
    triage.resolve(rig.state, [Tracked("k", loop)], "ada", "", ahead)
    view = replace(VIEW, clock=ClockHistory(LATER, (Spell(ahead, ahead), Spell(START, LATER))))
    assert bool(left_of(rig, replace(loop, last_at=START + timedelta(minutes=minutes)), view=view)) is is_news


def test_an_id_that_a_fresh_store_uses_again_is_new_work(rig):
    resolve(rig, incident())
    [again] = left_of(rig, incident("", items=(replace(NEW_ITEM, id=ITEM.id),)))
    assert again.items[0].owed


def test_the_effects_of_a_resolved_cause_stay_resolved(rig):
    resolve(rig, incident(rule="replay_amplification"))
    assert left_of(rig, incident(""), key="other") == []


def test_a_loop_is_not_hidden_by_the_resolved_stall_in_it(rig):
    resolve(rig, incident())
    assert left_of(rig, incident("", rule="replay_amplification"))


@pytest.mark.parametrize(("between", "news"), [(VIEW, True), (replace(VIEW, failed_rules={"blind_source"}), False)])
def test_a_standing_condition_is_news_again_only_after_it_was_seen_to_be_gone(rig, between, news):
    blind = incident(rule="blind_source", items=(Item("fleet", "cannot be read", "source"),), last_at=START)
    resolve(rig, blind)
    assert left_of(rig, replace(blind, last_at=LATER)) == []
    left_of(rig, view=between)
    assert bool(left_of(rig, replace(blind, last_at=LATER))) is news


def test_a_sweep_that_was_running_cannot_undo_it(rig, hook):
    rig.sweep(incident())
    resolve(rig, incident())
    stale = Tracked("k", incident())
    save_incidents(rig.state, [stale])
    rig.sweep(incident())
    assert hook.types() == ["opened", "resolved"]
    assert current_incidents(rig.state, Status.OPEN) == []
    kept = respect(rig.state, [stale], [stale], VIEW, BOOK)
    assert (kept.found, kept.known, [t.incident.status for t in kept.closed]) == ([], [], [Status.RESOLVED])
