"""Tells which process is an agent's CLI."""

import os
import re
from pathlib import Path, PurePath

from sweeper.core.clis import Cli
from sweeper.live.processes import Process, ProcessTable

_INTERPRETER = re.compile(r"node|nodejs|bun|python[\d.]*", re.IGNORECASE)
_SHELLS = {"sh", "ash", "bash", "dash", "zsh", "fish", "ksh", "csh", "tcsh"}


_PROGRAMS = {
    Cli.CLAUDE_CODE: re.compile(r"(^|/)(claude(\.exe|-[\d.]+)?|claude/versions/[^/]+|claude-code/cli\.js)$"),
    Cli.CODEX: re.compile(r"(^|/)codex(\.js|-(x86_64|aarch64)-[\w-]+)?$"),
}


def cli_of(process: Process) -> Cli | None:
    """Tells which CLI a process is.

    It goes by the program, or an interpreter's script. Other arguments say nothing: `vim claude` is no CLI.
    """
    program, *arguments = process.command or (process.name,)
    if _INTERPRETER.fullmatch(PurePath(program).name):
        program = next((argument for argument in arguments if not argument.startswith("-")), "")
    return next((cli for cli, pattern in _PROGRAMS.items() if pattern.search(program)), None)


def launcher(process: Process, processes: ProcessTable) -> Process:
    """Finds the script that started the real program, or the program itself if none did."""
    parent = processes.find(process.parent or 0)
    if isinstance(parent, Process) and cli_of(parent) and cli_of(parent) is cli_of(process) and not is_server(parent):
        return launcher(parent, processes)
    return process


def is_server(process: Process) -> bool:
    """Tells whether it is a server, which runs the threads of any folder and has no terminal."""
    return "app-server" in process.command


def is_shell(process: Process) -> bool:
    return process.name in _SHELLS


def working_dir(process: Process) -> Path | None:
    """Finds the folder that a CLI works in. Codex can be told to work somewhere other than where it was started."""
    if not process.working_dir:
        return None
    told = re.search(r"\0(?:-C\0?|--cd[\0=])([^\0]+)", "\0".join(process.command))
    elsewhere = told[1] if told and cli_of(process) is Cli.CODEX else ""
    return Path(os.path.realpath(Path(process.working_dir, elsewhere)))
