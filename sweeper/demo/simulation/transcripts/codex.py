"""Writes Codex rollouts."""

import json
from pathlib import Path

from sweeper.demo.simulation.clock import Clock, Ids, iso
from sweeper.demo.simulation.transcripts.base import Json, Transcript

_USAGE = {"input_tokens": 2400, "cached_input_tokens": 0, "output_tokens": 150, "total_tokens": 2550}


class CodexTranscript(Transcript):
    """A rollout: paginated, as 0.177.3 writes it, or with `legacy` the events of 0.142.0."""

    def __init__(self, home: Path, cwd: str, clock: Clock, ids: Ids, *, legacy: bool = False) -> None:
        self.legacy = legacy
        self.origin: object = "cli"  # what started the thread
        super().__init__(home, cwd, clock, ids)

    def fresh(self) -> None:
        self.session_id = self.ids.uuid()
        self._created = self.clock.now
        name = f"rollout-{self._created:%Y-%m-%dT%H-%M-%S}-{self.session_id}.jsonl"
        self.path = self.home / "sessions" / f"{self._created:%Y/%m/%d}" / name
        self._lines = self._responses = 0
        self._turn_id = ""

    def resume(self) -> None:
        """Leaves no mark: a killed turn is never closed."""

    def prompt(self, text: str, *, queued: bool = False) -> None:
        first = not self._lines
        if first:
            self._header()
        self._turn_id = self.ids.uuid()
        self._event("task_started", turn_id=self._turn_id, started_at=int(self.clock.now.timestamp()))
        if first:
            context = f"<environment_context>\n  <cwd>{self.cwd}</cwd>\n</environment_context>"
            self._input(context, "environments.environment_context")
        self._line("turn_context", {"turn_id": self._turn_id, "cwd": self.cwd, "model": "gpt-5.4"})
        self.absorb(text)

    def enqueue(self, text: str) -> None:
        """Leaves no mark until the running tool returns."""

    def absorb(self, text: str) -> None:
        self._input(text, "user.text")
        if self.legacy:
            self._event("user_message", message=text)
        else:
            self._item("UserMessage", content=[{"type": "text", "text": text, "text_elements": []}])

    def shell_call(self, command: str) -> str:
        return self._call("exec_command", {"cmd": command})

    def fleet_call(self, tool: str, arguments: Json) -> str:
        return self._call(f"mcp__pinky_self__{tool}", arguments)

    def result(self, call_id: str, output: str) -> None:
        self._line("response_item", {"type": "function_call_output", "call_id": call_id, "output": output})
        self._count_tokens()

    def answer(self, text: str) -> None:
        if self.legacy:
            self._event("agent_message", message=text, phase="final_answer")
        else:
            self._item("AgentMessage", content=[{"type": "Text", "text": text}], phase="final_answer")
        content = [{"type": "output_text", "text": text}]
        self._line(
            "response_item", {"type": "message", "role": "assistant", "content": content, "phase": "final_answer"}
        )
        self._count_tokens()
        self._event("task_complete", turn_id=self._turn_id, last_agent_message=text)

    def api_error(self, *, rate_limit: bool) -> None:
        kind = "usage_limit_exceeded" if rate_limit else "internal_server_error"
        error = {} if self.legacy else {"error": {"message": kind.replace("_", " "), "codex_error_info": kind}}
        self._event("task_complete", turn_id=self._turn_id, last_agent_message=None, **error)

    def interrupt(self) -> None:
        self._input("<turn_aborted>\nThe user interrupted the previous turn.\n</turn_aborted>", "unknown")
        self._event("turn_aborted", turn_id=self._turn_id, reason="interrupted")

    def _header(self) -> None:
        header = {"id": self.session_id, "timestamp": iso(self._created), "cwd": self.cwd, "originator": "codex-tui"}
        paginated = {"cli_version": "0.177.3", "session_id": self.session_id, "history_mode": "paginated"}
        release = {"cli_version": "0.142.0"} if self.legacy else paginated
        self._line("session_meta", {**header, **release, "source": self.origin, "thread_source": "user"})

    def _input(self, text: str, kind: str) -> None:
        content = [{"type": "input_text", "text": text}]
        message: dict[str, object] = {"type": "message", "role": "user", "content": content}
        if not self.legacy:
            passthrough = {"turn_id": self._turn_id, "content_item_kinds": [kind]}
            message["internal_chat_message_metadata_passthrough"] = passthrough
        self._line("response_item", message)

    def _call(self, name: str, arguments: Json) -> str:
        call_id = f"call_{self.ids.hex(24)}"
        call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments), "call_id": call_id}
        self._line("response_item", call)
        return call_id

    def _count_tokens(self) -> None:
        self._responses += 1
        total = {name: count * self._responses for name, count in _USAGE.items()}
        self._event("token_count", info={"total_token_usage": total, "last_token_usage": _USAGE})

    def _item(self, kind: str, **fields: object) -> None:
        item = {"type": kind, "id": self.ids.uuid(), **fields}
        self._event("item_completed", thread_id=self.session_id, turn_id=self._turn_id, item=item)

    def _event(self, kind: str, **fields: object) -> None:
        self._line("event_msg", {"type": kind, **fields})

    def _line(self, kind: str, payload: Json) -> None:
        ordinal = {} if self.legacy else {"ordinal": self._lines}
        self.append({"timestamp": iso(self.clock.tick()), **ordinal, "type": kind, "payload": payload})
        self._lines += 1
