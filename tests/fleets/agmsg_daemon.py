"""agmsgd, which from 1.6 tells sessions of their mail in place of watchers and bridges."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from sweeper.demo.simulation.agmsg.install import Agmsg
from sweeper.demo.simulation.agmsg.member import Member

_SEAT = "seat TEXT PRIMARY KEY, state TEXT, reason TEXT, checked_at TEXT"
_SCHEMA = f"""
    CREATE TABLE daemon_intent (desired TEXT, set_at TEXT, op_gen INTEGER);
    CREATE TABLE daemon_owner (
        gen INTEGER, state TEXT, executor_pid INTEGER, started_at TEXT, last_end_reason TEXT, last_end_at TEXT);
    CREATE TABLE beta_claude_seat ({_SEAT});
    CREATE TABLE beta_codex_seat ({_SEAT});
    INSERT INTO daemon_intent VALUES ('off', NULL, 0);
    INSERT INTO daemon_owner (gen, state) VALUES (0, 'none');
"""


class Daemon:
    """It is installed, and off until it is started."""

    def __init__(self, agmsg: Agmsg) -> None:
        self._agmsg, self._path = agmsg, agmsg.run.folder / "install.db"
        self.pid: int | None = None
        agmsg.run.folder.mkdir(exist_ok=True)
        with closing(sqlite3.connect(self._path)) as db:
            db.executescript(_SCHEMA)

    def start(self) -> None:
        self.pid = self._agmsg.run.spawn("agmsgd")
        # A start that was older than the real process would show that process to be another one.
        began = max(self._agmsg.now, datetime.now(UTC)) if self._agmsg.live else self._agmsg.now
        self._intend("on")
        self._write(
            "UPDATE daemon_owner SET gen = gen + 1, state = 'ready', executor_pid = ?, started_at = ?,"
            " last_end_reason = NULL, last_end_at = NULL",
            self.pid,
            began.isoformat(),
        )

    def stop(self) -> None:
        self.crash()
        self._intend("off")
        self._write("UPDATE daemon_owner SET state = 'none', last_end_reason = 'normal', last_end_at = ?", self._now)

    def crash(self) -> None:
        """Its record still says that it is ready."""
        self._agmsg.run.kill(self.pid)

    def serve(self, member: Member, state: str = "addressable", reason: str = "") -> None:
        """What its last poll made of a member: addressable, unaddressable, blocked or bridged."""
        table = "beta_codex_seat" if member.kind == "codex" else "beta_claude_seat"
        seat = json.dumps([member.team.name, member.name], ensure_ascii=False, separators=(",", ":"))
        self._write(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?, ?)", seat, state, reason, self._now)

    def leave_alone(self, member: Member, mode: str) -> None:
        """The member's project chooses another delivery mode."""
        self._agmsg.run.write("delivery-choice", f"{member.kind}\t{member.project}\t{mode}", append=True)

    def notice(self) -> str:
        return f"[agmsg:{self._agmsg.ids.uuid()}] New messages are waiting. Check your agmsg inbox."

    @property
    def _now(self) -> str:
        return self._agmsg.now.isoformat()

    def _intend(self, desired: str) -> None:
        self._write("UPDATE daemon_intent SET desired = ?, set_at = ?, op_gen = op_gen + 1", desired, self._now)

    def _write(self, sql: str, *values: object) -> None:
        with closing(sqlite3.connect(self._path)) as db, db:
            db.execute(sql, values)
