"""Finds the tmux pane in which an agent's own CLI runs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sweeper.config.agents import directory_name
from sweeper.core.clis import Cli
from sweeper.core.facts import OwnCli
from sweeper.live.clis import cli_of, is_shell, working_dir
from sweeper.live.processes import Process, ProcessTable
from sweeper.live.tmux import Pane


@dataclass(frozen=True)
class Address:
    agent_id: str
    agent: str
    cli: Cli | None
    working_dir: str | None
    tmux_target: str | None  # without one, the pane is found by the working directory
    clis: Sequence[OwnCli]

    @property
    def target(self) -> str | None:
        return self.tmux_target and self.tmux_target.replace("{agent}", directory_name(self.agent_id, self.agent))


@dataclass(frozen=True)
class Occupied:
    pane: Pane
    cli: Cli
    process: Process


@dataclass(frozen=True)
class NotFound:
    reason: str
    vacant: Pane | None = None  # the target, if it is sure that nothing but a shell runs there


def locate(address: Address, panes: Sequence[Pane], processes: ProcessTable) -> Occupied | NotFound:
    target, label = address.target, address.cli.label if address.cli else "CLI"
    if not target and not address.working_dir:
        return NotFound(f"{address.agent}'s working directory is not known; name its pane with tmux_target")
    # A window that is linked into several sessions is listed once for each.
    named = list({pane.id: pane for pane in panes if not target or pane.answers_to(target)}.values())
    if not named:
        return NotFound(f"tmux has no session or pane {target!r}; start the agent, or check tmux_target")
    server = processes.find(named[0].server_pid)
    if not isinstance(server, Process) or not server.name.startswith("tmux"):
        return NotFound("the processes of that tmux server cannot be seen; run sweeper beside it, as the same user")
    trees = {pane: _tree(pane, processes) for pane in named}
    running = [occupied for pane, tree in trees.items() for occupied in _outermost_clis(pane, tree)]
    alike = [occupied for occupied in running if _is_alike(occupied, address)]
    sure = {cli.pid: cli.sure for cli in address.clis}
    own = [occupied for occupied in alike if occupied.process.pid in sure]
    if len(own) == 1 and not (target or sure[own[0].process.pid]):
        where = f"pane {own[0].pane.name} may be another session's in the same directory"
        return NotFound(f"{where}; if it is {address.agent}'s, name it with tmux_target")
    if len(own) == 1:
        return own[0]
    if own:
        names = ", ".join(occupied.pane.name for occupied in own)
        return NotFound(f"{address.agent} could be in any of the panes {names}; name one with tmux_target")
    if alike:
        whose = f"pane {alike[0].pane.name} has a session that is not {address.agent}'s and did not replace it"
        return NotFound(f"{whose}; start the agent again where it ran, or resume its session")
    if not target:
        return NotFound(f"no pane runs {label} in {address.working_dir}; start the agent, or set tmux_target")
    if running:
        found = f"{running[0].cli.label} in {working_dir(running[0].process) or 'a folder that cannot be seen'}"
        return NotFound(f"pane {running[0].pane.name} runs {found}, which is not {address.agent}; check tmux_target")
    # Any other program, such as ssh or docker, may lead to a CLI that cannot be seen from here.
    vacant = all(pane.dead or (tree and all(map(is_shell, tree))) for pane, tree in trees.items())
    return NotFound(f"no {label} is running in pane {named[0].name}; start the agent", named[0] if vacant else None)


def _tree(pane: Pane, processes: ProcessTable) -> list[Process]:
    root = processes.find(pane.pid)
    return [root, *processes.descendants(pane.pid)] if isinstance(root, Process) and not pane.dead else []


def _outermost_clis(pane: Pane, tree: Sequence[Process]) -> list[Occupied]:
    """Lists a pane's outermost CLIs. A launcher starts the real program, and an agent may run another CLI as a tool."""
    by_pid = {process.pid: process for process in tree}

    def is_inside_a_cli(process: Process) -> bool:
        parent = by_pid.get(process.parent or 0)
        return bool(parent and (cli_of(parent) or is_inside_a_cli(parent)))

    return [Occupied(pane, cli, p) for p in tree if (cli := cli_of(p)) and not is_inside_a_cli(p)]


def _is_alike(occupied: Occupied, address: Address) -> bool:
    """Tells whether a pane's CLI fits the agent.

    A target is not taken on trust: pane ids are used again, and a person may start anything in a pane.
    """
    if address.cli and occupied.cli is not address.cli:
        return False
    return not address.working_dir or working_dir(occupied.process) == Path(os.path.realpath(address.working_dir))
