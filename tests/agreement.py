"""Holds everything that reads `work` against it, and so against each other."""

from datetime import timedelta
from pathlib import Path

from sweeper.core.times import naive
from sweeper.forensics.model import open_model
from sweeper.forensics.scope import Scope
from sweeper.forensics.status import fleet_status
from sweeper.forensics.verdicts import Piece, verdicts_on
from sweeper.sweep.owed import find_owed
from sweeper.sweep.pipeline import open_pipeline

LONGEST_GRACE = timedelta(minutes=5), timedelta(minutes=30)  # for a fleet's work, and for a typed prompt
FOLLOWING = ("stalled_assignment", "undelivered_message", "lost_wake")
OUTCOMES = {
    "waiting": ("waiting", "unknown"),
    "running": ("delivered",),
    "done": ("delivered",),
    "lost": ("lost",),
    "withdrawn": ("withdrawn", "delivered"),
}


def check_rules_and_policy(engine, incidents, planned_sends, config):
    """conftest.py has this run on every look that any test takes with the built-in rules."""
    rows = engine.rows(
        "FROM work JOIN (SELECT agent_id, registered FROM agents) USING (agent_id) WHERE state <> 'done'"
    )
    unsettled = {row["work_id"]: row for row in rows}
    loud = [incident for incident in incidents if incident.severity != "info"]
    held = {row["item_id"] for row in engine.rows("FROM facts.holds")}  # the fleet may have no trace of these
    for planned_send in (
        planned_send
        for planned_send in planned_sends
        if planned_send.work.id in unsettled or planned_send.work.id not in held
    ):
        row = unsettled[planned_send.work.id]
        assert (row["state"], row["proven"]) == ("lost", True), row
    for incident in (incident for incident in loud if incident.rule in FOLLOWING):
        listed = [unsettled[item.id] for item in incident.items if item.id in unsettled]
        assert any(row["state"] != "withdrawn" for row in listed), incident
    if config.rules or any(agent.rules for agent in config.agents.values()):
        return
    reported, now = {item.id for incident in loud for item in incident.items}, naive(engine.now)
    for row in rows:
        grace = LONGEST_GRACE[row["kind"] == "prompt" and not row["source"]]
        overdue = now - config.lookback < row["given_at"] and row["since"] <= now - grace
        if row["state"] == "lost" and row["awaited"] and row["registered"] and overdue:
            assert row["work_id"] in reported, row


def check_views(config, clock, agents=()):
    """For a state that has been swept: trace, status, and what each of `agents` owes and a hook would give it."""
    with open_model(Scope((config,), fresh=True), clock) as model:
        work = {
            row["work_id"]: row for row in model.rows("FROM work JOIN agents USING (host, agent_id) WHERE registered")
        }
        waits = {wait.id: wait.verdict for wait in fleet_status(model).waits if wait.kind != "task"}
        columns = 'host, work_id AS id, kind, ref, agent, agent_id, NULL AS title, sender, given_at AS "time", text'
        told = verdicts_on(model, model.load(Piece, f"SELECT {columns} FROM work"))
        traced = {work_id: verdict for (_, work_id), verdict in told.items()}
    assert waits.keys() == {work_id for work_id, row in work.items() if row["awaited"]}
    assert traced.keys() >= work.keys()
    for work_id, verdict in [*waits.items(), *traced.items()]:
        row = work.get(work_id)
        if row:
            assert (verdict.work_state, verdict.state, verdict.doubt) == (row["state"], row["stage"], row["doubt"])
            assert verdict.outcome in OUTCOMES[row["state"]]
            assert (verdict.certainty == "proven") == (row["state"] == "lost" and row["proven"])
    for agent in agents:
        with open_pipeline(config, clock, {}) as pipeline:
            account = find_owed(pipeline, agent, Path())
        own = {work_id: row for work_id, row in work.items() if row["agent_id"] == account.agent.agent_id}
        owed = {open_item.item_id: (open_item.state, open_item.doubt) for open_item in account.open_items}
        assert owed == {work_id: (row["state"], row["doubt"]) for work_id, row in own.items() if row["awaited"]}
        assert all(own[planned_send.work.id]["proven"] for planned_send in account.sends)
    return work
