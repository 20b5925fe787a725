"""The bridge that wakes a Codex agent, and each way in which it fails."""

import hashlib
from pathlib import Path
from typing import Protocol

from sweeper.demo.simulation.agmsg.site import TeamBase
from sweeper.demo.simulation.agmsg.stores import Generation, Message

_URL = "ws://127.0.0.1:0"  # a port where nothing can listen


class Served(Protocol):
    """What a bridge needs of the member that it wakes."""

    team: TeamBase
    name: str
    project: Path
    session: str
    pid: int

    @property
    def address(self) -> str: ...
    @property
    def token(self) -> str: ...
    @property
    def lock(self) -> str: ...
    def read(self) -> list[Message]: ...
    def record_role(self) -> None: ...


class Bridge:
    def __init__(self, member: Served) -> None:
        self._member, self._agmsg, self._run = member, member.team.agmsg, member.team.agmsg.run
        self._stem = f"codex-bridge.{member.team.name}.{member.name}"
        self.pid: int | None = None
        self._app_server: int | None = None
        self._wakeups = 0

    @property
    def _old(self) -> bool:
        return self._agmsg.generation is Generation.LEGACY

    def say(self, text: str, pid: int | None = None) -> None:
        """Writes a line of the log. The log has no times. From 1.2 a line names its process."""
        prefix = "" if self._old else f"[{pid or self.pid}] "
        self._run.write(f"{self._stem}.log", f"{prefix}codex-bridge: {text}", append=True)

    # When all is well

    def launch(self) -> None:
        """Starts the app-server, and a bridge on it."""
        stem = f"codex-app-server.{hashlib.sha1(bytes(self._member.project)).hexdigest()}"
        self._app_server = self._run.spawn("codex", "app-server")
        self._run.write(f"{stem}.pid", self._app_server)
        self._run.write(f"{stem}.port", _URL.rpartition(":")[2], end="")
        self._run.write(f"{self._stem}.appserver", _URL, end="")
        self._run.write(f"{self._stem}.thread", self._member.session, end="")
        self.start()

    def start(self) -> None:
        """Starts a new bridge. The launcher does this about 2 s after every exit."""
        member = self._member
        self._run.kill(self.pid)
        self.pid, self._wakeups = self._run.spawn("node", "codex-bridge.js"), 0
        self._run.write(f"{self._stem}.pid", self.pid)
        meta = (f"pid={self.pid}", f"project={member.project}", f"identities={member.address}", "type=codex")
        self._run.write(f"{self._stem}.meta", *meta)
        self.say(f"resumed thread {member.session}")
        self.arm()
        member.record_role()

    def arm(self) -> None:
        self.say(f"armed {self._member.address}")

    def deliver(self, answer: str | None = "Done.") -> list[Message]:
        """Gives all that is unread to one turn. With no answer it stays open, until `finish`."""
        messages = self._wake()
        self.say(f"started turn on thread {self._member.session}")
        if answer is not None:
            self.finish(answer)
        return messages

    def prompt(self, messages: list[Message]) -> str:
        """Returns the text that such a turn begins with."""
        lines = (f"  [{message.sent_at}] {message.sender}: {message.body}".replace("\n", "\\n") for message in messages)
        return "\n".join([f"Unread for {self._member.address}:", "", *lines, "", "Reply with send.sh if need be."])

    def finish(self, answer: str = "Done.") -> None:
        # The agent's words go into the same log, and before 1.2 the next line is glued to them.
        self._run.write(f"{self._stem}.log", answer, end="" if self._old else "\n", append=True)
        self.say(f"turn completed on thread {self._member.session}")
        self.arm()

    # When it is not

    def skip_lock(self, cycles: int = 1) -> None:
        """Fails on a lock, again and again.

        Each cycle is 12 s: three failures, an exit, and a new bridge. It ends with that one alive and armed.
        """
        for _ in range(cycles):
            for failure in range(3):
                if failure:
                    self._agmsg.wait(5)
                    self.arm()
                self.say(self._skipped())
            self.say("stopping after 3 consecutive watch-once failure(s)")
            self.exit()
            self._agmsg.wait(2)
            self.start()

    def refuse_turn(self) -> list[Message]:
        """Marks the inbox read, and then fails to start the turn."""
        messages = self._wake()
        self.say("process/exited handler failed: the thread cannot take a turn")
        self.exit()
        return messages

    def fail_turn(self) -> None:
        self.say('turn completed with error: {"message":"the model is unavailable"}')
        self.arm()

    def lose_app_server(self, retries: int = 0) -> None:
        self._run.kill(self._app_server)
        self._run.kill(self._member.pid)
        self.say(f"app-server connection closed ({_URL}); exiting so a fresh bridge can attach")
        self.exit()
        for _ in range(retries):
            self._agmsg.wait(1)
            self.pid = self._run.spawn("node", "codex-bridge.js")
            self.say(f"connect ECONNREFUSED {_URL.removeprefix('ws://')}")
            self.exit()

    def deliver_twice(self) -> list[Message]:
        """Starts a second bridge for the same role. Both start a turn on the same messages."""
        member, twin = self._member, self._run.spawn("node", "codex-bridge.js")
        self.say(f"resumed thread {member.session}", twin)
        self.say(f"armed {member.address}", twin)
        self.say(f"wakeup 1 for {member.address}", twin)
        messages = self.deliver(None)
        self.say(f"started turn on thread {member.session}", twin)
        self.finish()
        self.say(f"turn completed on thread {member.session}", twin)
        self.say(f"armed {member.address}", twin)
        return messages

    def exit(self) -> None:
        self._run.kill(self.pid)
        self._run.remove(f"{self._stem}.pid", f"{self._stem}.meta")

    def _wake(self) -> list[Message]:
        self._wakeups += 1
        self.say(f"wakeup {self._wakeups} for {self._member.address}")
        return self._member.read()

    def _skipped(self) -> str:
        member = self._member
        held = f"agmsg watch: skipping pairs held by other sessions: {member.address}({member.token})"
        lock = f"agmsg watch:   lock={self._agmsg.shown_root / 'run' / member.lock} cc-instance=absent"
        rest = f"watch-once: no available subscription for project={member.project} type=codex name=* team=*"
        return "\n".join([f"watch-once failed with exit 1: {held}", *([] if self._old else [lock]), rest])
