import pytest

from sweeper.core.incidents import Certainty, Severity
from sweeper.detect.causes import absorb

LOOP, STALL, UNDELIVERED = "replay_amplification", "stalled_assignment", "undelivered_message"


def summary(found):
    return {t.incident.rule: [item.id + "!" * item.owed for item in t.incident.items] for t in found}


@pytest.mark.parametrize("order", [1, -1])
def test_a_loop_takes_in_its_effects_and_owes_none_of_them(book, finding, order):
    found = [finding("a", "b", rule=LOOP), finding("a!", "b"), finding("b!", rule=UNDELIVERED)]
    assert summary(absorb(found[::order], book)) == {LOOP: ["a", "b"]}


def test_an_effect_keeps_the_items_that_the_cause_does_not_list(book, finding):
    assert summary(absorb([finding("a", rule=LOOP), finding("a!", "b!")], book)) == {LOOP: ["a"], STALL: ["b!"]}


def test_what_an_effect_proved_to_be_owed_is_still_owed(book, finding):
    assert summary(absorb([finding("a!", "b"), finding("b!", rule=UNDELIVERED)], book)) == {STALL: ["a!", "b!"]}


def test_a_suspected_cause_owes_nothing(book, finding):
    found = [finding("a", "b", certainty=Certainty.SUSPECTED), finding("b!", rule=UNDELIVERED)]
    assert summary(absorb(found, book)) == {STALL: ["a", "b"]}


def test_a_note_takes_in_nothing(book, finding):
    found = [finding("a", rule=LOOP, severity=Severity.INFO), finding("a!")]
    assert absorb(found, book) == found


def test_a_rule_takes_in_only_the_rules_that_it_names(book, finding):
    found = [finding("a", rule=LOOP), finding("a!", rule="lost_wake"), finding(rule="ignored_setting")]
    assert absorb(found, book) == found


def test_each_rule_that_is_named_as_an_effect_exists(book):
    assert {name for rule in book.rules.values() for name in rule.header.absorbs} <= set(book.rules)
