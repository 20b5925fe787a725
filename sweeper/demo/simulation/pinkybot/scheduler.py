"""Schedules, their fires, and what each era records about the outcome."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from sweeper.demo.simulation.pinkybot.agent import Agent
from sweeper.demo.simulation.pinkybot.cron import due_times
from sweeper.demo.simulation.pinkybot.daemon import Daemon
from sweeper.demo.simulation.pinkybot.terms import Era, Fire, Outcome, Prompt, Schedule, Transport

_LEDGER = "pending_schedule_wakes"
_MOST_ATTEMPTS = 5
_REPLAY_WINDOW = timedelta(hours=1)
_COUNT_DROP = """
INSERT INTO recurring_schedule_stale_drops VALUES (?, ?, ?, 1, ?, ?)
ON CONFLICT (schedule_id) DO UPDATE SET drop_count = drop_count + 1, last_dropped_at = excluded.last_dropped_at
"""


class Scheduler:
    def __init__(self, daemon: Daemon, agents: Mapping[str, Agent]) -> None:
        self._daemon, self._agents = daemon, agents
        self._era, self._db = daemon.era, daemon.store.agents
        self._rows: dict[Fire, int] = {}
        self._outbox: list[Fire] = []  # failed, and owed a replay
        self._deaf: set[str] = set()  # agents whose present session takes no wake

    def add(
        self, agent: Agent, name: str, cron: str, prompt: str, *, timezone: str = "UTC", one_shot: bool = False
    ) -> Schedule:
        row = {"agent_name": agent.name, "name": name, "cron": cron, "prompt": prompt, "timezone": timezone}
        number = self._db.insert("agent_schedules", **row, one_shot=one_shot, created_at=self._daemon.clock.epoch())
        self._daemon.log.request("POST", f"/agents/{agent.name}/schedules")
        return Schedule(
            id=number, agent=agent.name, name=name, cron=cron, prompt=prompt, timezone=timezone, one_shot=one_shot
        )

    def disable(self, schedule: Schedule) -> None:
        self._db.update("agent_schedules", {"id": schedule.id}, enabled=0)

    def fire(self, schedule: Schedule, outcome: Outcome = Outcome.DELIVERED, *, answer: str | None = "Done.") -> Fire:
        """Fires now. With `answer=None` the turn that it starts stays open."""
        fire, agent = self._record(schedule), self._agents[schedule.agent]
        if not agent.enabled and not agent.connected:
            outcome = Outcome.SKIPPED
        if outcome in (Outcome.DELIVERED, Outcome.RAN_UNCONFIRMED):
            self._deliver(fire, agent, answer, confirm=outcome is Outcome.DELIVERED)
        elif outcome is not Outcome.PENDING:
            self._fail_at_once(fire, outcome)
        return fire

    def run(self, *schedules: Schedule, until: datetime, outcome: Outcome = Outcome.DELIVERED) -> list[Fire]:
        """Fires these schedules each time they are due, and leaves the clock at `until`."""
        clock = self._daemon.clock
        due = [(moment, schedule) for schedule in schedules for moment in due_times(schedule, clock.now, until)]
        fires = []
        for moment, schedule in sorted(due, key=lambda pair: pair[0]):
            clock.move_to(moment)
            fires.append(self.fire(schedule, outcome))
        clock.move_to(until)
        return fires

    # What can happen to a fire afterwards. All of it is AUG1 or later.

    def replay(self, fire: Fire, *, answer: str | None = "Done.") -> None:
        """Delivers a pending fire, as the daemon does by itself."""
        self._leave_outbox(fire)
        agent = self._agents[fire.schedule.agent]
        if not agent.connected:
            agent.start()
        self._say(f"proven-live agent '{agent.name}' has a stranded wake outbox; triggering durable replay")
        self._count_attempt(fire)
        self._hand_over_again(fire, answer)

    def still_pending(self, fire: Fire) -> None:
        why = "inflight watchdog reports busy-not-wedged; extending the wait"
        self._say(f"receipt still pending for {_named(fire)}, but {why}")

    def time_out(self, fire: Fire) -> None:
        self.fail(fire, "delivery receipt timed out after 600s")

    def fail(self, fire: Fire, reason: str) -> None:
        self._say(f"FIRED BUT UNDELIVERED {_named(fire)}: {reason}")
        row = self._row(fire)
        if fire not in self._outbox and not self._is_pasted(fire):
            self._outbox.append(fire)
        if self._era >= Era.AUG2:
            self._db.update(_LEDGER, {"id": row}, failed_at=self._daemon.clock.epoch(), last_error=reason)
        self._trace(fire, outcome="never_pasted")
        self._activity(fire, "schedule_undelivered", "undelivered")

    def park(self, fire: Fire) -> None:
        row, schedule = self._row(fire), fire.schedule
        self._retire(fire, "delivery attempts exhausted", attempts=_MOST_ATTEMPTS)
        which = f"schedule '{schedule.name}' (#{schedule.id}), fired_at={fire.time.timestamp()}"
        self._say(f"PERSISTED_WAKE_PARKED pending #{row}, {which}, attempts=5 for agent '{schedule.agent}'")

    def abandon(self, fire: Fire) -> None:
        """Gives a fire up. AUG2 on."""
        self._leave_outbox(fire)
        self._db.update(_LEDGER, {"id": self._row(fire)}, abandoned_at=self._daemon.clock.epoch())
        bounds = f"age_s={self._age(fire)} ceiling_s=3600.0 bound='wait_attempts' wait_attempts=3 abandoned=True"
        self._say(f"RECEIPT_ABANDONED {_named(fire)} fired_at={fire.time.timestamp()} {bounds}")
        self._activity(fire, "schedule_receipt_abandoned", "receipt abandoned")

    def drop_stale(self, fire: Fire) -> None:
        """Deletes the row of a stale fire. AUG2 on."""
        self._leave_outbox(fire)
        row, schedule, now = self._row(fire), fire.schedule, self._daemon.clock.epoch()
        ages = f"age_s={self._age(fire)} max_age_s=3600.0 discarded=True"
        self._say(f"PERSISTED_WAKE_STALE_DROPPED pending #{row}, {_named(fire)}: {ages}")
        self._db.delete(_LEDGER, {"id": row})
        self._db.execute(_COUNT_DROP, schedule.id, schedule.agent, schedule.name, now, now)

    def discard(self, fire: Fire) -> None:
        """Calls a fire off, as the agent or the owner can. AUG2 on."""
        self._retire(fire, "retired via discard")
        self._say(f"PERSISTED_WAKE_DISCARDED pending #{self._row(fire)} by agent '{fire.schedule.agent}'")

    # The drain. The real one also runs on a timer: for that, call `drain`.

    def notice_new_session(self, agent: Agent) -> None:
        self._deaf.discard(agent.name)
        if self._era is Era.AUG1:  # later ones wait for the end of the orientation's turn
            self.drain(agent)

    def notice_idle(self, agent: Agent) -> None:
        if self._era >= Era.AUG2:
            self.drain(agent)

    def drain(self, agent: Agent) -> None:
        """Replays the agent's failed fires, oldest first, until one fails again."""
        for fire in self._owed(agent):
            self._weed(fire)
        while (owed := self._owed(agent)) and agent.name not in self._deaf:
            self._count_attempt(owed[0])
            self._hand_over_again(owed[0], "Done.")
        if owed:
            self._say(f"persisted wake #{self._row(owed[0])} for '{agent.name}' remains pending: no positive receipt")
            if self._count_attempt(owed[0]) >= _MOST_ATTEMPTS:
                self.park(owed[0])

    def _owed(self, agent: Agent) -> list[Fire]:
        return [fire for fire in self._outbox if fire.schedule.agent == agent.name]

    def _weed(self, fire: Fire) -> None:
        """Drops a fire if its schedule is off, or from AUG2 if it is an hour old or the next one has come."""
        schedule = fire.schedule
        [(enabled, last_run)] = self._db.execute(
            "SELECT enabled, last_run FROM agent_schedules WHERE id = ?", schedule.id
        )
        if not enabled and not schedule.one_shot:
            row, fate = self._row(fire), "DROPPED" if self._era is Era.AUG1 else "QUARANTINED"
            self._retire(fire, "terminal replay policy: schedule disabled")
            which = f"pending #{row}, schedule #{schedule.id} for agent '{schedule.agent}'"
            self._say(f"PERSISTED_WAKE_ZOMBIE_{fate} {which}: schedule disabled")
            if self._era is Era.AUG1:
                self._db.delete(_LEDGER, {"id": row})
        elif self._era >= Era.AUG2 and (
            last_run > fire.time.timestamp() or self._daemon.clock.now - fire.time > _REPLAY_WINDOW
        ):
            self.drop_stale(fire)

    def _hand_over_again(self, fire: Fire, answer: str | None) -> None:
        self._leave_outbox(fire)
        prompt = Prompt(_text(fire), answer=answer, held=True, on_accept=lambda: self._confirm(fire, replayed=True))
        self._agents[fire.schedule.agent].take(prompt)

    def _count_attempt(self, fire: Fire) -> int:
        self._db.execute(f"UPDATE {_LEDGER} SET attempts = attempts + 1 WHERE id = ?", self._row(fire))
        return int(self._db.execute(f"SELECT attempts FROM {_LEDGER} WHERE id = ?", self._row(fire))[0][0])

    def _retire(self, fire: Fire, reason: str, **changes: object) -> None:
        self._leave_outbox(fire)
        why = {"last_error": reason} if self._era >= Era.AUG2 else {}
        self._db.update(_LEDGER, {"id": self._row(fire)}, parked_at=self._daemon.clock.epoch(), **why, **changes)

    def _leave_outbox(self, fire: Fire) -> None:
        self._outbox = [other for other in self._outbox if other != fire]

    def _is_pasted(self, fire: Fire) -> bool:
        sql = f"SELECT 1 FROM {_LEDGER} WHERE id = ? AND pasted_at > 0"
        return self._era is Era.LATE and bool(self._db.execute(sql, self._row(fire)))

    def _record(self, schedule: Schedule) -> Fire:
        fire = Fire(schedule, self._daemon.clock.tick())
        flags = f"direct_send=False, one_shot={schedule.one_shot}"
        self._say(f"firing schedule '{schedule.name}' for agent '{schedule.agent}' ({flags})")
        self._activity(fire, "schedule_fired", "fired")
        self._db.update("agent_schedules", {"id": schedule.id}, last_run=fire.time.timestamp())
        if schedule.one_shot:
            self.disable(schedule)
            self._say(f"one-shot schedule '{schedule.name}' (#{schedule.id}) auto-disabled after firing")
        if self._era >= Era.AUG2:
            row = self._row(fire)
            if trace := self._daemon.store.trace:
                trace.insert("schedule_fire_trace", **_key(fire), fire_id=row, agent_name=schedule.agent)
        return fire

    def _deliver(self, fire: Fire, agent: Agent, answer: str | None, *, confirm: bool) -> None:
        if not agent.connected:
            agent.start()
        text, receipts, tmux = _text(fire), self._era >= Era.AUG1, agent.transport is Transport.TMUX
        if self._era >= Era.AUG2 and agent.busy:
            self._say(f"deferring 1 fired schedule(s) for agent '{agent.name}' until the next turn-idle boundary")
        else:
            agent.records.handed_over(text, chat="")
            confirmable = "queued confirmed-delivery wake for" if tmux else "wake accepted for"
            self._say(f"{confirmable if receipts else 'woke'} {agent.name} via streaming main")
        on_accept = (lambda: self._confirm(fire, replayed=False)) if receipts and confirm else None
        self._deaf.discard(agent.name)
        if self._era is Era.LATE and not confirm:
            self._db.update(_LEDGER, _key(fire), pasted_at=self._daemon.clock.epoch())
        agent.offer(Prompt(text, answer=answer, held=receipts, on_accept=on_accept))

    def _fail_at_once(self, fire: Fire, outcome: Outcome) -> None:
        agent, receipts = fire.schedule.agent, self._era >= Era.AUG1
        self._deaf.add(agent)
        if outcome is Outcome.RAISED and receipts:
            self.fail(fire, "wake callback raised RuntimeError: session did not come up")
        elif outcome is Outcome.RAISED:
            self._say(f"wake callback failed for {agent}: session did not come up")
        else:
            if outcome is Outcome.SKIPPED or not receipts:
                self._say(f"no streaming main session for {agent}, skipping wake")
            if receipts:
                self.fail(fire, "wake callback returned no positive receipt")

    def _confirm(self, fire: Fire, *, replayed: bool) -> None:
        self._leave_outbox(fire)
        now, schedule = self._daemon.clock.epoch(), {"id": fire.schedule.id}
        suffix = f" (fired_at={fire.time.timestamp()})" if self._era >= Era.AUG2 and not replayed else ""
        self._say(f"{'persisted wake ' if replayed else ''}delivery confirmed for {_named(fire)}{suffix}")
        self._db.update("agent_schedules", schedule, last_delivered=now)
        if self._era is Era.AUG1:
            self._db.delete(_LEDGER, _key(fire))
        else:
            self._db.update(_LEDGER, _key(fire), accepted_at=now)
            self._db.delete("recurring_schedule_stale_drops", {"agent_name": fire.schedule.agent})
        if self._era is Era.LATE:
            self._db.update("agent_schedules", schedule, last_accepted_fired_at=fire.time.timestamp())
            self._db.update(_LEDGER, _key(fire), pasted_at=now, pasted_session_id=f"{fire.schedule.agent}-main")
        self._trace(fire, paste_at=now, matched_at=now, outcome="late_delivered" if replayed else "delivered")
        self._activity(fire, "schedule_delivered", "delivered")

    def _row(self, fire: Fire) -> int:
        """Returns the fire's ledger row, written on first use."""
        if fire not in self._rows:
            row = {"agent_name": fire.schedule.agent, "schedule_name": fire.schedule.name, "prompt": _text(fire)}
            self._rows[fire] = self._db.insert(_LEDGER, **_key(fire), **row, created_at=self._daemon.clock.epoch())
        return self._rows[fire]

    def _trace(self, fire: Fire, **changes: object) -> None:
        if trace := self._daemon.store.trace:
            trace.update("schedule_fire_trace", _key(fire), **changes)

    def _activity(self, fire: Fire, event: str, verb: str) -> None:
        self._daemon.activity(fire.schedule.agent, event, f"Schedule '{fire.schedule.name}' {verb}")

    def _age(self, fire: Fire) -> str:
        return f"{(self._daemon.clock.now - fire.time).total_seconds():.1f}"

    def _say(self, line: str) -> None:
        self._daemon.log.write(f"scheduler: {line}")


def _key(fire: Fire) -> dict[str, object]:
    return {"schedule_id": fire.schedule.id, "fired_at": fire.time.timestamp()}


def _named(fire: Fire) -> str:
    return f"schedule '{fire.schedule.name}' (#{fire.schedule.id}) for agent '{fire.schedule.agent}'"


def _text(fire: Fire) -> str:
    return fire.schedule.prompt or f"Scheduled wake: {fire.schedule.name}"
