"""A small terminal program that is drawn like Claude Code or Codex, by the name that it is run under.

Arguments: a log file, the state to start in, and what a paste does to it. It logs each paste and key as a JSON line.
"""

import json
import os
import re
import signal
import sys
import tty
from pathlib import Path

CODEX = Path(sys.argv[0]).name == "codex"
MARKER = "› " if CODEX else "❯\xa0"
RULE = "─" * 60
INPUT = re.compile(rb"\x1b\[200~(.*?)\x1b\[201~|([^\x1b])", re.DOTALL)


def draw(state, composer):
    if state == "dialog":
        lines = ["Delete the ledger?", f" {MARKER[0]} 1. Yes", "   2. No", "", " esc to cancel"]
    elif state == "strange":
        lines = ["A new version is out."]
    else:
        shown = f"[Pasted text #1 +{composer.count(chr(10))} lines]" if composer.count("\n") > 2 else composer
        rows = (MARKER + shown.replace("\n", "\n  ")).split("\n")
        status = "✻ Thinking… (2s • esc to interrupt)" if state == "busy" else "Ready."
        lines = [status, RULE, *rows, RULE, "  ? for shortcuts"]
        lines[2] += "" if composer else "\x1b[2mAsk me\x1b[0m"
        lines[-1] += f"\x1b[{len(rows) + 2};{len(rows[-1]) + 1}H"
    os.write(1, ("\x1b[?2004h\x1b[H\x1b[2J" + "\r\n".join(lines)).encode())


def main(log, state, on_paste):
    def note(kind, text):
        with Path(log).open("a") as file:
            file.write(json.dumps([kind, text]) + "\n")

    tty.setraw(0)
    composer, unread = "my own note" if state == "draft" else "", b""
    draw(state, composer)
    while data := os.read(0, 65536):
        unread += data
        while found := INPUT.match(unread):
            unread = unread[found.end() :]
            if found[1] is not None:
                pasted = found[1].decode().replace("\r", "\n")
                composer += ("typed meanwhile " if on_paste == "typing" else "") + pasted
                state = on_paste if on_paste in ("dialog", "busy", "strange") else state
                draw(state, composer)
                note("paste", pasted)
                if on_paste == "die":
                    os.kill(os.getpid(), signal.SIGKILL)
            else:
                note("key", found[2].decode("latin-1"))
                if found[2] == b"\r" and on_paste != "deaf":
                    composer, state = "", "busy"
                draw(state, composer)


if __name__ == "__main__":
    main(*sys.argv[1:4])
