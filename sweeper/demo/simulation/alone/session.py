"""What a session of Claude Code writes when it hands work to a job, a timer or another session."""

import json
from dataclasses import dataclass
from datetime import timedelta
from pathlib import PurePath

from sweeper.demo.simulation.transcripts.base import Json
from sweeper.demo.simulation.transcripts.claude_code import ClaudeTranscript

_SUMMARIES = {"stopped": "It didn't finish before the previous session ended"}


@dataclass(frozen=True)
class Job:
    id: str
    child: "Session | None" = None

    def notice(self, status: str) -> str:
        summary = _SUMMARIES.get(status, f"The job {status}")
        parts = f"<task-id>{self.id}</task-id>\n<status>{status}</status>\n<summary>{summary}</summary>"
        return f"<task-notification>\n{parts}\n</task-notification>"


class Session(ClaudeTranscript):
    def use(self, tool: str, arguments: Json, returned: Json | None = None) -> None:
        block = {"tool_use_id": self._call(tool, arguments), "type": "tool_result", "content": "ok"}
        self._open_calls.pop()
        self._user([block], toolUseResult=returned or {})

    def chat(self, text: str, answer: str = "Done.") -> None:
        self.prompt(text)
        self.answer(answer)

    def end_without_a_word(self) -> None:
        self._duration()

    def exit(self, *, typed: str | None = "/exit") -> None:
        """Ends the session. With nothing typed, by Ctrl-C or a hang-up, which look the same."""
        if typed:
            entry = {
                "display": typed,
                "timestamp": self.clock.tick().timestamp() * 1000,
                "sessionId": self.session_id,
            }
            with (self.home / "history.jsonl").open("a", encoding="utf-8") as history:
                history.write(json.dumps(entry) + "\n")
        self.append(
            {"type": "cost-state", "startTime": self.clock.tick().timestamp() * 1000 - 900, "totalDuration": 900}
        )

    # Jobs

    def start_command(self, command: str) -> Job:
        job = Job(f"b{self.ids.hex(8)}")
        self.use("Bash", {"command": command, "run_in_background": True}, {"backgroundTaskId": job.id})
        return job

    def start_subagent(self, brief: str) -> Job:
        job_id = f"a{self.ids.hex(16)}"
        self.use("Agent", {"prompt": brief}, {"status": "async_launched", "agentId": job_id, "prompt": brief})
        child = self.child(job_id)
        child.take(brief)
        return Job(job_id, child)

    def await_subagent(self, brief: str) -> "Session":
        self._call("Agent", {"prompt": brief})
        child = self.child(f"a{self.ids.hex(16)}")
        child.take(brief)
        return child

    def child(self, agent_id: str) -> "Session":
        """Makes a subagent's session. It has a file of its own, under this session's id."""
        child = Session(self.home, self.cwd, self.clock, self.ids)
        child.session_id, child.labels = self.session_id, {"isSidechain": True, "agentId": agent_id}
        child.path = self.path.with_suffix("") / "subagents" / f"agent-{agent_id}.jsonl"
        return child

    def job_ends(self, job: Job, status: str = "completed") -> None:
        self._queue("enqueue", content=job.notice(status))

    def take_notice(self, job: Job, status: str = "completed") -> None:
        self._queue("dequeue")
        self.take(job.notice(status), origin={"kind": "task-notification"}, promptSource="system")

    def drop_notice(self, job: Job) -> None:
        self._queue("remove", content=job.notice("completed"))

    # Timers

    def add_timer(self, cron: str, prompt: str) -> str:
        timer = self.ids.hex(8)
        self.use("CronCreate", {"cron": cron, "prompt": prompt}, {"id": timer, "recurring": True, "maxAgeMs": 2592e6})
        return timer

    def wake_up_in(self, delay: timedelta, prompt: str) -> None:
        self.use("ScheduleWakeup", {"prompt": prompt}, {"scheduledFor": (self.clock.now + delay).timestamp() * 1000})

    def fire(self, timer: str, prompt: str) -> None:
        self._queue("enqueue", content=prompt)
        self._queue("dequeue")
        self._row("system", subtype="scheduled_task_fire", taskId=timer)
        self.take(prompt, isMeta=True, promptSource="system", scheduledTaskId=timer)

    # Messages

    @property
    def name(self) -> str:
        return f"{PurePath(self.cwd).name}-{self.session_id[:2]}"

    def send(self, peer: "Session", text: str, *, taken: bool = True) -> None:
        self.use("SendMessage", {"to": peer.name, "message": text}, {"success": True})
        wrapped = f'<cross-session-message from-name="{self.name}">\n{text}\n</cross-session-message>'
        peer._queue("enqueue", content=wrapped)
        if taken:
            peer._queue("dequeue")
            origin = {"kind": "peer", "name": self.name, "body": text}
            peer.take(f"Another Claude session sent a message:\n{wrapped}", isMeta=True, origin=origin)

    def send_in_vain(self, peer: "Session", text: str) -> None:
        """Sends to a peer whose CLI is dead."""
        self.use("SendMessage", {"to": peer.name, "message": text}, {"success": False})

    def take(self, text: str, **fields: object) -> None:
        """Starts a turn with text that no person typed."""
        self._prompt_id, self._began, self._unanswered = self.ids.uuid(), self.clock.now, True
        self._user(text, **fields)
