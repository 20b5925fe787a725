"""An agent team of Claude Code: its roster, inboxes and tasks."""

import json
from pathlib import Path

from sweeper.demo.simulation.alone.session import Session
from sweeper.demo.simulation.clock import iso

LEAD = "team-lead"


class Team:
    """An agent team. With a name it is as in March 2026: teammates run in tmux, and read mail stays in the inbox.

    With none it is a session's own team in 2.1.358: they run in the lead's process, and read mail is dropped.
    """

    def __init__(self, lead: Session, name: str | None = None) -> None:
        self.name, self._named = name or f"session-{lead.session_id[:8]}", bool(name)
        self.members = {LEAD: lead}
        self._lead, self._inboxes = lead, dict[str, list[dict[str, object]]]()
        lead.labels = {"teamName": name} if name else {}
        self._write_roster()

    def spawn(self, name: str, brief: str) -> Session:
        lead = self._lead
        if self._named:
            member = Session(lead.home, lead.cwd, lead.clock, lead.ids)
            member.labels = {"teamName": self.name, "agentName": name}
        else:
            member = lead.child(f"a{name}-{lead.ids.hex(16)}")
            meta = {"name": name, "taskKind": "in_process_teammate", "teamName": self.name}
            self._write(member.path.with_suffix(".meta.json"), meta)
        self.members[name] = member
        self._write_roster()
        self._show(LEAD, name, brief)
        return member

    def dismiss(self, name: str) -> None:
        del self.members[name]
        self._write_roster()

    def send(self, sender: str, to: str, text: str, *, read: bool = True, shown: bool = True) -> None:
        self.members[sender].use("SendMessage", {"to": to, "message": text}, {"success": True})
        self.post(sender, to, text, read=read)
        if read and shown:
            self._show(sender, to, text)

    def post(self, sender: str, to: str, text: str, *, read: bool = True) -> None:
        inbox = self._inboxes.setdefault(to, [])
        if self._named or not read:
            inbox.append({"from": sender, "text": text, "timestamp": iso(self._lead.clock.tick()), "read": read})
        self._write(self._lead.home / "teams" / self.name / "inboxes" / f"{to}.json", inbox)

    def assign(self, owner: str, subject: str, status: str = "in_progress") -> None:
        task = {"id": "1", "subject": subject, "status": status, "owner": owner}
        self._write(self._lead.home / "tasks" / self.name / "1.json", task)

    def _show(self, sender: str, to: str, text: str) -> None:
        self.members[to].take(f'<teammate-message teammate_id="{sender}">\n{text}\n</teammate-message>')

    def _write_roster(self) -> None:
        members = [{"agentId": f"{name}@{self.name}", "name": name, "cwd": self._lead.cwd} for name in self.members]
        lead = {"leadAgentId": f"{LEAD}@{self.name}", "leadSessionId": self._lead.session_id}
        self._write(
            self._lead.home / "teams" / self.name / "config.json", {"name": self.name, **lead, "members": members}
        )

    def _write(self, path: Path, content: object) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content, indent=2), encoding="utf-8")
        self._lead.clock.touch(path)
