"""Runs each rule's SQL, and turns its rows into incidents."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import duckdb

from sweeper.config import Config
from sweeper.core.documents import suggest
from sweeper.core.errors import first_line
from sweeper.core.incidents import Action, Certainty, Evidence, Fact, Incident, Item, Remedy, Severity, Tracked
from sweeper.core.resources import read_sql
from sweeper.core.times import as_utc
from sweeper.detect.rules import Rule, RuleBook
from sweeper.detect.settings import add_settings, thresholds
from sweeper.model.engine import Engine, Row, SqlError
from sweeper.model.lanes import run_scripts
from sweeper.model.scripts import Script

_TABLES = ("findings", "items", "proofs")
_MOST_EVIDENCE = 40
_LONGEST_TEXT = 20_000  # for showing; a re-send takes its text from the source


@dataclass(frozen=True)
class Findings:
    found: list[Tracked]  # with no id yet
    failed: Mapping[str, str]  # the rules that did not run, and why


def run_rules(engine: Engine, book: RuleBook, config: Config, believed: datetime | None = None) -> Findings:
    """Runs the rules.

    The look-back runs from `believed`, where the clock has made a jump that may yet be taken back.
    """
    engine.db.execute(read_sql(Path(__file__).with_name("findings.sql")))
    # For a rule that covers for another, and so must know its settings.
    engine.db.execute(f"CREATE TABLE found.thresholds AS {thresholds(config, book)}")
    reader = _Reader(engine, config, believed or engine.now)
    rules = [rule for rule in book.rules.values() if _has_input(engine, rule)]
    found: list[Tracked] = []
    scripts = [Script() for _ in rules]
    for rule, script in zip(rules, scripts, strict=True):
        add_settings(script, rule, config)
        script.add_file(rule.path)
        script.end_with(partial(_collect, rule, reader, found))
    run_scripts(engine, scripts)
    failed = dict(book.broken)
    for rule, script in zip(rules, scripts, strict=True):
        if error := script.fault:
            cause = error if isinstance(error, SqlError) else f"{rule.path}: {first_line(error)}"
            failed[rule.header.id] = f"{cause}; mend that rule"
    return Findings(found, failed)


def _has_input(engine: Engine, rule: Rule) -> bool:
    """Tells whether a rule has rows to read.

    Planning a rule's SQL costs more than running it, and most fleets give most rules nothing to look at.
    """
    try:
        return not rule.header.needs or any(engine.rows(f'SELECT 1 FROM "{n}" LIMIT 1') for n in rule.header.needs)
    except duckdb.CatalogException:  # a mistyped name must not switch the rule off
        return True


def _collect(rule: Rule, reader: "_Reader", found: list[Tracked], engine: Engine) -> None:
    found += reader.incidents(rule, *_rows(engine, engine.schema))


def _rows(engine: Engine, schema: str) -> tuple[list[Row], list[Row], list[Row]]:
    enabled = "coalesce((SELECT enabled FROM settings s WHERE s.agent_id = f.agent_id), (SELECT enabled FROM defaults))"
    made = engine.own_tables()
    _check_tables(engine, schema, made)
    if not engine.rows(f"FROM {schema}.findings LIMIT 1"):
        return [], [], []
    for table in _TABLES:
        engine.db.execute(f"DELETE FROM found.{table}")
        if table in made:
            engine.db.execute(f"INSERT INTO found.{table} BY NAME FROM {schema}.{table}")
    return (
        engine.rows(f"FROM found.findings f WHERE {enabled} ORDER BY key"),
        engine.rows('FROM found.items ORDER BY "time", id, owed DESC'),
        engine.rows("""
            FROM (SELECT key, evidence, min(note) AS note FROM found.proofs WHERE evidence IS NOT NULL GROUP BY ALL)
            ORDER BY coalesce(evidence.time, evidence.earliest, evidence.latest), evidence.time IS NULL,
                     length(evidence.locator), evidence
        """),
    )


def _check_tables(engine: Engine, schema: str, made: set[str]) -> None:
    """Checks the columns of a rule's tables.

    Even when it finds nothing: a mistyped column must not wait to show until the day that the rule is needed.
    """
    if "findings" not in made:
        raise ValueError("it creates no table named findings")
    for table in made.intersection(_TABLES):
        known, own = (engine.db.sql(f"FROM {place}.{table}").columns for place in ("found", schema))
        if unknown := [column for column in own if column.lower() not in known]:
            raise ValueError(f"its table {table} has the unknown column {unknown[0]!r} ({suggest(unknown[0], known)})")


def _by_key(rows: list[Row]) -> Mapping[str, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["key"]].append(row)
    return grouped


def _time(value: datetime | None) -> datetime | None:
    return value and as_utc(value)


class _Reader:
    def __init__(self, engine: Engine, config: Config, believed: datetime) -> None:
        self._now, self._believed, self._lookback = engine.now, believed, config.lookback
        self._agents = {
            row["agent_id"]: row for row in engine.rows("SELECT agent_id, agent, system, sources FROM agents")
        }
        self._sources = {row["source"]: row for row in engine.rows("SELECT source, kind, last_event_at FROM sources")}

    def incidents(self, rule: Rule, findings: list[Row], items: list[Row], proofs: list[Row]) -> list[Tracked]:
        items_of, proofs_of = _by_key(items), _by_key(proofs)
        made = [
            Tracked(key, self._incident(rule, rows[0], items_of[key], proofs_of[key]))
            for key, rows in _by_key(findings).items()
        ]
        return [tracked for tracked in made if self._is_recent(tracked.incident)]

    def _is_recent(self, incident: Incident) -> bool:
        """Tells whether an incident lies within the look-back.

        The look-back runs from the fleet's last event, so that an old copy still shows its last week.
        """
        events = [as_utc(time) for name in incident.sources if (time := self._sources[name]["last_event_at"])]
        return incident.last_at >= min(self._believed, max(events, default=self._now)) - self._lookback

    def _incident(self, rule: Rule, row: Row, item_rows: list[Row], proofs: list[Row]) -> Incident:
        items = {item["id"]: self._item(item, row) for item in reversed(item_rows)}
        ids = {row["agent_id"], *(item.agent_id for item in items.values())}
        agents = sorted((self._agents[i] for i in ids if i in self._agents), key=lambda agent: agent["agent"])
        source = self._sources.get(row["source"], {})
        mildest = min(rule.header.severity, Severity.WARNING, key=lambda severity: severity.rank)
        since = _time(row["since"]) or self._now
        if len(proofs) > _MOST_EVIDENCE:  # how it began, and how it stands
            proofs = proofs[: _MOST_EVIDENCE // 4] + proofs[-_MOST_EVIDENCE * 3 // 4 :]
        action = Action(row["action"] or Action.NOTIFY)
        if action in (Action.RESEND, Action.ASK):
            raise ValueError(f"its action is {action}, which only the recovery policy may say: mark items as owed")
        return Incident(
            id="",
            rule=rule.header.id,
            severity=Severity(row["severity"] or (rule.header.severity if row["proven"] else mildest)),
            certainty=Certainty.PROVEN if row["proven"] else Certainty.SUSPECTED,
            system=agents[0]["system"] if agents else source.get("kind"),
            agent=", ".join(agent["agent"] for agent in agents) or None,
            title=row["title"],
            items=tuple(reversed(items.values())),
            evidence=tuple(_evidence(proof) for proof in proofs),
            remedy=Remedy(action, row["reason"] or ""),
            since=since,
            last_at=_time(row["last_at"]) or self._now,
            opened_at=self._now,
            facts=tuple(Fact(**fact) for fact in row["facts"] or () if fact["value"]),
            meaning=" ".join(rule.header.meaning.split()),
            advice=rule.header.advice.strip(),
            sources=tuple(
                sorted({*(name for a in agents for name in a["sources"]), *filter(None, [source.get("source")])})
            ),
            agent_ids=tuple(agent["agent_id"] for agent in agents),
        )

    def _item(self, row: Row, finding: Row) -> Item:
        agent_id = row["agent_id"] or finding["agent_id"]
        text = row["text"] or ""
        return Item(
            id=row["id"],
            text=text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}… (cut)",
            kind=row["kind"] or "message",
            agent=self._agents.get(agent_id, {}).get("agent"),
            agent_id=agent_id,
            sender=row["sender"],
            time=_time(row["time"]),
            note=row["note"] or "",
            owed=bool(row["owed"] and finding["proven"]),
        )


def _evidence(row: Row) -> Evidence:
    cited = row["evidence"]
    return Evidence(
        source=cited["source"] or "",
        locator=cited["locator"] or "",
        time=_time(cited["time"]),
        excerpt=cited["excerpt"] or "",
        note=row["note"] or "",
        earliest=_time(cited["earliest"]),
        latest=_time(cited["latest"]),
    )
