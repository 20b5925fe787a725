"""A scripted model on loopback. It streams the Anthropic Messages API and the OpenAI Responses API.

def script(request):
    return Shell("make") if "build it" in request.news else Say("Done.")

with ScriptedModel(script) as model:
    ...                    # point a CLI at model.url("builder")
    model.heard("builder")
"""

import json
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict
    namespace: str | None = None  # of one of Codex's tools


@dataclass(frozen=True)
class Shell:
    """A call of whichever tool runs commands in that CLI."""

    command: str


@dataclass(frozen=True)
class Fail:
    status: int
    kind: str
    message: str


@dataclass(frozen=True)
class Hang:
    """No answer, for as long as the model is served: the turn stays open."""


@dataclass(frozen=True)
class Entry:
    role: str  # user, tool (a tool's output) or assistant
    text: str


@dataclass(frozen=True)
class Request:
    """One step of a turn. A CLI's side requests, as for a title, are answered without the script and not kept."""

    agent: str
    history: tuple[Entry, ...]
    body: dict

    @property
    def new(self):
        """The entries since the model last spoke."""
        spoke = max((place for place, entry in enumerate(self.history) if entry.role == "assistant"), default=-1)
        return self.history[spoke + 1 :]

    @property
    def news(self):
        return "\n".join(entry.text for entry in self.new)

    @property
    def follows_a_tool(self):
        return any(entry.role == "tool" for entry in self.new)


class ScriptedModel:
    """Serves inside a `with` block. `script` takes a Request and gives a Say, Call, Shell, Fail or Hang."""

    def __init__(self, script=lambda request: Say("Done.")):
        self.script = script
        self.requests = []
        self.closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self._thread = threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._thread.join()
        self._http.server_close()

    def url(self, agent=""):
        """Each agent has a path of its own, which tells their requests apart."""
        return f"http://127.0.0.1:{self._http.server_port}/{agent}".rstrip("/")

    def heard(self, agent):
        return [request for request in self.requests if request.agent == agent]


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):  # CLIs are killed while they wait
            super().handle()

    def do_POST(self):
        model = self.server.model
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        agent, _, endpoint = self.path.partition("?")[0].lstrip("/").partition("/")
        if endpoint not in _APIS:
            return self.send_error(404)
        history, stream = _APIS[endpoint]
        body = json.loads(sent)
        reply = Say("Untitled")
        if _is_a_turn(body):
            request = Request(agent, tuple(history(body)), body)
            reply = model.script(request)
            model.requests.append(request)
        if isinstance(reply, Hang):
            return model.closing.wait()
        if isinstance(reply, Fail):
            error = {"type": "error", "error": {"type": reply.kind, "message": reply.message}}
            return self._answer(reply.status, "application/json", json.dumps(error))
        events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in stream(body, reply))
        return self._answer(200, "text/event-stream", "".join(events))

    def _answer(self, status, content_type, text):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        """Nothing goes to stderr."""


def _is_a_turn(body):
    return any(tool.get("name") in ("Bash", "exec_command") for tool in body.get("tools", ()))


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _messages_history(body):
    for message in body["messages"]:
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_result":
                yield Entry("tool", _text(block.get("content", "")))
            else:
                yield Entry("assistant" if message["role"] == "assistant" else "user", block.get("text", ""))


def _messages_stream(body, reply):
    if isinstance(reply, Shell):
        reply = Call("Bash", {"command": reply.command})
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": reply.tool, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}, "tool_use"
    else:
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}, "end_turn"
    usage = {"input_tokens": 1000, "output_tokens": 10}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": body["model"], "content": []}
    yield {"type": "message_start", "message": message | {"stop_reason": None, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses_history(body):
    for item in body["input"]:
        if "output" in item:
            yield Entry("tool", _text(item["output"]))
        elif item.get("role", "assistant") == "assistant":
            yield Entry("assistant", _text(item.get("content") or ""))
        else:
            yield Entry("user", _text(item["content"]))


def _responses_stream(body, reply):
    if isinstance(reply, Shell):
        reply = Call("exec_command", {"cmd": reply.command})
    if isinstance(reply, Call):
        item = {"type": "function_call", "id": _new_id("fc"), "call_id": _new_id("call"), "name": reply.tool}
        item |= {"arguments": json.dumps(reply.arguments), "namespace": reply.namespace}
    else:
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "phase": "final_answer"}
        item["content"] = [{"type": "output_text", "text": reply.text}]
    response = {"id": _new_id("resp"), "model": body["model"]}
    usage = {"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1010}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


_APIS = {
    "v1/messages": (_messages_history, _messages_stream),
    "v1/responses": (_responses_history, _responses_stream),
}
