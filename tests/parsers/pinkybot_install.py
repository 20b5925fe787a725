"""Writes a PinkyBot install row by row and line by line. Times are in seconds."""

import sqlite3
from collections import defaultdict
from contextlib import closing

from tests.parsers.model import epoch

DATABASES = {
    "agents": "agents",
    "agent_schedules": "agents",
    "pending_schedule_wakes": "agents",
    "streaming_session_labels": "agents",
    "messages": "agent_comms",
    "inbox": "agent_comms",
    "activity_log": "activity",
    "tasks": "tasks",
    "task_comments": "tasks",
}
LONG_AGO = epoch(-86400)


class Install:
    """A table has only the columns that its rows were given, as in an era that lacks the others."""

    def __init__(self):
        self.rows, self.lines = defaultdict(list), []

    def add(self, table, **row):
        self.rows[table].append({"id": len(self.rows[table]) + 1} | row)
        return len(self.rows[table])

    def log(self, *lines):
        self.lines += lines

    def agent(self, name, **more):
        usual = {"enabled": 1, "working_dir": f"/work/{name}", "created_at": LONG_AGO, "updated_at": LONG_AGO}
        self.add("agents", name=name, **usual | more)

    def activity(self, t, agent, event, title=""):
        self.add("activity_log", agent_name=agent, event_type=event, title=title, created_at=epoch(t))

    def message(self, t, agent, body="Review the parser", read=1, **more):
        usual = {"from_session": "finch", "to_session": agent, "message_type": "direct", "metadata": "{}"} | more
        number = self.add("messages", content=body, timestamp=epoch(t), **usual)
        self.add("inbox", session_id=agent, message_id=number, read=read)
        self.log(f"comms: finch -> {usual['to_session']} ({usual['message_type']}, 1 recipients)")
        return number

    def schedule(self, agent, last_run, name="check", **more):
        usual = {"cron": "0 0 1 1 *", "timezone": "UTC", "prompt": "Check the queue", "enabled": 1, "one_shot": 0}
        times = {"last_run": epoch(last_run), "created_at": LONG_AGO}
        return self.add("agent_schedules", agent_name=agent, name=name, **usual | times | more)

    def fire(self, t, agent, name="check"):
        self.activity(t, agent, "schedule_fired", f"Schedule '{name}' fired")
        self.log(f"scheduler: firing schedule '{name}' for agent '{agent}' (direct_send=False, one_shot=False)")

    def write(self, root):
        (root / "data").mkdir(parents=True)
        (root / "logs").mkdir()
        (root / "logs/api.log").write_text("".join(f"{line}\n" for line in self.lines), encoding="utf-8")
        self._ensure_messages()
        for table, rows in self.rows.items():
            with closing(sqlite3.connect(root / f"data/conversations_{DATABASES[table]}.db")) as db, db:
                columns = dict.fromkeys(column for row in rows for column in row)
                db.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
                for row in rows:
                    db.execute(
                        f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
                    )
        return root

    def _ensure_messages(self):
        if "messages" not in self.rows:
            self.add("messages", from_session="finch", to_session="finch", content="Hello", timestamp=LONG_AGO)
