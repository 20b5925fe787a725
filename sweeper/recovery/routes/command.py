"""Sends through a command of the operator's own. It gets the message and its incidents as JSON on standard input."""

import json
import os

import msgspec

from sweeper.core.incidents import SendStatus
from sweeper.recovery.message import Message
from sweeper.recovery.routes.base import Condition, Readiness, Receipt, Route
from sweeper.recovery.routes.program import Exit, find_program, run_program

DID_NOT_ARRIVE = os.EX_TEMPFAIL  # 75. Not 1, with which a script also fails after it has sent.


class CommandRoute(Route):
    name = "command"
    shares = "whatever the command uses"

    def check(self) -> Readiness:
        if not (command := self.setup.settings.command):
            return Readiness(Condition.UNSET, 'no command is set; add command = ["/path/to/program"] to the config')
        if not (program := find_program(command[0], self.setup.environment)):
            return Readiness(Condition.DOWN, f"{command[0]} is not a program that can be run; check its path and mode")
        return Readiness(Condition.READY, f"{program} can be run")

    def send(self, message: Message) -> Receipt:
        assert self.setup.settings.command
        document = json.dumps(msgspec.to_builtins(self._document(message))) + "\n"
        return run_program(self.setup.settings.command, self.setup, _outcome, given=document.encode())

    def _document(self, message: Message) -> dict[str, object]:
        agent = self.setup.agent
        return {
            "kind": "resend" if message.enclosures else "notice",
            "agent": agent.agent,
            "working_dir": agent.working_dir,
            "cli": agent.cli,
            "session_id": agent.session_id,
            "text": message.text,
            "markers": message.markers,
            "items": [
                {
                    "id": e.planned_send.item.id,
                    "marker": e.planned_send.marker,
                    "sender": e.planned_send.item.sender,
                    "body": e.body,
                }
                for e in message.enclosures
            ],
            "incidents": message.incidents,
        }


def _outcome(end: Exit) -> SendStatus:
    return {0: SendStatus.SENT, DID_NOT_ARRIVE: SendStatus.FAILED}.get(end.code, SendStatus.UNKNOWN)
