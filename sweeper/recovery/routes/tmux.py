"""Pastes into the agent's tmux pane, under guard.

Enter is the dangerous key: it is pressed once, after a second capture.
"""

import re
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from sweeper.core.clis import Cli, cli_named
from sweeper.core.incidents import SendStatus
from sweeper.core.times import Clock, system_clock
from sweeper.live.claude_code import status_of
from sweeper.live.guard import Sight, read_screen
from sweeper.live.panes import Address, NotFound, Occupied, locate
from sweeper.live.presence import Activity
from sweeper.live.processes import ProcessTable, SystemProcesses
from sweeper.live.tmux import Tmux, TmuxError
from sweeper.recovery.message import Message
from sweeper.recovery.routes.base import Condition, Readiness, Receipt, Route, Setup

SETTLING = timedelta(seconds=10)  # a CLI that has just started drops Enter, and its fleet is about to paste too
_LONGEST = 200_000  # bytes; more is not known to be submitted
_PAUSE = 0.3  # seconds before each capture of a pane that is being redrawn
_LINE_BREAK = re.compile(r"\r\n?|[\x0b\x0c\x85\u2028\u2029]")
# With its escape gone, the sequence that ends a paste is plain text.
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_OPENING = "[sweeper"  # a first character of ! or / would make it a command
_ENDING = "(End of message.)"  # after a last \, @word or $word, Enter would edit the text and not send it
_CAPTURES = 10
_BY_STATUS = {Activity.WORKING: Sight.WORKING, Activity.WAITING: Sight.DIALOG}


class _Refusal(Exception):
    def __init__(self, condition: Condition, detail: str) -> None:
        super().__init__(detail)
        self.condition = condition


class TmuxRoute(Route):
    name = "tmux"
    shares = "the CLI only"

    def __init__(
        self,
        setup: Setup,
        processes: ProcessTable | None = None,
        clock: Clock = system_clock,
        pause: Callable[[float], None] = time.sleep,
    ) -> None:
        super().__init__(setup)
        agent = setup.agent
        self._processes, self._clock, self._pause = processes or SystemProcesses(), clock, pause
        self._tmux = Tmux(setup.settings.tmux_socket, setup.environment)
        cli, target = cli_named(agent.cli), setup.settings.tmux_target
        self._address = Address(agent.agent_id, agent.agent, cli, agent.working_dir, target, agent.clis)

    def check(self) -> Readiness:
        try:
            found = self._ready()
        except _Refusal as refusal:
            return Readiness(refusal.condition, str(refusal))
        except TmuxError as error:
            return Readiness(Condition.DOWN, str(error))
        return Readiness(Condition.READY, f"{found.cli.label} is idle in pane {found.pane.name}")

    def send(self, message: Message) -> Receipt:
        text = pasteable(message.text)
        if len(text.encode()) > _LONGEST:
            return Receipt(SendStatus.FAILED, f"it is over {_LONGEST // 1000} kB, which is too long to paste")
        try:
            buffer = self._tmux.load(text)  # first, so that nothing slow comes between the capture and the paste
        except TmuxError as error:
            return Receipt(SendStatus.FAILED, str(error))
        try:
            return self._paste(buffer, text)
        except TmuxError as error:
            return Receipt(SendStatus.UNKNOWN, f"it may be in the pane: {error}")
        finally:
            self._tmux.discard(buffer)

    def _paste(self, buffer: str, text: str) -> Receipt:
        try:
            found = self._ready()
        except (_Refusal, TmuxError) as refusal:
            return Receipt(SendStatus.FAILED, f"nothing was pasted: {refusal}")
        if not self._tmux.paste(found.pane, buffer):
            return Receipt(SendStatus.FAILED, f"nothing was pasted: pane {found.pane.name} changed at the last moment")
        try:
            self._press_enter(found, text)
        except _Refusal as refusal:
            return Receipt(SendStatus.STRANDED, f"it was pasted, but Enter was not pressed: {refusal}")
        for _ in range(_CAPTURES):
            self._pause(_PAUSE)
            if read_screen(self._tmux.screen(found.pane), found.cli, text) is not Sight.PASTED:
                return Receipt(SendStatus.SENT, f"it was pasted into pane {found.pane.name}")
        return Receipt(SendStatus.STRANDED, f"it is still in the composer of pane {found.pane.name} after one Enter")

    def _ready(self) -> Occupied:
        found, sight = self._capture()
        if sight is not Sight.EMPTY:
            raise _shows(found, sight)
        if self._clock() - found.process.started < SETTLING:
            raise _Refusal(Condition.BUSY, f"{found.cli.label} has only just started in pane {found.pane.name}")
        return found

    def _press_enter(self, before: Occupied, text: str) -> None:
        for _ in range(_CAPTURES):
            self._pause(_PAUSE)
            found, sight = self._capture(text)
            if sight in (Sight.PASTED, Sight.WORKING, Sight.DIALOG):  # any other may be a paste that is half drawn
                break
        if sight is not Sight.PASTED:
            raise _shows(found, sight)
        same = (found.pane.id, found.process.pid) == (before.pane.id, before.process.pid)
        if not (same and self._tmux.press_enter(found.pane)):
            raise _Refusal(Condition.DOWN, f"pane {before.pane.name} changed at the last moment")

    def _capture(self, pasted: str | None = None) -> tuple[Occupied, Sight]:
        found = locate(self._address, self._tmux.panes(), self._processes)
        if isinstance(found, NotFound):
            raise _Refusal(Condition.DOWN, found.reason)
        if found.process.stopped or not self._processes.in_foreground(found.process.pid):
            where = f"{found.cli.label} in pane {found.pane.name}"
            raise _Refusal(Condition.DOWN, f"{where} is suspended or in the background; bring it back with fg")
        sight = self._by_status(found) or read_screen(self._tmux.screen(found.pane), found.cli, pasted)
        if found.pane.obstacle and sight in (Sight.EMPTY, Sight.PASTED):
            raise _Refusal(Condition.DOWN, f"pane {found.pane.name} {found.pane.obstacle}")
        return found, sight

    def _by_status(self, found: Occupied) -> Sight | None:
        """Reads Claude Code's status. Claude Code's own word can forbid a paste. It never allows one."""
        home = self.setup.agent.cli_home
        status = status_of(Path(home), found.process) if home and found.cli is Cli.CLAUDE_CODE else None
        return _BY_STATUS.get(status) if status else None


def _shows(found: Occupied, sight: Sight) -> _Refusal:
    condition = Condition.DOWN if sight is Sight.UNKNOWN else Condition.BUSY
    return _Refusal(condition, f"pane {found.pane.name} shows {sight}")


def pasteable(text: str) -> str:
    """Makes a message safe to paste: it stays inside the paste, and is neither a command nor a completion."""
    plain = _CONTROL.sub("", _LINE_BREAK.sub("\n", text.encode(errors="replace").decode())).rstrip()
    header = "" if plain.startswith(_OPENING) else f"{_OPENING}] "
    return f"{header}{plain}\n{_ENDING}"
