from dataclasses import replace

import pytest

from sweeper.config import RecoveryConfig
from sweeper.core.facts import WorkState
from sweeper.core.incidents import Action, Decision, DecisionKind, SendStatus
from sweeper.recovery.policy import (
    HOOK,
    Candidate,
    Recipient,
    decide,
    objections_to_hook,
    objections_to_notice,
    objections_to_person,
)
from tests.recovery.cases import AGENT, NOW, WORK, ago, attempt

LIMITS = RecoveryConfig()
NOTIFY, WAIT = Action.NOTIFY, Action.WAIT
FAILED, DIED, COMPLETED = SendStatus.FAILED, SendStatus.DIED, SendStatus.COMPLETED
OLD = {"time": ago(80)}
DOUBT = {"doubt": "sender_spoke", "doubt_note": "its sender has written since"}
RUNNING = {"state": WorkState.RUNNING}
REPLAYS = {"will_replay": True}


def case(agent=None, work=None, sender=None, **to):
    return Candidate(Recipient(NOW, replace(AGENT, **agent or {}), **to), replace(WORK, **work or {}), sender)


def said(minutes, kind=DecisionKind.NOTICE, status=SendStatus.SENT):
    return Decision("key", kind, ago(minutes), "why", item_id=WORK.id, status=status)


def alder(*notices, **agent):
    return Recipient(NOW, replace(AGENT, agent="alder", **agent), notices=notices)


def tried(*attempts, **changes):
    return case(work=OLD, attempts=attempts, **changes)


def others(*minutes, status=COMPLETED, **changes):
    return case(attempts=[attempt(status, m, item_id=f"other{n}", **changes) for n, m in enumerate(minutes)])


def limited(lifted, agent=None, **work):
    """Its turn hit a limit that lifted so many minutes ago, and nothing shows its CLI."""
    failing = {"hindrance": "failing", "error": "rate_limit"} if lifted < 0 else {}
    return case({"limit_ends_at": ago(lifted), **failing, **(agent or {})}, {"tried_at": ago(10), **work})


# Each objection, with the nearest case that must still be sent.
PAIRS = {
    "a later sweep confirms": (WAIT, tried(attempt()), case(attempts=[attempt(minutes=16)])),
    "has not shown in the transcript": (NOTIFY, tried(attempt(SendStatus.UNKNOWN, 16)), tried(attempt(FAILED, 16))),
    "Give birch any prompt": (NOTIFY, tried(attempt(minutes=16, route=HOOK)), tried(attempt(DIED, 16, route=HOOK))),
    "has taken it in": (WAIT, case(work=RUNNING, attempts=[attempt(SendStatus.CONFIRMED)]), tried(attempt(DIED, 20))),
    "finished all of it": (NOTIFY, tried(attempt(COMPLETED, 20)), tried(attempt(DIED, 20))),
    "It is not sent again": (NOTIFY, case(work={"state": WorkState.WITHDRAWN}), case()),
    "completed no turn since": (NOTIFY, case(work={"tried_at": ago(9)}), case({"ready": True}, {"tried_at": ago(9)})),
    "may replay the wake": (
        WAIT,
        case({"idle_since": ago(1)}, REPLAYS, notices=[said(5, DecisionKind.NUDGE)]),
        case({"idle_since": ago(3)}, REPLAYS, notices=[said(5, DecisionKind.NUDGE)]),
    ),
    "Another would double it": (NOTIFY, tried(attempt(SendStatus.STRANDED, 20)), tried(attempt(FAILED, 20))),
    "given up after 3 tries. The last: why": (NOTIFY, tried(attempt(DIED, 20, 3)), tried(attempt(DIED, 20, 2))),
    "given up after 3 tries": (NOTIFY, case(work={"copies": 3}), case(work={"copies": 2})),
    "A copy has been sent": (NOTIFY, case(work={"pending_copies": 1}), case()),
    "Someone has disabled": (NOTIFY, case({"hindrance": "disabled"}), case()),
    "Someone has stopped": (NOTIFY, case({"hindrance": "stopped"}, {"held": "queued"}), case(work={"held": "queued"})),
    "last turn failed (overloaded)": (
        NOTIFY,
        case({"hindrance": "failing", "error": "overloaded"}),
        case({"hindrance": "failing", "error": "overloaded"}, {"held": "queued"}),
    ),
    "failed (rate_limit)": (NOTIFY, case({"hindrance": "failing", "error": "rate_limit"}, {"held": "queued"}), case()),
    "cannot be reached: it is gone": (NOTIFY, case({"hindrance": "unreachable", "error": "it is gone"}), case()),
    "sources cannot be read": (NOTIFY, case(blind=True), case()),
    "No transcript of birch": (NOTIFY, case({"witnessed": False}), case()),
    "It loops": (NOTIFY, case(blocked="It loops."), case()),
    "killed this work twice": (NOTIFY, case(work={"watchdog_kills": 2}), case(work={"watchdog_kills": 1})),
    "still unread": (NOTIFY, case(work={"unread": True}), case(work={"unread": True, "held": "claimed"})),
    "over 6 h old": (NOTIFY, case(work={"time": ago(361)}), case(work={"time": ago(359)})),
    "has written since": (NOTIFY, case(work=DOUBT), case()),
    "is paused": (NOTIFY, case(paused=True), case()),
    "silent for 31 min": (NOTIFY, case({"busy_at": ago(31)}), case()),
    "in the middle of a turn": (WAIT, case({"busy_at": ago(29)}), case()),
    "at a dialog": (NOTIFY, case({"busy_at": ago(31), "blocked_since": ago(31)}), case()),
    "answer it first": (WAIT, case({"busy_at": ago(2), "blocked_since": ago(2)}), case()),
    "birch is in the middle": (WAIT, case({"seen_working": True}), case()),
    "silent for 45 min": (NOTIFY, case({"busy_at": ago(45), "seen_working": True}), case()),
    "The watchdog restarted": (WAIT, case({"watchdog_restart_at": ago(20)}), case({"watchdog_restart_at": ago(21)})),
    "Nothing is sent before 2026-07-10 13:01:00": (
        WAIT,
        case({"watchdog_restart_at": ago(3), "watchdog_period_s": 120}),
        case({"watchdog_restart_at": ago(5), "watchdog_period_s": 120}),
    ),
    "did not work (why)": (WAIT, tried(attempt(FAILED, 4)), tried(attempt(FAILED, 5))),
    "The next is due": (WAIT, case(work={"last_copy_at": ago(4)}), case(work={"last_copy_at": ago(6)})),
    "until 2026-07-10 13:05:00 UTC. The work is due": (WAIT, limited(-5), limited(0)),
    "By then the work will be over 6 h old": (NOTIFY, limited(-400), limited(1)),
    "given up after 11 tries": (NOTIFY, limited(1, copies=11, limited_tries=11), limited(1, copies=7, limited_tries=5)),
    "may not be able to work": (NOTIFY, limited(1, {"seen_dead": True}), limited(1)),
    "a timer of the agent's own CLI": (NOTIFY, case(work={"own_timer": True}), case(work={"kind": "wake"})),
    "After a rate limit": (WAIT, case(work={"rate_limited": True}, last_send_at=ago(0.4)), case(last_send_at=ago(0.4))),
    "30 s apart": (
        WAIT,
        case(work={"rate_limited": True}, last_send_at=NOW),
        case(work={"rate_limited": True}, last_send_at=ago(1)),
    ),
    "Other work was just re-sent": (
        WAIT,
        others(1, status=SendStatus.SENT),
        others(1, status=SendStatus.SENT, route=HOOK),
    ),
    "3 sends within the hour": (WAIT, others(59, 30, 10), others(61, 30, 10)),
    "which is the limit": (WAIT, case(notices=[said(9), said(8), said(7)]), others(10, 10, 10)),
}


@pytest.mark.parametrize("words", PAIRS)
def test_objects(words):
    action, objected, _ = PAIRS[words]
    remedy = decide(objected, LIMITS)
    assert remedy.action is action and words in remedy.reason


@pytest.mark.parametrize("words", PAIRS)
def test_sends_the_look_alike(words):
    assert decide(PAIRS[words][2], LIMITS).action is Action.RESEND


ASK = DecisionKind.ASK


@pytest.mark.parametrize(
    ("doubted", "action", "words"),
    [
        (case(work=DOUBT, sender=alder()), Action.ASK, "alder is to be asked"),
        (case(work={"time": ago(400)}, sender=alder()), Action.ASK, "over 6 h old"),
        (case(work=DOUBT, sender=alder(busy_at=ago(1))), Action.ASK, "is to be asked"),
        (case({"hindrance": "failing"}, DOUBT, alder()), Action.ASK, "is to be asked"),
        (case(work=DOUBT, sender=alder(said(6, ASK, FAILED))), Action.ASK, "is to be asked"),
        (case(work=DOUBT, sender=alder(said(5, ASK, SendStatus.UNKNOWN))), WAIT, "in an hour"),
        (case({"busy_at": ago(1)}, DOUBT | {"doubt": "continued"}, alder()), WAIT, "may finish it"),
        (case(work=DOUBT | {"time": ago(90)}, sender=alder(said(61, ASK))), NOTIFY, "nothing has changed"),
        (case(work=DOUBT, sender=alder(*[said(6, ASK, FAILED)] * 3)), NOTIFY, "given up asking"),
        (case(work=DOUBT, sender=alder(hindrance="stopped")), NOTIFY, "alder cannot be asked"),
        (case(work=DOUBT | {"failed": False}, sender=alder()), NOTIFY, "not re-sent"),
        (case(work=DOUBT | {"unread": True}, sender=alder()), NOTIFY, "may yet deliver it"),
        (case(work=DOUBT | {"unread": True}, sender=alder()), NOTIFY, "wanted, have birch read its inbox;"),
        (case({"hindrance": "disabled"}, DOUBT, alder()), NOTIFY, "disabled birch"),
        (case(work=DOUBT, sender=alder(), blocked="It loops."), NOTIFY, "It loops"),
    ],
)
def test_work_in_doubt(doubted, action, words):
    remedy = decide(doubted, LIMITS)
    assert remedy.action is action and words in remedy.reason
    assert any(objections_to_hook(doubted, LIMITS))


def test_a_wake_that_the_fleet_may_replay_gets_one_nudge_while_the_same_rows_are_pending():
    nudged = [said(70, DecisionKind.NUDGE)]
    assert case(work=REPLAYS, notices=nudged).needs_nudge and not case().needs_nudge
    assert not case(work=REPLAYS | {"pending_since": ago(80)}, notices=nudged).needs_nudge


def test_what_time_will_not_cure_is_said_before_what_it_will():
    assert "over 6 h" in decide(case({"busy_at": NOW}, {"time": ago(400)}), LIMITS).reason


@pytest.mark.parametrize(("silent", "action"), [(1, WAIT), (31, NOTIFY)])
def test_a_running_turn_excuses_an_unconfirmed_send_and_a_stuck_one_does_not(silent, action):
    assert decide(tried(attempt(minutes=40), agent={"busy_at": ago(silent)}), LIMITS).action is action


@pytest.mark.parametrize(
    "words",
    [
        "Someone has disabled",
        "It loops",
        "in the middle of a turn",
        "is paused",
        "The watchdog restarted",
        "3 sends within the hour",
    ],
)
def test_a_notice_takes_the_same_care(words):
    _, objected, twin = PAIRS[words]
    assert words in next(objections_to_notice(objected.to, LIMITS)).reason
    assert not any(objections_to_notice(twin.to, LIMITS))


@pytest.mark.parametrize(
    "words",
    [
        "a later sweep confirms",
        "It loops",
        "still unread",
        "over 6 h old",
        "is paused",
        "given up after 3 tries",
        "Someone has disabled",
    ],
)
def test_the_hook_withholds(words):
    assert words in next(objections_to_hook(PAIRS[words][1], LIMITS)).reason


@pytest.mark.parametrize(
    "words",
    ["in the middle of a turn", "last turn failed (overloaded)", "did not work (why)", "3 sends within the hour"],
)
def test_the_hook_hands_over_where_only_the_moment_was_bad(words):
    assert not any(objections_to_hook(PAIRS[words][1], LIMITS))


def test_the_hook_leaves_a_queue_row_to_the_fleet():
    assert any(objections_to_hook(case(work={"held": "queued"}), LIMITS))


@pytest.mark.parametrize(
    "words",
    [
        "Someone has disabled",
        "in the middle of a turn",
        "is paused",
        "still unread",
        "at a dialog",
        "silent for 45 min",
    ],
)
def test_a_person_cannot_override(words):
    assert any(objections_to_person(PAIRS[words][1]))


@pytest.mark.parametrize(
    "words",
    [
        "over 6 h old",
        "given up after 3 tries",
        "has not shown in the transcript",
        "silent for 31 min",
        "Someone has stopped",
    ],
)
def test_a_person_can_override(words):
    assert not any(objections_to_person(PAIRS[words][1]))


def test_a_person_can_send_to_a_looping_agent_only_once_it_is_stopped():
    looping = {"watchdog_restart_at": ago(2)}
    assert any(objections_to_person(case(looping, blocked="It loops.")))
    assert not any(objections_to_person(case(looping | {"hindrance": "stopped"}, blocked="It loops.")))
