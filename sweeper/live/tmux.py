"""Talks to a tmux server that is already running. None of the commands used here starts one."""

import re
import subprocess
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sweeper.core.errors import SweeperError
from sweeper.live.screen import Screen, parse_screen

_PATIENCE = 5.0  # seconds
# Each of these takes Enter away from the CLI, or gives it to other panes too.
_OBSTACLES = {
    "pane_in_mode": "is in copy mode, or another of tmux's modes; leave that with q",
    "pane_input_off": "has its input switched off; switch it on with select-pane -e",
    "pane_synchronized": "shares its keys with other panes; switch synchronize-panes off",
}
_FIELDS = ("pane_id", "pid", "pane_pid", "pane_dead", *_OBSTACLES)
_FIELDS += ("session_name", "window_index", "pane_index", "window_name", "pane_current_command")


class TmuxError(SweeperError):
    """tmux is missing, or its server did not do what was asked."""


@dataclass(frozen=True)
class Pane:
    id: str
    server_pid: int
    pid: int
    dead: bool
    obstacle: str | None
    session: str
    window_index: str
    index: str
    window_name: str
    command: str

    @property
    def name(self) -> str:
        return f"{self.session}:{self.window_index}.{self.index}"

    def answers_to(self, target: str) -> bool:
        """Tells whether `target` names this pane.

        Whole names only: tmux itself would take `oak` for `oak-2`. It stores a dot in a session's name as `_`.
        """
        session, _, within = target.removeprefix("=").partition(":")
        windows = (self.window_index, self.window_name)
        places = ("", *windows, *(f"{window}.{self.index}" for window in windows))
        return target == self.id or (self.session in (session, session.replace(".", "_")) and within in places)


@dataclass(frozen=True)
class Tmux:
    socket: str | None  # a label, or a path
    environment: Mapping[str, str]

    def panes(self) -> list[Pane]:
        listing = self._run("list-panes", "-a", "-F", "\t".join(f"#{{{field}}}" for field in _FIELDS))
        rows = [row for line in listing.split("\n") if len(row := line.split("\t")) == len(_FIELDS)]
        return [_pane(dict(zip(_FIELDS, row, strict=True))) for row in rows]

    def screen(self, pane: Pane) -> Screen:
        """Captures a pane in one call, so that the cursor and the text are of the same moment."""
        cursor = ("display-message", "-p", "-t", pane.id, "#{cursor_x} #{cursor_y} #{pane_title}")
        header, _, captured = self._run(*cursor, ";", "capture-pane", "-p", "-e", "-t", pane.id).partition("\n")
        x, y, title = header.split(" ", 2)
        return parse_screen(captured, int(x), int(y), title)

    def load(self, text: str) -> str:
        """Puts text in a new buffer, and gives its name. No pane gets it yet."""
        name = f"sweeper-{uuid.uuid4().hex}"
        self._run("load-buffer", "-b", name, "-", given=text)
        return name

    def discard(self, buffer: str) -> None:
        with suppress(TmuxError):  # a paste has deleted it already
            self._run("delete-buffer", "-b", buffer)

    def paste(self, pane: Pane, buffer: str) -> bool:
        return self._if_unchanged(pane, f"paste-buffer -p -d -b {buffer} -t {pane.id}")

    def press_enter(self, pane: Pane) -> bool:
        return self._if_unchanged(pane, f"send-keys -t {pane.id} Enter")

    def _if_unchanged(self, pane: Pane, command: str) -> bool:
        """Runs a command only if the pane is unchanged.

        The server tests and acts in one step, so a CLI that has died to a shell since the capture gets nothing.
        """
        expected = {"pane_pid": str(pane.pid), "pane_current_command": re.sub("[#,}]", r"#\g<0>", pane.command)}
        differences = "".join(f"#{{?#{{==:#{{{field}}},{value}}},,x}}" for field, value in expected.items())
        differences += "".join(f"#{{?{flag},x,}}" for flag in ("pane_dead", *_OBSTACLES))
        then = f"{command} ; display-message -p done"
        return self._run("if-shell", "-F", "-t", pane.id, f"#{{==:{differences},}}", then).strip() == "done"

    def _run(self, *arguments: str, given: str = "") -> str:
        server = []
        if self.socket:
            server = ["-S", str(Path(self.socket).expanduser())] if "/" in self.socket else ["-L", self.socket]
        # $TMUX would pick the server that sweeper was started in. -u keeps UTF-8 whole where cron gives no locale.
        environment = {name: value for name, value in self.environment.items() if name not in ("TMUX", "TMUX_PANE")}
        try:
            done = subprocess.run(
                ["tmux", "-u", *server, *arguments],
                input=given.encode(),
                capture_output=True,
                env=environment,
                timeout=_PATIENCE,
            )
        except subprocess.TimeoutExpired:
            raise TmuxError(f"tmux did not answer within {_PATIENCE:.0f} s; look at its server") from None
        except OSError as error:
            raise TmuxError(f"tmux cannot be run ({error.strerror}); install it, or add its folder to PATH") from None
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise TmuxError(f"tmux says: {said}; check tmux_socket, and run sweeper as the fleet's user")
        return done.stdout.decode(errors="replace")


def _pane(fields: Mapping[str, str]) -> Pane:
    return Pane(
        id=fields["pane_id"],
        server_pid=int(fields["pid"]),
        pid=int(fields["pane_pid"] or 0),
        dead=fields["pane_dead"] == "1",
        obstacle=next((obstacle for flag, obstacle in _OBSTACLES.items() if fields[flag] == "1"), None),
        session=fields["session_name"],
        window_index=fields["window_index"],
        index=fields["pane_index"],
        window_name=fields["window_name"],
        command=fields["pane_current_command"],
    )
