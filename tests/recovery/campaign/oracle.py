"""Stands in for the readers, the model, the rules and the reports, which take nearly all of a sweep's time.

It answers from what the fleet knows to be true. It never sees a copy that is on its way, as the model would, so the
ledger alone has to keep work from being sent twice.
"""

import json
from contextlib import contextmanager
from datetime import datetime

from sweeper.core.facts import AgentFacts, Sighting, WorkFacts, WorkState
from sweeper.core.incidents import Action, Certainty, Incident, Item, Remedy, Severity, Tracked
from sweeper.core.result import SourceReport
from sweeper.detect.runner import Findings
from sweeper.recovery import review
from sweeper.store.actions import load_attempts
from sweeper.store.holds import load_holds
from sweeper.sweep import pipeline
from sweeper.sweep import run as sweep
from tests.recovery.campaign.troubles import WORK

_RULES = {None: "stalled_assignment", "queued": "undelivered_message", "claimed": "orphaned_claim"}


class _Truth:
    def __init__(self, path, now, state):
        self._state, self.keeps_archive = state, False
        self.now, self.live, self._known = now, True, json.loads(path.read_text())
        self._arrivals = self._known["arrivals"]
        self._agents = [AgentFacts(f"fleet/{name}", name, "fleet") for name in (self._known["agent"], "lead")]

    def rows(self, sql, *_):
        return [{"n": len(self._agents), "until": None}] if " AS n " in sql or " AS until" in sql else []

    def agents(self):
        return {agent.agent_id: agent for agent in self._agents}

    def work(self):
        known, row = self._known, self._known["row"]
        vanished = not row and "row_id" in known and not self._arrivals
        held_by_sweeper = "fleet/work" in load_holds(self._state)
        state = "done" if self._arrivals else "withdrawn" if vanished and not held_by_sweeper else "lost"
        return WorkFacts(
            "fleet/work",
            "0123456789ab",
            datetime.fromisoformat(known["sent_at"]),
            self._agents[0].agent_id,
            known["sender"],
            "fleet/lead" if known["sender"] == "lead" else None,
            WORK,
            state=WorkState(state),
            vanished=vanished,
            unread=bool(row),
            held=row,
            held_ref=known.get("row_id"),
        )

    def sightings(self):
        return {
            (a.send_id, a.item_id): Sighting(a.send_id, a.item_id, at, "completed", at)
            for a in load_attempts(self._state)
            for arrival in self._arrivals
            if (at := datetime.fromisoformat(arrival["at"])) and a.marker in arrival["text"]
        }

    def findings(self, *_):
        work, agent = self.work(), self._agents[0]
        if work.is_settled or work.vanished:
            return Findings([], {})
        item = Item(work.id, WORK, "message", agent.agent, agent.agent_id, work.sender, work.time, "it was lost", True)
        grave = (_RULES[work.held], Severity.CRITICAL, Certainty.PROVEN, "fleet", agent.agent, "Work was lost")
        times = (work.time, work.time, self.now)
        incident = Incident("", *grave, (item,), (), Remedy(Action.NOTIFY, ""), *times, agent_ids=(agent.agent_id,))
        return Findings([Tracked("lost", incident)], {})


def stand_in(path):
    @contextmanager
    def model(self):
        yield _Truth(path, self.clock(), self.state), [SourceReport(s.name, s.kind, str(s.path)) for s in self.sources]

    pipeline.Pipeline.model = model
    sweep.with_reports = lambda result, *_, **__: result
    sweep.find_coverage = lambda *_: None
    pipeline.run_rules = _Truth.findings
    pipeline._with_model = lambda _truth, report, _incidents: report
    review.agent_facts = _Truth.agents
    review.sightings = _Truth.sightings
    review.work_facts = lambda truth, _ids: {truth.work().id: truth.work()}
