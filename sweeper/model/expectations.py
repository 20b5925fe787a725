"""Turns `[[expect]]` tables and one-offs into occurrences. sql/work/60-expectations.sql makes work of those."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice, takewhile, zip_longest
from pathlib import Path

from sweeper.config import Config
from sweeper.config.expect import Artifact, ExpectConfig
from sweeper.config.schema import GivenFolder
from sweeper.core.errors import SourceError, UsageError
from sweeper.core.masking import Masker
from sweeper.core.times import as_utc, naive
from sweeper.core.toml_errors import suggest
from sweeper.model.engine import Engine, Row
from sweeper.model.occurrences import EARLY, Occurrence, observe
from sweeper.store.observations import Observation, Observations, Watch, load_observations, save_observations
from sweeper.store.one_offs import OneOff, load_one_offs
from sweeper.store.state import State

_PAUSE = timedelta(hours=2, minutes=30)  # with no look for this long, hourly sweeps have stopped
_MOMENT = timedelta(minutes=1)
_LONGEST_GRACE = timedelta(hours=1)  # after a pause
_WAKING = timedelta(minutes=10)


@dataclass(frozen=True)
class Expectations:
    """The expectations of one build of the model. `record` may run in any thread, so it leaves the ledger alone."""

    config: Config
    tables: Sequence[ExpectConfig]
    one_offs: Sequence[OneOff]
    book: Observations
    masker: Masker
    looks: bool  # or else it goes by what the ledger holds

    def name_agents(self, engine: Engine) -> None:
        """Adds the agents that the [[expect]] tables name.

        With no source to list agents, the tables' word for them is taken.
        """
        if not engine.rows("FROM facts.sources LIMIT 1"):
            names = sorted({table.agent for table in self.tables})
            engine.insert("facts.agents", [{"source": "config", "agent": name, "passive": True} for name in names])

    def record(self, engine: Engine) -> None:
        rows: list[Row] = []
        horizon = engine.now - self.config.retention
        one_offs = [o for o in self.one_offs if o.set_at <= engine.now and o.due_at >= horizon]
        every: list[ExpectConfig | OneOff] = [*self.tables, *one_offs]
        for expectation in every:
            rows += self._record(engine, expectation)
        engine.insert("facts.expectations", rows)

    def save(self, state: State, now: datetime) -> None:
        for name in self.book.watches.keys() - {*(t.name for t in self.tables), *(o.id for o in self.one_offs)}:
            del self.book.watches[name]  # if it comes back, the time between is not judged
        save_observations(state, self.book, now - self.config.retention * 2)

    def _record(self, engine: Engine, expectation: ExpectConfig | OneOff) -> Iterator[Row]:
        table = expectation if isinstance(expectation, ExpectConfig) else None
        name, artifact = _name_and_artifact(expectation)
        row: Row = {"name": name, "agent": expectation.agent, "artifact": self.masker.text(artifact.wording)}
        watch, is_new = self._watch(name, expectation, engine)
        dropped = isinstance(expectation, OneOff) and expectation.dropped_at is not None
        by_hand = any(isinstance(source, GivenFolder) for source in self.config.source)
        try:
            agent = _agent(engine, expectation.agent)
            recipient = _agent(engine, artifact.message_to)["agent_id"] if artifact.message_to else None
        except SourceError as error:
            if not (dropped or by_hand):
                yield row | {"problem": f"expectation {name}: {error}"}
            return
        occurrences = self._occurrences(engine, expectation, agent["agent_id"], None if is_new else watch)
        seen = self.book.seen
        wanted = table or (not dropped and any(not (o.id in seen and seen[o.id].made_at) for o in occurrences))
        if recipient:
            seen = _messages(engine, agent["agent_id"], recipient, artifact.contains, occurrences)
        elif not wanted:
            watch.problem = None
        elif self.looks and (engine.live or is_new):
            try:
                observe(artifact, occurrences, watch, self.book, engine.now, live=engine.live)
                watch.problem = None
            except SourceError as error:
                watch.problem = self.masker.text(f"expectation {name}: {error}")
        common = {"name": name, "agent_id": agent["agent_id"], "artifact": row["artifact"], "unreadable": watch.problem}
        if isinstance(expectation, OneOff):
            common |= {"set_by": expectation.set_by, "note": expectation.note, "dropped_at": expectation.dropped_at}
        engine.insert("facts.occurrences", [common | self._row(o, seen.get(o.id)) for o in occurrences])
        if table:
            sql = "SELECT max(fired_at) AS last FROM main.wakes WHERE agent_id = $1 AND $2 IN (schedule, schedule_id)"
            last = engine.rows(sql, agent["agent_id"], table.schedule)[0]["last"] if table.schedule else None
            row |= {"last_at": next(table.times(engine.now, backwards=True), last)}
            row |= {"next_at": next(table.times(engine.now), None)}
        elif isinstance(expectation, OneOff):
            row |= {"last_at": expectation.set_at}
        fault = _schedule_fault(engine, agent, table.schedule) if table and table.schedule and not by_hand else None
        yield row | {"problem": watch.problem or (fault and f"expectation {name}: {fault}")}

    def _row(self, occurrence: Occurrence, seen: Observation | None) -> Row:
        row: Row = {"work_id": occurrence.id, "wake_id": occurrence.wake_id}
        row |= {"opened_at": occurrence.opened_at, "due_at": occurrence.due_at}
        if seen:
            place = self.masker.text(seen.place) if seen.made_at else seen.place
            row |= {"seen_at": seen.seen_at, "made_at": seen.made_at, "place": place, "locator": seen.locator}
        return row

    def _watch(self, name: str, expectation: ExpectConfig | OneOff, engine: Engine) -> tuple[Watch, bool]:
        """Notes this look. Also returns whether the expectation, as it is defined now, has had none before."""
        defined = name if isinstance(expectation, OneOff) else ascii(expectation)
        definition, now = hashlib.sha256(defined.encode()).hexdigest(), engine.now
        watch = self.book.watches.get(name)
        if not watch or watch.definition != definition:
            watch = self.book.watches[name] = Watch(definition, since=now, looked_at=now)
            return watch, True
        if engine.live and self.looks:
            gap = now - watch.looked_at
            if watch.pace and gap > max(_PAUSE, 2 * watch.pace):
                kept = [pause for pause in watch.pauses if pause[1] > now - self.config.retention]
                watch.pauses = [*kept, (watch.looked_at, now)]
            watch.pace, watch.looked_at = gap if gap >= _MOMENT else watch.pace, now
            watch.since = min(watch.since, now)  # the clock may have been ahead
        return watch, False

    def _occurrences(
        self, engine: Engine, expectation: ExpectConfig | OneOff, agent_id: str, watch: Watch | None
    ) -> list[Occurrence]:
        sql = "SELECT least(window_start(), min(opened_at)) AS start FROM carried.misses WHERE awaited AND name = ?"
        start = as_utc(engine.rows(sql, _name_and_artifact(expectation)[0])[0]["start"]) if engine.window else None
        if isinstance(expectation, OneOff):
            one = Occurrence(f"{agent_id}/expect/{expectation.id}", expectation.set_at, expectation.due_at)
            return [] if start and one.opened_at < start else [one]
        if engine.live and not watch:
            return []
        since = max(filter(None, (start, watch.since if watch else None, engine.now - self.config.retention)))
        openings = _openings(engine, expectation, agent_id, since)
        occurrences = [
            Occurrence(
                id=f"{agent_id}/expect/{expectation.name}/{at:%Y%m%dT%H%M%S}",
                opened_at=at,
                due_at=at + expectation.within,
                next_at=following and following[0],
                wake_id=wake_id,
            )
            for (at, wake_id), following in zip_longest(openings, islice(openings, 1, None))
        ]
        if watch:
            return [_after_pause(engine, occurrence, watch) for occurrence in occurrences]
        # Nobody knows since when a copy was meant to hold it, so only the last that fell due is judged.
        return occurrences[max(sum(o.due_at <= engine.now for o in occurrences) - 1, 0) :]


def load_expectations(
    config: Config, state: State, masker: Masker, *, looks: bool, local: bool = True, until: datetime | None = None
) -> Expectations | None:
    """Gives None if there is nothing to judge, and nothing to forget."""
    tables, one_offs, book = config.expect if local else (), load_one_offs(state), load_observations(state, until)
    if not (tables or one_offs or book.watches):
        return None
    return Expectations(config, tables, one_offs, book, masker, looks and local)


def check_agents(engine: Engine, *names: str | None) -> None:
    """Refuses a name that no sweep could judge. Until its one-off was dropped, every sweep would be incomplete."""
    try:
        for name in filter(None, names):
            _agent(engine, name.strip())
    except SourceError as error:
        raise UsageError(str(error)) from None


def _name_and_artifact(expectation: ExpectConfig | OneOff) -> tuple[str, Artifact]:
    if isinstance(expectation, ExpectConfig):
        return expectation.name, expectation
    file, commit = (Path(path) if path else None for path in (expectation.file, expectation.commit))
    return expectation.id, Artifact(file=file, commit=commit, message_to=expectation.message_to)


def _agent(engine: Engine, name: str) -> Row:
    """Finds the one agent that an expectation means by this name or id."""
    sql = """
        SELECT agent_id, agent, fleet, disabled_since FROM main.agents WHERE $1 IN (agent, agent_id)
        QUALIFY registered = bool_or(registered) OVER ()
    """
    agents = engine.rows(sql, name)
    if len(agents) > 1:
        ids = ", ".join(sorted(agent["agent_id"] for agent in agents))
        raise SourceError(f"several agents are named {name!r}; give one of {ids}")
    if not agents:
        raise SourceError(f"no source has an agent named {name!r}; `sweeper status --all` lists them")
    return agents[0]


def _schedule_fault(engine: Engine, agent: Row, name: str) -> str | None:
    """Says why no fire of this schedule is to come. A CLI's own timer is in no timetable: only its fires show it."""
    listed = engine.rows("FROM facts.timetable WHERE source = ?", agent["fleet"])
    own = [row for row in listed if row["agent"] == agent["agent"]]
    stops = {row["stopped"] for row in own if name in (row["schedule"], row["schedule_id"])}
    sql = "SELECT DISTINCT source FROM main.wakes WHERE agent_id = $1 AND $2 IN (schedule, schedule_id)"
    fired_by = {row["source"] for row in engine.rows(sql, agent["agent_id"], name)}
    # A timetable says how things stand today, and nothing of a time gone by.
    trusted = fired_by - {agent["fleet"]} if listed and engine.live else fired_by
    if None in stops or trusted or agent["disabled_since"]:
        return None
    if stops:
        return f"{agent['agent']}'s schedule {name!r} is {max(stops)}; restore it, or remove the expectation"
    names = [row["schedule"] for row in own if row["schedule"] and not row["stopped"]]
    advice = suggest(name, names) if names else "check the name, or give cron in its place"
    return f"no schedule {name!r} of {agent['agent']} is known; {advice}"


def _openings(engine: Engine, table: ExpectConfig, agent_id: str, since: datetime) -> list[tuple[datetime, str | None]]:
    """Lists when each occurrence began, and the wake that began it."""
    if table.cron:
        return [(at, None) for at in takewhile(lambda at: at <= engine.now, table.times(since))]
    sql = """
        SELECT fired_at, wake_id FROM main.wakes
        WHERE agent_id = $1 AND $2 IN (schedule, schedule_id) AND fired_at BETWEEN $3 AND sweep_now()
          AND NOT (outcome IS NOT DISTINCT FROM 'missed' AND in_doubt)
        QUALIFY row_number() OVER (PARTITION BY date_trunc('second', fired_at) ORDER BY wake_id) = 1
        ORDER BY fired_at
    """
    return [(as_utc(r["fired_at"]), r["wake_id"]) for r in engine.rows(sql, agent_id, table.schedule, naive(since))]


def _after_pause(engine: Engine, occurrence: Occurrence, watch: Watch) -> Occurrence:
    """Moves a deadline that the machine slept through: neither a sweep nor any agent ran from then on."""
    woke_at = next((end for start, end in watch.pauses if start < occurrence.due_at < end), None)
    if not woke_at or occurrence.is_over(woke_at):
        return occurrence
    sql = "FROM main.turns WHERE last_at BETWEEN $1 AND $2 LIMIT 1"
    if engine.rows(sql, naive(occurrence.due_at), naive(woke_at - _WAKING)):
        return occurrence
    return replace(occurrence, due_at=woke_at + min(occurrence.due_at - occurrence.opened_at, _LONGEST_GRACE))


def _messages(
    engine: Engine, agent_id: str, recipient: str, contains: str | None, occurrences: Sequence[Occurrence]
) -> dict[str, Observation]:
    """Finds each occurrence's message. They are evidence already, so the ledger need not keep them."""
    sql = """
        SELECT sent_at, evidence.source AS place, evidence.locator FROM main.messages
        WHERE sender_id = $1 AND agent_id = $2 AND sent_at >= $3 AND purpose IN ('work', 'reply', 'announcement')
          AND contains(coalesce(body, ''), $4)
        ORDER BY sent_at
    """
    if not occurrences:
        return {}
    sent = engine.rows(sql, agent_id, recipient, naive(occurrences[0].opened_at - EARLY), contains or "")
    blind, seen = bool(engine.rows("FROM facts.problems LIMIT 1")), {}
    for occurrence in occurrences:
        if first := next((row for row in sent if occurrence.takes(as_utc(row["sent_at"]))), None):
            at = as_utc(first["sent_at"])
            seen[occurrence.id] = Observation(at, at, first["place"] or "", first["locator"] or "")
        elif engine.now >= occurrence.due_at and not blind:
            seen[occurrence.id] = Observation(occurrence.due_at, place="the fleet's messages")
    return seen
