"""Expands a case's short rows into the facts that a parser would have given."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from sweeper.authoring.cases import DEFAULT_AGENT, RuleCase, fact_columns
from sweeper.authoring.values import whole_row, with_citations
from sweeper.core.documents import suggest
from sweeper.model.engine import Row
from sweeper.sources.parsing.catalog import Parser
from sweeper.sources.parsing.spec import EnvelopeSpec, ParserSpec

DEFAULT_SENDER = "finch"
_USUAL_TURN = timedelta(seconds=30)
_OUTCOMES = ("open", "completed", "failed", "stopped", "died")
_WAYS_IN = ("prompt", "tool", "queue")
_INBOX_TOOL = "test_inbox"
_HEADER = r"\[test message (?P<ref>[^\]\n]+?) from (?P<sender>[^\]\n]+)\]"
_EXAMPLE = "[test message 1 from finch]"
# The envelope in which a case's messages reach their turns, so that a rule's tests depend on no fleet's format.
TEST_PARSER = Parser(
    "test",
    ParserSpec(
        description="The fleet in a rule's tests",
        recognise=(),
        envelopes={
            "prompt": EnvelopeSpec(header=_HEADER, example=_EXAMPLE),
            "inbox": EnvelopeSpec(header=_HEADER, example=_EXAMPLE, tool=_INBOX_TOOL),
        },
    ),
    (),
)
_ORIGIN = {"stream": "rows", "file": "fleet.db", "key": "1", "column": "text", "path": None}
_USUAL: dict[str, Row] = {
    "messages": {"sender": DEFAULT_SENDER, "handover": "handed", "unread": False, "origin": _ORIGIN},
    "wakes": {"schedule": "hourly", "outcome": "delivered", "origin": _ORIGIN},
    "waits": {"kind": "approval"},
    "daemons": {"name": "server", "problem": "does not answer"},
    "claims": {"kind": "task", "requester": DEFAULT_SENDER},
    "restarts": {"cause": "crash", "came_back": True},
    "turns": {"outcome": "completed"},
    "intakes": {"via": "prompt"},
    "files": {"stream": "log", "path": "fleet.log", "present": True, "modified_at": "now"},
}


class Scene:
    """The facts of one case.

    `facts` holds the case's rows by table. Each is in the source named, or in one whose name begins with it.
    """

    def __init__(self, case: RuleCase, source: str) -> None:
        self._case, self._source = case, source
        self.facts: dict[str, list[Row]] = defaultdict(list)
        self._unregistered: set[str] = set()
        for table in sorted(case.rows, key=lambda table: table != "turns"):  # other rows may name a turn
            for number, row in enumerate(case.rows[table], 1):
                self._written(table, case.defaults.get(table, {}) | row, number)
        self._imply_sessions()
        self._imply_agents()
        self._imply_sources()

    def _written(self, table: str, row: Row, number: int) -> None:
        if "source" in row:
            row["source"] = f"{self._source}-{row['source']}"
        if "ref" in fact_columns()[table]:
            row.setdefault("ref", number)
        if table == "messages":
            self._message(row)
        elif table == "wakes":
            self._wake(row)
        elif table == "turns":
            self._turn(row)
        elif table == "agents" and not row.pop("registered", True):
            self._unregistered.add(row.get("agent", DEFAULT_AGENT))
        else:
            self._add(table, row)

    def _row(self, table: str, row: Row, parent_time: datetime | None = None) -> Row:
        common = {"source": self._source, "agent": DEFAULT_AGENT, "session_id": row.get("agent") or DEFAULT_AGENT}
        if table in ("messages", "wakes"):  # there a session stands in the place of a fleet's agent
            del common["session_id"]
        usual = {name: value for name, value in common.items() if name in fact_columns()[table]} | _USUAL.get(table, {})
        return whole_row(table, usual | row, self._case.now, parent_time)

    def _keep(self, table: str, row: Row) -> Row:
        self.facts[table].append(with_citations(table, row, self._case.path.name, len(self.facts[table]) + 1))
        return self.facts[table][-1]

    def _add(self, table: str, row: Row) -> None:
        if table == "occurrences":
            row["agent_id"] = f"{self._source}/{row.pop('agent', DEFAULT_AGENT)}"
            row.setdefault("work_id", f"{row['agent_id']}/expect/{len(self.facts[table]) + 1}")
        if table == "intakes":
            row.setdefault("intake_id", f"intake-{len(self.facts[table]) + 1}")
        self._keep(table, self._row(table, row))

    def _message(self, row: Row) -> None:
        turns, resends, stored = row.pop("turn", []), row.pop("resent", []), row.pop("stored", True)
        message = self._row("messages", {"body": f"message {row['ref']}"} | row)
        if stored:
            self._keep("messages", message)
        text = f"[test message {message['ref']} from {message['sender']}]\n{message['body']}"
        self._deliver(message, message["sent_at"], turns, text)
        self._resend(message, message["sent_at"], resends, f"message/{message['ref']}")

    def _wake(self, row: Row) -> None:
        turns, resends = row.pop("turn", []), row.pop("resent", [])
        wake = self._keep("wakes", self._row("wakes", row))
        wake.setdefault("prompt", f"{wake['schedule']} prompt")
        self._deliver(wake, wake["fired_at"], turns, wake["prompt"])
        name = f"wake/{wake.get('schedule_id') or wake['schedule']}/{wake['fired_at']:%Y%m%dT%H%M}"
        self._resend(wake, wake["fired_at"], resends, name)

    def _resend(self, work: Row, since: datetime, turns: Any, name: str) -> None:
        ref = hashlib.md5(f"{work['source']}/{work['agent']}/{name}".encode(), usedforsecurity=False).hexdigest()[:12]
        for number, turn in enumerate(_turns(turns), 1):
            head = f"[sweeper-{ref}-{number}] sweeper is re-sending work that was lost.\n--- The original message ---"
            self._deliver(work, since, turn, f"{head}\n{work.get('prompt') or work['body']}")

    def _deliver(self, work: Row, since: datetime, turns: Any, text: str) -> None:
        for written in _turns(turns):
            via = _one_of("via", written.pop("via", "prompt"), _WAYS_IN)
            turn = next((turn for turn in self.facts["turns"] if turn["turn_id"] == written.get("turn_id")), None)
            turn = turn or self._turn({"source": work["source"], "agent": work["agent"]} | written, since)
            intake = {name: turn[name] for name in ("source", "session_id", "turn_id")}
            tool = _INBOX_TOOL if via == "tool" else None
            self._add(
                "intakes", intake | {"at": max(turn["started_at"], since), "via": via, "tool": tool, "text": text}
            )

    def _turn(self, row: Row, parent_time: datetime | None = None) -> Row:
        agent = row.pop("agent", DEFAULT_AGENT)
        usual = {"turn_id": f"turn-{len(self.facts['turns']) + 1}", "session_id": agent}
        turn = self._keep("turns", self._row("turns", usual | row, parent_time))
        start, now = turn["started_at"], self._case.now
        if start is None:
            raise ValueError("a turn has no time; give it `at`")
        _one_of("outcome", turn["outcome"], _OUTCOMES)
        ended = turn.get("ended_at") if turn["outcome"] != "died" else None  # a dead turn is closed later
        turn.setdefault("last_at", ended or min(start + _USUAL_TURN, max(start, now)))
        turn.setdefault("ended_at", None if turn["outcome"] == "open" else turn["last_at"])
        if turn["outcome"] == "failed":
            turn.setdefault("error", "api_error")
        turn["agent"] = agent  # until its session is made
        return turn

    def _imply_sessions(self) -> None:
        sessions = {(row["source"], row["session_id"]): row for row in self.facts["sessions"]}
        for turn in self.facts["turns"]:
            key, agent = (turn["source"], turn["session_id"]), turn.pop("agent")
            if key not in sessions:
                row = {"source": key[0], "session_id": key[1], "agent": agent, "started_at": turn["started_at"]}
                sessions[key] = self._keep("sessions", row)
            session = sessions[key]
            session["started_at"] = min(filter(None, (session["started_at"], turn["started_at"])))
            session["last_at"] = max(filter(None, (session.get("last_at"), turn["last_at"], turn["started_at"])))

    def _imply_agents(self) -> None:
        named = {
            (row["source"], row[column])
            for rows in self.facts.values()
            for row in rows
            for column in ("agent", "sender")
            if row.get(column) and row[column] not in self._unregistered
        }
        for source, agent in sorted(named - {(row["source"], row["agent"]) for row in self.facts["agents"]}):
            self._add("agents", {"source": source, "agent": agent})

    def _imply_sources(self) -> None:
        named = {self._source} | {row["source"] for rows in self.facts.values() for row in rows if row.get("source")}
        for source in sorted(named - {row["source"] for row in self.facts["sources"]}):
            self._add("sources", {"source": source})
        for row in self.facts["sources"]:
            row.setdefault("kind", self._case.kind)
            row.setdefault("path", "/fleet")


def _one_of(name: str, value: Any, known: tuple[str, ...]) -> Any:
    """Refuses a value that is not among those known.

    A mistyped word would make a look-alike pass for the wrong reason.
    """
    if value not in known:
        raise ValueError(f"a turn's {name} is {value!r}; {suggest(str(value), known)}")
    return value


def _turns(written: Any) -> Iterator[Row]:
    for turn in written if isinstance(written, list) else [written]:
        if not isinstance(turn, str | dict):
            raise ValueError(f'{turn!r} is not a turn; write an outcome such as "died", or a row of turns')
        yield {"outcome": turn} if isinstance(turn, str) else dict(turn)
