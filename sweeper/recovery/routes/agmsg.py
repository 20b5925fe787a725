"""Sends through agmsg's own send.sh.

It is for work that was read and then lost: a copy of unread work would arrive twice.
"""

import html
import json
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from sweeper.core.clis import Cli
from sweeper.core.errors import SourceError, first_line
from sweeper.core.facts import WorkFacts
from sweeper.core.incidents import SendStatus
from sweeper.recovery.message import Message, write_pointer
from sweeper.recovery.routes.base import Condition, Readiness, Receipt, Route
from sweeper.sources.readers.sqlite_open import ChangedError, open_database

# Once a recipient's unread bodies total about 128 KiB, agmsg silently delivers none of them.
_LARGEST_BODY = 64 * 1024
_LONGEST_LINE = 500  # Claude Code cuts each line of a Monitor there, and the watcher prints a message as one line
_LOOK_BACK = 5  # messages. history.sh fails if those that it lists total 128 KiB.
_INHERITED = ("HOME", "LANG", "LC_", "LOGNAME", "PATH", "TMPDIR", "USER", "AGMSG_")
_STORE_LOCKED = 13


class AgmsgRoute(Route):
    name = "agmsg"
    shares = "the store, and the recipient's watcher or bridge"
    most_bytes = 25_000  # Claude Code shows 30,000 characters of a command's output

    @property
    def _root(self) -> Path:
        assert self.setup.fleet
        return self.setup.fleet.path

    @property
    def _script(self) -> Path:
        return self._root / "scripts" / "send.sh"

    @property
    def _role(self) -> tuple[str, str]:
        team, _, name = self.setup.agent.agent.partition("/")
        return team, name

    def check(self) -> Readiness:
        agent = self.setup.agent
        if not self._script.is_file():
            return Readiness(Condition.UNSET, f"{self._script} is missing; give the path of the install itself")
        if (self._root / "db").stat().st_uid != os.geteuid():
            # Files that another user leaves beside the store can shut agmsg's own writers out.
            return Readiness(Condition.UNSET, f"{self._root} is another user's; run sweeper as that user")
        if not self._bash():
            return Readiness(Condition.UNSET, "bash is not on PATH; add its folder")
        if not self._on_roster():
            return Readiness(Condition.DOWN, f"{agent.agent} is not on its team's roster; have it join again")
        if agent.hindrance == "unreachable":
            return Readiness(Condition.DOWN, f"{agent.error or 'nothing is listening for it'}; start it again")
        if agent.refuses_turns:
            why = "its bridge's last turn was refused, and it would lose a copy too; it must first start a turn"
            return Readiness(Condition.LATER, why)
        if self._awaits_upgrade():
            return Readiness(Condition.DOWN, "a send would upgrade the store, which marks all unread messages read")
        return Readiness(Condition.READY, f"send.sh is there, and {agent.agent} is on its team's roster")

    def send(self, message: Message) -> Receipt:
        text = message.text
        if self._may_be_cut(text):
            if self._may_be_cut(pointer := write_pointer(message, self._look_up(message))):
                return Receipt(SendStatus.FAILED, "even a pointer to it would be cut; give the install a shorter path")
            text = f"{pointer}\n{text}"
        body = text.encode(errors="replace").replace(b"\0", b"")
        if len(body) > _LARGEST_BODY:
            return Receipt(SendStatus.FAILED, f"at {len(body) // 1024} KiB it could jam the inbox; send it by hand")
        team, name = self._role
        # sweeper is on no roster, so that nobody can write to it. --force skips the check of the recipient too.
        arguments = [word.encode() for word in (team, self.setup.recovery.sender, name)] + [body, b"--force"]
        with tempfile.TemporaryFile() as output:
            try:
                process = subprocess.Popen(
                    [self._bash() or "bash", self._script, *arguments],
                    cwd=self._root,
                    env=self._environment(message),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=output,
                    start_new_session=True,
                )
                status = process.wait(self.setup.recovery.timeout.total_seconds())
            except OSError as error:
                return Receipt(SendStatus.FAILED, f"send.sh could not be run: {first_line(error)}")
            except subprocess.TimeoutExpired:
                # It is left to finish: killed while it holds the jsonl store's lock, it would block every later send.
                return Receipt(SendStatus.UNKNOWN, f"send.sh (pid {process.pid}) had not finished in time")
            output.seek(0)
            return _receipt(status, output.read(4096).decode(errors="replace"))

    def how_to_answer(self, work: WorkFacts) -> str:
        """Says how to answer with send.sh. send.sh takes the team and the name apart."""
        team, _, name = (work.sender or "").partition("/")
        return f"Send your answer to {name} in team {team}" if name else super().how_to_answer(work)

    def _may_be_cut(self, text: str) -> bool:
        """Tells whether a message may reach the agent cut short.

        Only Codex is known to take in a whole message. The line is measured at its longest: escaped, in UTF-16.
        """
        team, name = self._role
        line = f"2000-01-01T00:00:00Z | {team} | {self.setup.recovery.sender} → {name} | {text}"
        shown = html.escape(line, quote=False).replace("\n", "\\n").replace("\t", "\\t")
        return self.setup.agent.cli != Cli.CODEX and len(shown.encode("utf-16-le", "replace")) // 2 > _LONGEST_LINE

    def _look_up(self, message: Message) -> str:
        """Returns the command that prints a message whole.

        The store has the whole text, and an agent that may run send.sh may run history.sh.

        A file elsewhere would be another copy of any secret, and could stop the agent at a permission prompt.
        """
        history = [str(self._script.with_name("history.sh")), *self._role, str(_LOOK_BACK)]
        return f"{shlex.join(history)} | grep -F {message.markers[0]}"

    def _bash(self) -> str | None:
        return shutil.which("bash", path=self.setup.environment.get("PATH", os.defpath))

    def _environment(self, message: Message) -> dict[str, str]:
        """Returns the storage variables for send.sh.

        Cron lacks the fleet's storage variables, and a shell may have another install's. The files decide.
        """
        environment = {name: value for name, value in self.setup.environment.items() if name.startswith(_INHERITED)}
        environment["AGMSG_STORAGE_PATH"] = str((self._root / "db").resolve())
        origins = [origin.file for enclosure in message.enclosures if (origin := enclosure.planned_send.work.origin)]
        jsonl = origins[-1].endswith(".jsonl") if origins else (self._root / "db" / "events.jsonl").exists()
        return {"PATH": os.defpath, **environment, "AGMSG_STORAGE_DRIVER": "jsonl" if jsonl else "sqlite"}

    def _on_roster(self) -> bool:
        team, name = self._role
        try:
            return name in json.loads((self._root / "teams" / team / "config.json").read_bytes())["agents"]
        except (OSError, ValueError, LookupError, TypeError):
            return False

    def _awaits_upgrade(self) -> bool:
        """Tells whether the scripts are from 1.2 or later, and have not yet touched a store from before it."""
        store = self._root / "db" / "messages.db"
        if not (self._root / "scripts" / "drivers" / "storage").is_dir() or not store.is_file():
            return False
        try:
            with open_database(store) as database:
                upgraded = database.fetch("SELECT 1 FROM sqlite_master WHERE name = 'events'")
                return not upgraded and bool(database.fetch("SELECT 1 FROM messages WHERE read_at IS NULL LIMIT 1"))
        except (ChangedError, SourceError):
            return False  # agmsg itself is at work on it, or send.sh will fail on it too


def _receipt(status: int, errors: str) -> Receipt:
    if status == 0:
        return Receipt(SendStatus.SENT, "send.sh stored it")
    if status < 0 or status > 128:
        return Receipt(SendStatus.UNKNOWN, "send.sh was killed while it ran")
    silence = "the store stayed locked" if status == _STORE_LOCKED else "it said nothing; look for db/events.jsonl.lock"
    said = errors.strip().partition("\n")[0].rstrip(".")[:200]
    return Receipt(SendStatus.FAILED, f"send.sh exited with {status}: {said or silence}")
