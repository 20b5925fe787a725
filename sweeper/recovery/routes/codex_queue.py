"""Sends through `codex queue`, which hands a message to a running Codex thread with no terminal in between."""

import re
from pathlib import Path

from sweeper.core.clis import Cli
from sweeper.core.incidents import SendStatus
from sweeper.core.masking import Masker
from sweeper.live.codex import find_writers
from sweeper.live.processes import ProcessTable, SystemProcesses
from sweeper.recovery.message import Message
from sweeper.recovery.routes.base import Condition, Readiness, Receipt, Route, Setup
from sweeper.recovery.routes.program import Exit, find_program, run_program

_BAD_USAGE = 2  # as from a version that has no such command
_NO_THREAD = re.compile(r"no rollout found for thread|No active session found")


class CodexQueueRoute(Route):
    name = "codex-queue"
    shares = "the CLI only"

    def __init__(self, setup: Setup, processes: ProcessTable | None = None) -> None:
        super().__init__(setup)
        self._processes = processes or SystemProcesses()
        self._program = setup.settings.codex_program or ("codex",)

    def check(self) -> Readiness:
        agent = self.setup.agent
        if agent.cli != Cli.CODEX or not agent.session_id or not agent.cli_home:
            return Readiness(Condition.UNFIT, f"{agent.agent} is not known to run Codex")
        # Codex accepts a message for a closed thread too, and keeps it until a resume that may come days later.
        writers = find_writers(Path(agent.cli_home), self._processes, self._processes.everything())
        if not (holder := writers.holders.get(agent.session_id)):
            return Readiness(Condition.DOWN, f"no Codex on this machine has thread {agent.session_id} open; resume it")
        if all(cli.session_id != agent.session_id for cli in agent.clis):
            return Readiness(
                Condition.DOWN, f"thread {agent.session_id} ran beside {agent.agent}'s own; resume that one"
            )
        if holder.stopped:
            return Readiness(Condition.DOWN, f"Codex (pid {holder.pid}) is suspended; continue it")
        if not find_program(self._program[0], self.setup.environment):
            return Readiness(Condition.UNSET, f"{self._program[0]} is not found; give its path as codex_program")
        return Readiness(Condition.READY, f"Codex (pid {holder.pid}) has thread {agent.session_id} open")

    def send(self, message: Message) -> Receipt:
        if (readiness := self.check()).condition is not Condition.READY:
            return Receipt(SendStatus.FAILED, readiness.detail)
        if any(Masker().text(enclosure.body) != enclosure.body for enclosure in message.enclosures):
            return Receipt(SendStatus.FAILED, "it holds a secret, which other users could see among the arguments")
        agent, text = self.setup.agent, message.text.replace("\0", "").encode(errors="replace").decode()
        # Joined by "=", a value cannot be taken for an option.
        arguments = [*self._program, "queue", f"--thread={agent.session_id}", f"--message={text}"]
        return run_program(arguments, self.setup, _outcome, variables={"CODEX_HOME": str(agent.cli_home)})


def _outcome(end: Exit) -> SendStatus:
    if end.code == 0:
        return SendStatus.SENT
    return SendStatus.FAILED if end.code == _BAD_USAGE or _NO_THREAD.search(end.said) else SendStatus.UNKNOWN
