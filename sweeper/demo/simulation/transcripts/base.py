"""What the transcript writers of the two CLIs have in common."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from sweeper.demo.simulation.clock import Clock, Ids

Json = Mapping[str, object]


class Transcript(ABC):
    """One agent's session files. As with the real CLIs, a session has no file until its first prompt."""

    def __init__(self, home: Path, cwd: str, clock: Clock, ids: Ids) -> None:
        self.home, self.cwd, self.clock, self.ids = home, cwd, clock, ids
        self.session_id = ""
        self.path = home
        self.fresh()

    @abstractmethod
    def fresh(self) -> None:
        """Begins a session with no context, in a new file."""

    @abstractmethod
    def resume(self) -> None:
        """Carries on in the same file, as a new process."""

    @abstractmethod
    def prompt(self, text: str, *, queued: bool = False) -> None:
        """Starts a turn. `queued` says that the text was enqueued earlier."""

    @abstractmethod
    def enqueue(self, text: str) -> None:
        """Records text that reaches the process during a turn. The model has not seen it."""

    @abstractmethod
    def absorb(self, text: str) -> None:
        """Joins enqueued text to the running turn."""

    @abstractmethod
    def shell_call(self, command: str) -> str:
        """Returns the call's id."""

    @abstractmethod
    def fleet_call(self, tool: str, arguments: Json) -> str:
        """Calls one of PinkyBot's own tools, and returns the call's id."""

    @abstractmethod
    def result(self, call_id: str, output: str) -> None: ...

    @abstractmethod
    def answer(self, text: str) -> None:
        """Ends the turn well."""

    @abstractmethod
    def api_error(self, *, rate_limit: bool) -> None: ...

    @abstractmethod
    def interrupt(self) -> None: ...

    def fleet_result(self, call_id: str, text: str) -> None:
        self.result(call_id, json.dumps({"result": text}, ensure_ascii=False, separators=(",", ":")))

    def append(self, record: Json) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")
        self.clock.touch(self.path)
