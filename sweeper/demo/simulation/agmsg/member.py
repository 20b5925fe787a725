"""One agent of a team: its session, its lock and its watcher."""

import json
from enum import Enum, auto
from pathlib import Path
from urllib.parse import quote

from sweeper.demo.simulation.agmsg.bridge import Bridge
from sweeper.demo.simulation.agmsg.site import TeamBase
from sweeper.demo.simulation.agmsg.stores import Generation, Message, on_one_line, stamp
from sweeper.demo.simulation.transcripts.base import Transcript
from sweeper.demo.simulation.transcripts.claude_code import ClaudeTranscript
from sweeper.demo.simulation.transcripts.codex import CodexTranscript

_LONGEST_LINE = 500
_LONGEST_EVENT = 3000


class Mode(Enum):
    MONITOR = auto()  # a watcher or a bridge wakes the agent
    TURN = auto()  # it looks only when a turn ends
    OFF = auto()


class Member:
    def __init__(self, team: TeamBase, name: str, kind: str, mode: Mode, project: Path | None = None) -> None:
        self.team, self.name, self.kind = team, name, kind
        self._agmsg, self._run = team.agmsg, team.agmsg.run
        self.id = self._agmsg.ids.uuid()
        self.project = project or self._agmsg.projects / f"checkout-{self.id[:4]}"
        self.session, self.pid = "", 0
        self.watcher: int | None = None
        self.bridge = Bridge(self)  # used only by Codex
        self._role = f"{_encode(team.name)}__{_encode(name)}"
        self._lock_key = f"{team.id}__{self.id}" if team.id_keyed else self._role
        if self._agmsg.live:
            self.set_mode(mode)

    @property
    def address(self) -> str:
        return f"{self.team.name}/{self.name}"

    @property
    def token(self) -> str:
        return f"{self.session}.{self.pid}"

    @property
    def lock(self) -> str:
        """The lock's file name."""
        return f"actas.{self._lock_key}.session"

    # Messages

    def send(self, recipient: "Member | str", body: str) -> None:
        """Sends a message. A bare name is sent to as with `--force`, whether or not it is on the roster."""
        name = recipient if isinstance(recipient, str) else recipient.name
        self.team.store.add(self.team.name, self.name, name, body)

    @property
    def unread(self) -> list[Message]:
        return self.team.store.unread(self.team.name, self.name)

    def read(self) -> list[Message]:
        """Polls once, and consumes whatever is unread."""
        store, messages = self.team.store, self.unread
        store.mark_read(self.team.name, self.name, messages)
        store.move_cursor(self.team.name, self.name)
        if messages and self.watcher and self._agmsg.generation is Generation.LEGACY:
            self._run.write(f"watch.{self.token}.watermark", messages[-1].id)
        return messages

    def watch(self) -> str:
        """Polls once, and returns the output as Claude Code's Monitor passes it on: each line cut, then all."""
        lines = (f"{m.sent_at} | {m.team} | {m.sender} → {m.recipient} | {m.body}" for m in self.read())
        event = "\n".join(_cut(on_one_line(line), _LONGEST_LINE, "") for line in lines)
        return _cut(event, _LONGEST_EVENT, "\n")

    def inbox(self) -> str:
        """Returns what inbox.sh prints."""
        lines = [on_one_line(f"  [{m.sent_at}] {m.sender}: {m.body}") for m in self.read()]
        return "\n".join([f"{len(lines)} new message(s):", "", *lines, ""]) if lines else "No new messages."

    def stop_hook(self) -> str:
        """Returns what check-inbox.sh gives as its reason for going on, when a turn ends."""
        self._run.write(f".lastcheck-{self.name}", end="")
        return self.inbox().replace("message(s):\n\n", f"message(s) in {self.team.name}:\n", 1)

    # Sessions

    def transcript(self, home: Path) -> Transcript:
        """Opens the CLI's own record of the present session."""
        kind = CodexTranscript if self.kind == "codex" else ClaudeTranscript
        transcript = kind(home, str(self.project), self._agmsg.clock, self._agmsg.ids)
        transcript.path = transcript.path.with_name(transcript.path.name.replace(transcript.session_id, self.session))
        transcript.session_id = self.session
        return transcript

    def start(self) -> None:
        """Starts a session that takes the role. A dead owner's lock is no obstacle."""
        self.session = self._agmsg.ids.uuid()
        self.pid = self._run.spawn("codex" if self.kind == "codex" else "claude")
        self.record_role()
        if self.kind == "codex":
            self.bridge.launch()
            return
        self._run.write(f"cc-instance.{self.pid}", self.token)
        self._run.write(f"proj.{self.pid}.project", self.project)
        self.take_lock()
        self.start_watcher()

    def start_unnamed(self) -> None:
        """Starts a new session that never runs `actas`. It has no lock, no record, and as yet no watcher."""
        self.session, self.pid, self.watcher = self._agmsg.ids.uuid(), self._run.spawn("claude"), None
        self._run.write(f"cc-instance.{self.pid}", self.token)
        self._run.write(f"proj.{self.pid}.project", self.project)

    def clear(self) -> None:
        """Runs /clear: the process goes on with a new session, which has not taken the role."""
        self.stop_watcher()
        self.drop_lock()
        self.session = self._agmsg.ids.uuid()
        self._run.write(f"cc-instance.{self.pid}", self.token)

    def record_role(self) -> None:
        team = self.team.name
        fields = {"session": self.session, "name": f"{team}-{self.name}", "team": team, "agent": self.name}
        fields |= {"type": self.kind, "project": str(self.project), "updated_at": stamp(self._agmsg.clock)}
        self._run.write(f"role-session.{self._role}", *(f"{key}={value}" for key, value in fields.items()))

    def take_lock(self) -> None:
        """Takes the role's lock. On a Codex role, any live lock shuts the bridge out, even that of its own session."""
        self._run.write(self.lock, self.token)

    def drop_lock(self) -> None:
        self._run.remove(self.lock)

    def start_watcher(self, *, named: bool = True) -> None:
        """Starts a watcher. One that is not `named` serves whichever roles of its project no other session holds."""
        self.watcher = self._run.spawn(str(self._agmsg.root / "scripts" / "watch.sh"), self.token)
        self._run.write(f"watch.{self.token}.pid", self.watcher)
        if named:
            self._run.write(f"ready.{self._lock_key}", self.token)
        if self._agmsg.generation is not Generation.LEGACY:
            self._run.write(
                f"watch.{self.token}.filter", self.name if named else "unfiltered", self.project, self.watcher
            )

    def stop_watcher(self) -> None:
        """Stops the watcher. The lock outlives it."""
        self._run.kill(self.watcher)
        self._run.remove(f"watch.{self.token}.pid", f"watch.{self.token}.filter", f"ready.{self._lock_key}")
        self.watcher = None

    def crash(self) -> None:
        """Kills the session. No hook runs, so the lock stays. The watcher notices and exits; from 1.2 it says so."""
        self._run.kill(self.pid)
        if self.watcher and self._agmsg.generation is not Generation.LEGACY:
            line = f"{stamp(self._agmsg.clock)} [{self.watcher}] session {self.token} is no longer alive; stopping."
            self._run.write(f"watch.{self.token}.log", line, append=True)
        self.stop_watcher()

    def quit(self) -> None:
        self.stop_watcher()
        self._run.kill(self.pid)
        self._run.remove(self.lock, f"cc-instance.{self.pid}", f"proj.{self.pid}.project")

    def set_mode(self, mode: Mode) -> None:
        """Sets the delivery mode. The delivery mode is kept in the project, and not in the install."""
        chosen = {Mode.MONITOR: {"SessionStart": "session-start.sh"}, Mode.TURN: {"Stop": "check-inbox.sh"}}
        hooks = {
            event: [{"hooks": [{"type": "command", "command": f"'{self._agmsg.root}/scripts/{script}' '{self.kind}'"}]}]
            for event, script in chosen.get(mode, {}).items()
        }
        path = self.project / (".codex/hooks.json" if self.kind == "codex" else ".claude/settings.local.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"hooks": hooks}), encoding="utf-8")


def _cut(text: str, length: int, gap: str) -> str:
    return text if len(text) <= length else f"{text[:length]}{gap}...(truncated)"


def _encode(name: str) -> str:
    return quote(name, safe="").replace("~", "%7E")
