"""Writes Claude Code transcripts."""

import re
from datetime import datetime
from html import escape
from pathlib import Path

from sweeper.demo.simulation.clock import Clock, Ids, iso
from sweeper.demo.simulation.transcripts.base import Json, Transcript

_NO_USAGE = {"input_tokens": 0, "output_tokens": 0}


class ClaudeTranscript(Transcript):
    """A transcript of release 2.1.119, 2.1.200 or 2.1.358. With `sdk` a program drives it; otherwise a paste does."""

    def __init__(
        self, home: Path, cwd: str, clock: Clock, ids: Ids, *, version: str = "2.1.358", sdk: bool = False
    ) -> None:
        self.version, self.sdk = version, sdk
        self.labels: Json = {}  # on every row, as of a teammate or a subagent
        self._recent = tuple(map(int, version.split("."))) > (2, 1, 200)
        super().__init__(home, cwd, clock, ids)

    def fresh(self) -> None:
        self.session_id = self.ids.uuid()
        self.path = self.home / "projects" / re.sub("[^A-Za-z0-9]", "-", self.cwd) / f"{self.session_id}.jsonl"
        self._parent: str | None = None
        self._prompt_id = ""
        self._last_prompt = ""
        self._began = self.clock.now
        self._unanswered = False
        self._enqueued: dict[str, datetime] = {}
        self._open_calls: list[str] = []

    def resume(self) -> None:
        self._enqueued.clear()
        if not self._unanswered:
            return
        calls, self._open_calls = self._open_calls, []
        if self._recent:
            for call_id in calls:
                block = {"type": "tool_result", "tool_use_id": call_id, "content": "[Tool call interrupted]"}
                self._user([block | {"is_error": True}], toolDenialKind="interrupted")
        else:
            self._user([{"type": "text", "text": "Continue from where you left off."}], isMeta=True)
        self._synthetic("No response requested.", isApiErrorMessage=False)
        self._unanswered = False

    def prompt(self, text: str, *, queued: bool = False) -> None:
        if self.sdk and not queued:
            self.enqueue(text)
        if self.sdk or queued:
            self._enqueued.pop(text, None)
            self._queue("dequeue")
        self._prompt_id, self._began, self._unanswered = self.ids.uuid(), self.clock.now, True
        self._last_prompt = text
        if self.sdk:
            self._user(text, **({"promptSource": "sdk"} if self._recent else {}))
        else:
            self._user(self._pasted(text), origin={"kind": "human"}, promptSource="queued" if queued else "typed")

    def monitor_event(self, text: str) -> None:
        """Starts a turn with the output of a command that the Monitor tool is watching."""
        self._prompt_id, self._began, self._unanswered = self.ids.uuid(), self.clock.now, True
        head = f'<task-id>{self.ids.hex(8)}</task-id>\n<summary>Monitor event: "inbox"</summary>'
        notice = f"<task-notification>\n{head}\n<event>{escape(text, quote=False)}</event>\n</task-notification>"
        self._user(notice, origin={"kind": "task-notification"}, promptSource="system")

    def enqueue(self, text: str) -> None:
        self._queue("enqueue", content=self._pasted(text))
        self._enqueued[text] = self.clock.now

    def absorb(self, text: str) -> None:
        shown = self._pasted(text)
        self._queue("remove", **({"content": shown, "reason": "absorbed_mid_turn"} if self._recent else {}))
        # The row bears the time of its enqueue, so the file is not in time order.
        stamp = iso(self._enqueued.pop(text, self.clock.now))
        attachment = {"type": "queued_command", "prompt": shown, "commandMode": "prompt", "timestamp": stamp}
        self._row("attachment", attachment=attachment, timestamp=stamp)

    def shell_call(self, command: str) -> str:
        return self._call("Bash", {"command": command})

    def fleet_call(self, tool: str, arguments: Json) -> str:
        return self._call(f"mcp__pinky-self__{tool}", arguments)

    def result(self, call_id: str, output: str) -> None:
        self._open_calls = [other for other in self._open_calls if other != call_id]
        self._user([{"tool_use_id": call_id, "type": "tool_result", "content": output}], toolUseResult=output)

    def answer(self, text: str) -> None:
        self._assistant({"type": "text", "text": text}, "end_turn")
        self._row("system", subtype="stop_hook_summary", hookCount=1, hookErrors=[], preventedContinuation=False)
        self._duration()
        self._unanswered = False
        flat = self._last_prompt.replace("\n", " ")[:200]
        self.append({"type": "last-prompt", "lastPrompt": flat, "sessionId": self.session_id})

    def api_error(self, *, rate_limit: bool) -> None:
        status, error = (429, "rate_limit") if rate_limit else (500, "server_error")
        self._synthetic(f"API Error: {status}", isApiErrorMessage=True, apiErrorStatus=status, error=error)
        if self._recent:
            self._unanswered = False
        else:
            self._duration()

    def interrupt(self) -> None:
        self._user([{"type": "text", "text": "[Request interrupted by user]"}])
        self._open_calls = []
        self._unanswered = False

    def _pasted(self, text: str) -> str:
        if self.sdk or not self._recent or (text.count("\n") < 3 and len(text) <= 800):
            return text
        tag = f'pasted_content id="{self.session_id[:4]}"'
        return f"\n\n<{tag}>\n{text}\n</{tag}>"

    def _call(self, name: str, arguments: Json) -> str:
        call_id = f"toolu_{self.ids.hex(24)}"
        self._assistant({"type": "tool_use", "id": call_id, "name": name, "input": arguments}, "tool_use")
        self._open_calls.append(call_id)
        return call_id

    def _duration(self) -> None:
        if not self.sdk:
            elapsed = round((self.clock.now - self._began).total_seconds() * 1000)
            self._row("system", subtype="turn_duration", durationMs=elapsed)

    def _user(self, content: object, **fields: object) -> None:
        self._row("user", promptId=self._prompt_id, message={"role": "user", "content": content}, **fields)

    def _assistant(self, block: Json, stop_reason: str) -> None:
        usage = {"input_tokens": 1800, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}
        message = {"id": f"msg_{self.ids.hex(24)}", "type": "message", "role": "assistant"}
        body = {"model": "claude-sonnet-4-6", "content": [block], "stop_reason": stop_reason}
        self._row("assistant", message={**message, **body, "usage": usage | {"output_tokens": 120}})

    def _synthetic(self, text: str, **fields: object) -> None:
        message = {"id": self.ids.uuid(), "type": "message", "role": "assistant", "model": "<synthetic>"}
        body = {"content": [{"type": "text", "text": text}], "stop_reason": "stop_sequence", "usage": _NO_USAGE}
        self._row("assistant", message={**message, **body}, **fields)

    def _queue(self, operation: str, **fields: object) -> None:
        head = {"type": "queue-operation", "operation": operation, "timestamp": iso(self.clock.tick())}
        self.append({**head, "sessionId": self.session_id, **fields})

    def _row(self, kind: str, **fields: object) -> None:
        row_id = self.ids.uuid()
        self.append(
            {
                "parentUuid": self._parent,
                "isSidechain": False,
                "type": kind,
                "uuid": row_id,
                "timestamp": iso(self.clock.tick()),
                **self.labels,
                **fields,
                "entrypoint": "sdk-py" if self.sdk else "cli",
                "cwd": self.cwd,
                "sessionId": self.session_id,
                "version": self.version,
            }
        )
        self._parent = row_id
