"""What assigners and correspondents should be told. Each thing is told once."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from sweeper.config import Config
from sweeper.incidents import Action, SendStatus
from sweeper.model.engine import Engine
from sweeper.recovery.facts import own_sql, read_facts
from sweeper.recovery.letter import Notice
from sweeper.recovery.plan import Situation
from sweeper.recovery.policy import ARRIVED, Case, earlier_sends
from sweeper.recovery.routing import settings_for
from sweeper.times import show_time

_NEWS_FOR = timedelta(hours=1)  # after that, word of a re-send would only confuse
_LONGEST_QUOTE = 80


@dataclass(frozen=True)
class _FreshStart:
    agent_id: str
    session_id: str
    started_at: datetime
    other_id: str


def due_notices(engine: Engine, situation: Situation, config: Config) -> list[Notice]:
    told = {decision.key for decision in situation.decisions}
    cases = filter(None, map(situation.case, dict.fromkeys(attempt.item_id for attempt in situation.attempts)))
    notices = [
        *filter(None, (_to_assigner(case, config) for case in cases)),
        *_to_correspondents(engine, situation, config),
    ]
    return [notice for notice in notices if notice.key not in told and notice.agent_id in situation.agents]


def _to_assigner(case: Case, config: Config) -> Notice | None:
    work, name, last = case.work, case.to.agent.agent, next(reversed(case.tries), None)
    if not (last and work.sender_id) or work.sender_id == work.agent_id:
        return None
    if settings_for(config, case.to.agent).tell_assigner is False:
        return None
    objection, age = next(earlier_sends(case, config.recovery), None), case.to.now - last.created_at
    quote = " ".join(work.body.split()).replace("[", "(").replace("]", ")")  # so that it holds no header or marker
    quote = quote if len(quote) <= _LONGEST_QUOTE else f"{quote[:_LONGEST_QUOTE]}…"
    yours = f'Your message to {name} of {show_time(work.time)} ("{quote}")'
    wanted = not work.is_over and work.fate not in ("stopped", "withdrawn")
    if wanted and objection and objection.action is Action.NOTIFY:
        news, summary = "given up", f"that sweeper gave up on its work for {name}"
        fresh = age <= config.recovery.max_age
        text = f"{yours} is still not done, and sweeper will not send it again."
        text += f" {objection.reason} Do not count on a result."
    else:
        news, summary = "re-sent", f"that its work for {name} was re-sent"
        fresh = age <= _NEWS_FOR and last.status in (SendStatus.SENT, *ARRIVED) and last.status is not SendStatus.DIED
        text = f"{yours} was lost, and sweeper re-sent it at {show_time(last.created_at)}. Do not send it again."
    key = f"notice {news} {work.id} {work.time.isoformat()}"
    return Notice(key, work.sender_id, text, f"told it {summary}", last.incident_id, work.id) if fresh else None


def _to_correspondents(engine: Engine, situation: Situation, config: Config) -> Iterator[Notice]:
    wanted = {i for i, agent in situation.agents.items() if settings_for(config, agent).tell_correspondents}
    for start in read_facts(engine, _FreshStart, own_sql("fresh_starts.sql")) if wanted else ():
        if start.agent_id in wanted and start.agent_id not in situation.blocked:
            name = situation.agents[start.agent_id].agent
            yield Notice(
                f"notice fresh {start.agent_id} {start.session_id} {start.other_id}",
                start.other_id,
                f"{name} came back with a fresh context at {show_time(start.started_at)}, and does not remember what "
                "the two of you said before. Give the background when you next write to it.",
                f"told it that {name} came back with a fresh context",
            )
