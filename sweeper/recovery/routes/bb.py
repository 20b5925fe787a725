"""Sends through bb's HTTP API: force-send a row, delete a row, send a request.

It has no authentication and no duplicate check.
"""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any
from urllib.parse import quote

from sweeper.core.errors import SourceError, UsageError, first_line
from sweeper.core.facts import WorkFacts
from sweeper.core.fleet_http import call_fleet
from sweeper.core.incidents import SendStatus
from sweeper.core.send_statuses import UNAVAILABLE
from sweeper.recovery.message import Message
from sweeper.recovery.plan import PlannedSend
from sweeper.recovery.routes.base import Condition, QueueRoute, Readiness, Receipt
from sweeper.sources.readers.sqlite_open import ChangedError, open_database

_BASE = "/api/v1"
_QUEUE = "queued_thread_messages"
_CHECK_PATIENCE = 5.0  # seconds
_AT_REST = ("idle", "error", "pending")  # any other status, known or not, may be a running turn
_EXECUTION = ("model", "reasoningLevel", "permissionMode", "serviceTier")
_TRUST = {"readonly": 1, "workspace-write": 2, "accept-edits": 2, "auto": 3, "full": 4}  # by permission mode
_HEADER = re.compile(r"\A\[bb message from thread:[^\]\n]*\]\s*")


@dataclass(frozen=True)
class _Refusal:
    status: SendStatus  # FAILED only where the call certainly had no effect
    detail: str
    http: int | None = None

    @property
    def receipt(self) -> Receipt:
        return Receipt(self.status, self.detail)


class BbRoute(QueueRoute):
    name = "bb"
    shares = "the server and the host, not the queue's drain"
    without_url = "No route reaches the threads of {path} until its [[source]] has a url."

    def together(self, sends: Sequence[PlannedSend]) -> int:
        """Counts the first sends that may share a request.

        A request has one set of options. Jobs that differ share one only if a follow-up could else overtake them.
        """
        if self._has_queued_rows():
            return len(sends)
        options = [_shared_options([_object(send.work.send_options)]) for send in sends]
        return len(list(takewhile(lambda own: own == options[0], options)))

    def check(self) -> Readiness:
        thread = self._call("GET", "")
        if isinstance(thread, _Refusal):
            return Readiness(Condition.DOWN, f"{thread.detail}; check that bb runs, and that url names this install")
        if not isinstance(thread, dict) or thread.get("id") != self.setup.agent.agent:
            return Readiness(Condition.DOWN, "the answer was not bb's; check url")
        if thread.get("archivedAt") or thread.get("deletedAt"):
            return Readiness(Condition.BUSY, "someone has archived or deleted the thread")
        if thread.get("status") not in _AT_REST:
            return Readiness(Condition.BUSY, f"the thread is {thread.get('status')}")
        interactions = self._call("GET", "/interactions")
        if isinstance(interactions, list) and any(_is_open(interaction) for interaction in interactions):
            return Readiness(Condition.BUSY, "the thread is waiting for a person's answer")
        try:
            if self._is_being_edited():
                return Readiness(Condition.BUSY, "a person is editing a message in the thread's queue")
        except ChangedError:
            return Readiness(Condition.BUSY, "bb.db changed while it was read")
        except SourceError as error:
            return Readiness(Condition.DOWN, str(error))
        return Readiness(Condition.READY, f"the server answers, and the thread's status is {thread['status']}")

    def send(self, message: Message) -> Receipt:
        if not message.enclosures and self._has_rows_behind_a_failure():
            return Receipt(SendStatus.FAILED, "its turn would release the rows that are queued behind a failed job")
        text, originals = (
            message.text,
            [_object(enclosure.planned_send.work.send_options) for enclosure in message.enclosures],
        )
        for enclosure in message.enclosures:  # bb puts a header of its own on a message that names its sender
            text = text.replace(enclosure.body, _HEADER.sub("", enclosure.body))
        attachments = [part for options in originals for part in options.get("attachments") or []]
        # `start` passes the thread's queue by. Unlike `auto`, it is refused if a turn has begun since the check.
        body = {"input": [{"type": "text", "text": text}, *attachments], "mode": "start", **_shared_options(originals)}
        answer = self._call("POST", "/send", body)
        if isinstance(answer, _Refusal) and answer.http == 400 and "senderThreadId" in body:
            # The sender may have been archived since. A 400 stores nothing, and the text names the sender too.
            del body["senderThreadId"]
            answer = self._call("POST", "/send", body)
        return _receipt(answer, "bb took it")

    def how_to_answer(self, work: WorkFacts) -> str:
        if not (work.sender or "").startswith("thr_"):  # a person, or bb itself
            return "Answer in this thread"
        return f'Send your answer with `bb thread tell {work.sender} "<your answer>"`'

    def release(self, work: WorkFacts) -> Receipt:
        return _receipt(self._call("POST", f"{_row(work)}/send", {"mode": "auto"}), "bb sent the queued message")

    def withdraw(self, work: WorkFacts) -> Receipt:
        return _receipt(self._call("DELETE", _row(work)), "bb deleted the queued message")

    def _has_queued_rows(self) -> bool:
        return bool(self._call("GET", "/queued-messages"))  # with no answer, it may have

    def _has_rows_behind_a_failure(self) -> bool:
        thread = self._call("GET", "")
        return isinstance(thread, dict) and thread.get("status") == "error" and self._has_queued_rows()

    def _is_being_edited(self) -> bool:
        """Tells whether a queued row is open in the editor.

        The API does not show the editor's lease, and a force-send overrides it, so this asks the database.
        """
        assert self.setup.fleet
        with open_database(self.setup.fleet.path / "bb.db") as database:
            if ("edit_held_until",) not in database.fetch("SELECT name FROM pragma_table_info(?)", _QUEUE):
                return False
            sql = f"SELECT 1 FROM {_QUEUE} WHERE thread_id = ? AND edit_held_until > ? LIMIT 1"
            return bool(database.fetch(sql, self.setup.agent.agent, time.time() * 1000))  # bb goes by the real clock

    def _call(self, method: str, tail: str, body: object = None) -> Any:
        """Calls bb about this thread and returns its answer, or raises a `_Refusal`."""
        url, patience = self._url(), self.setup.recovery.timeout.total_seconds()
        import httpx  # a sweep with no address needs none

        try:
            response = call_fleet(
                method,
                f"{url}/threads/{quote(self.setup.agent.agent, safe='')}{tail}",
                min(patience, _CHECK_PATIENCE) if method == "GET" else patience,
                content=None if body is None else json.dumps(body),
                headers={"content-type": "application/json"},
            )
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol, httpx.InvalidURL) as error:
            return _Refusal(SendStatus.FAILED, f"the server could not be reached ({first_line(error)})")
        except httpx.HTTPError as error:
            return _Refusal(SendStatus.UNKNOWN, f"the server gave no answer ({first_line(error)})")
        answer = _decode(response.text)
        return answer if response.is_success else _refusal(response.status_code, answer)

    def _url(self) -> str:
        assert self.setup.fleet
        source = self.setup.fleet.config
        if not source.url:
            raise UsageError(f'source {source.path} has no url; add one, usually url = "http://127.0.0.1:38886"')
        return source.url.rstrip("/").removesuffix(_BASE) + _BASE


def _shared_options(originals: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Merges the options of jobs that share a request: the least trusted one's, and only a sender that all share."""
    least_trusted = min(originals, key=lambda options: _TRUST.get(options.get("permissionMode", ""), 0), default={})
    shared = {name: least_trusted[name] for name in _EXECUTION if least_trusted.get(name)}
    senders = {options.get("senderThreadId") for options in originals}
    if len(senders) == 1 and all(senders):
        shared["senderThreadId"] = senders.pop()
    return shared


def _row(work: WorkFacts) -> str:
    assert work.held_ref
    return f"/queued-messages/{quote(work.held_ref, safe='')}"


def _refusal(http: int, answer: object) -> _Refusal:
    error = answer if isinstance(answer, dict) else {}
    said = f": {str(error['message']).rstrip('.')[:200]}" if error.get("message") else ""
    # With the host away bb may store the request all the same, but it never delivers it.
    if http < 500 or error.get("code") == "host_disconnected":
        return _Refusal(SendStatus.FAILED, f"bb refused it (HTTP {http}{said})", http)
    return _Refusal(SendStatus.UNKNOWN, UNAVAILABLE if http == 503 else f"the server failed (HTTP {http}{said})", http)


def _receipt(answer: object, success: str) -> Receipt:
    if isinstance(answer, _Refusal):
        return answer.receipt
    if not isinstance(answer, dict) or answer.get("ok") is not True:
        return Receipt(SendStatus.UNKNOWN, "the answer to it was not bb's")
    if answer.get("delivery") == "queued":
        return Receipt(SendStatus.STRANDED, "bb could not send it now, and has it in the thread's queue")
    return Receipt(SendStatus.SENT, success)


def _is_open(interaction: object) -> bool:
    return isinstance(interaction, dict) and interaction.get("status") in ("pending", "resolving")


def _object(text: str | None) -> dict[str, Any]:
    value = _decode(text or "")
    return value if isinstance(value, dict) else {}


def _decode(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return None
