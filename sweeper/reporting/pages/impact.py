"""Works out what an incident cost: who waited, for how long, and how many tokens were burnt."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sweeper.core.incidents import Incident, Item, Severity
from sweeper.core.send_statuses import TAKEN_UP
from sweeper.reporting.pages.activity import Activity


@dataclass(frozen=True)
class Wait:
    item_id: str
    who: str | None  # nobody waits for a schedule's prompt
    since: datetime
    until: datetime
    ended_by: str | None  # resend, done or closing; None while it lasts

    @property
    def length(self) -> timedelta:
        return max(self.until - self.since, timedelta())


@dataclass(frozen=True)
class Impact:
    waits: tuple[Wait, ...]  # longest first
    waiters: tuple[str, ...]
    tokens_replayed: int  # by turns that took in a message again
    tokens_died: int  # by turns that died with the work in hand

    @property
    def tokens(self) -> int:
        return self.tokens_replayed + self.tokens_died


def impact_of(incident: Incident, activity: Activity, now: datetime) -> Impact:
    arrivals = {a.item_id: a.confirmed_at for a in reversed(incident.actions) if a.status in TAKEN_UP}
    done = {work.id: work.done_at for work in activity.work}
    kinds = {work.id: work.kind for work in activity.work}

    def wait(item: Item, since: datetime) -> Wait:
        ends = {"resend": arrivals.get(item.id), "done": done.get(item.id), "closing": incident.closed_at}
        until, ended_by = min(((time, why) for why, time in ends.items() if time), default=(now, None))
        who = {"wake": None, "wait": item.agent, "result": item.agent}.get(kinds.get(item.id) or item.kind, item.sender)
        return Wait(item.id, who, since, until, ended_by)

    # Nobody waits on a source, or on work that is only of interest, such as a duplicate.
    awaited = [item for item in incident.items if item.kind != "source" and incident.severity is not Severity.INFO]
    waits = sorted((wait(item, item.time) for item in awaited if item.time), key=lambda wait: -wait.length)
    waiters = tuple(dict.fromkeys(wait.who for wait in waits if wait.who))
    return Impact(tuple(waits), waiters, activity.tokens_replayed, activity.tokens_died)
