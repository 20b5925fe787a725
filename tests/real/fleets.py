"""Two ways in which the real CLIs are given work that sweeper knows for a fleet's."""

import shlex
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from sweeper.demo.simulation.agmsg.install import Agmsg
from sweeper.demo.simulation.agmsg.member import Mode
from tests.real.clis import ClaudeCode

TEAM = "crew"


def paste_from(sender, cli, text):
    """As PinkyBot hands a message to a CLI in tmux. sweeper knows it by its header, with no store."""
    cli.prompt(f"[agent | {sender} | internal | {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC]\n{text}")


class Crew:
    """A team in a simulated agmsg install, on the real clock. Its members are real, and listen through a Monitor."""

    def __init__(self, box):
        self._box = box
        self._agmsg = Agmsg(box.home, live=True)
        self._team = self._agmsg.team(TEAM)
        self.root = self._agmsg.root
        send = shlex.join([sys.executable, "-m", "sweeper.demo.simulation.agmsg.send", str(self.root), "EVENTS"])
        (self.root / "scripts/send.sh").write_text(f'exec {send} "$(date -u +%FT%TZ)" "$@"\n')
        watch = shlex.join([sys.executable, str(Path(__file__).with_name("watcher.py")), str(self.root), TEAM])
        (self.root / "scripts/watch.sh").write_text(f'#!/bin/sh\nexec {watch} "$@"\n')
        (self.root / "scripts/watch.sh").chmod(0o755)
        (box.home / ".claude/commands").mkdir(parents=True)
        (box.home / ".claude/commands/agmsg.md").write_text(f"Monitor this: {self.root}/scripts/watch.sh $ARGUMENTS\n")

    def join(self, name):
        member = self._team.join(name, mode=Mode.OFF)
        cli = ClaudeCode(self._box, name, member.project)
        cli.start()
        self.listen(cli)
        return cli

    def listen(self, cli):
        """A person types `/agmsg actas NAME`: the session takes the role, and its model starts the watcher."""
        member, status = self._team.members[cli.name], cli.status()
        member.session, member.pid = status["sessionId"], status["pid"]
        self._agmsg.clock.move_to(datetime.now(UTC))
        member.record_role()
        member.take_lock()
        self._agmsg.run.write(f"cc-instance.{member.pid}", member.token)
        cli.prompt(f"/agmsg actas {cli.name}", arrives_as="Monitor this")
        cli.until((self.root / f"run/watch.{member.token}.pid").exists, "its watcher runs")

    def send(self, sender, recipient, text):
        command = ["bash", self.root / "scripts/send.sh", TEAM, sender.name, recipient.name, text]
        subprocess.run(command, env=self._box.environment, check=True, capture_output=True)
