"""Puts the status files, the locks and the panes together, for one agent at a time. What is unsure is left out."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cache
from pathlib import Path

from sweeper.config.recovery import AgentRecovery
from sweeper.core.clis import Cli
from sweeper.core.times import show_time
from sweeper.live.claude_code import read_status_files, status_of
from sweeper.live.clis import cli_of, is_server, working_dir
from sweeper.live.codex import Writers, find_writers
from sweeper.live.guard import Sight, read_screen
from sweeper.live.panes import Address, NotFound, Occupied, locate
from sweeper.live.presence import Activity, Presence
from sweeper.live.processes import Process, ProcessTable
from sweeper.live.survivors import Survivor, Tools, Unended, surviving_cli
from sweeper.live.tmux import Pane, Tmux, TmuxError
from sweeper.live.watched import Agent, Session

_BY_SIGHT = {Sight.EMPTY: Activity.IDLE, Sight.WORKING: Activity.WORKING, Sight.DIALOG: Activity.WAITING}
_LIVELIEST = (Activity.WAITING, Activity.WORKING, Activity.ALIVE, Activity.IDLE, Activity.DEAD)


class Observer:
    """Observes agents for one evaluation: it reads each folder and each tmux server once."""

    def __init__(
        self,
        homes: Mapping[str, tuple[Cli, Path]],
        processes: ProcessTable,
        environment: Mapping[str, str],
        now: datetime,
        ran_here: Collection[str] = (),
    ) -> None:
        self._processes, self._environment, self._now = processes, environment, now
        self._homes = {source: home for source, (_, home) in homes.items()}
        self._statuses = {
            source: read_status_files(home, processes, ran_here)
            for source, (cli, home) in homes.items()
            if cli is Cli.CLAUDE_CODE
        }
        self._everything = cache(processes.everything)
        self._writers = cache(lambda source: find_writers(self._homes[source], processes, self._everything()))
        self._panes = cache(self._list_panes)
        self._tools = Tools(processes, self._everything)

    def observe(self, agent: Agent, settings: AgentRecovery) -> list[Presence]:
        """Lists what is seen of an agent, at most one row for each session."""
        seen = {s.session_id: presence for s in agent.sessions if (presence := self._of_session(s))}
        others = list(self._unprompted(agent))
        if "tmux" in settings.route_names:
            for presence in self._in_pane(agent, settings, seen):
                if presence.session_id:
                    seen[presence.session_id] = presence
                else:
                    others.append(presence)
        return [*seen.values(), *others]

    def survivor(self, turn: Unended) -> Survivor | None:
        """Finds what keeps a turn from being over."""
        clis = [p for files in self._statuses.values() for p in files.seen if p.session_id == turn.session_id]
        for source in self._homes.keys() - self._statuses.keys():
            writers = self._writers(source)
            if (holder := writers.holders.get(turn.session_id)) and not turn.next_at:
                clis.append(_holding(writers, turn.session_id, holder, Activity.ALIVE))
        return self._tools.surviving(turn) or surviving_cli(turn, clis)

    def _of_session(self, session: Session) -> Presence | None:
        if session.cli is Cli.CODEX:
            return self._of_thread(session)
        files = self._statuses[session.source]
        own = [presence for presence in files.seen if presence.session_id == session.session_id]
        if not own:
            return None
        best = min(own, key=lambda p: (_LIVELIEST.index(p.state), -(p.since or self._now).timestamp()))
        # Two processes can have one session open. The later proves nothing about a turn of the earlier.
        starts = [presence.started_at for presence in own if presence.started_at]
        return replace(best, started_at=None if session.session_id in files.unseen else min(starts, default=None))

    def _of_thread(self, session: Session) -> Presence | None:
        writers, thread = self._writers(session.source), session.session_id
        if holder := writers.holders.get(thread):
            at_rest = session.outcome != "open" or session.ended_before(holder.started)
            return _holding(
                writers, thread, holder, Activity.IDLE if at_rest and not holder.stopped else Activity.ALIVE
            )
        if session.outcome == "open" and writers.was_cut_off(thread, session.version):
            detail = "the Codex that ran the thread is gone, and no other has it open"
            return Presence(
                session_id=thread,
                state=Activity.DEAD,
                detail=detail,
                path=str(writers.lock(thread)),
                locator="its holder",
                since=session.last_at,
            )
        return None

    def _unprompted(self, agent: Agent) -> Iterator[Presence]:
        """Finds a Claude Code that has taken the agent's place, and has no transcript of the agent's yet."""
        new = {cli.session_id for cli in agent.clis} - {session.session_id for session in agent.sessions}
        for presence in (presence for files in self._statuses.values() for presence in files.seen):
            if presence.session_id in new and presence.state is not Activity.DEAD:
                yield replace(presence, session_id=None)

    def _list_panes(self, socket: str | None) -> list[Pane]:
        try:
            return Tmux(socket, self._environment).panes()
        except TmuxError:  # the route's own check reports it
            return []

    def _in_pane(self, agent: Agent, settings: AgentRecovery, seen: Mapping[str, Presence]) -> Iterator[Presence]:
        address = Address(
            agent.agent_id,
            agent.agent,
            agent.cli,
            working_dir=agent.folder,
            tmux_target=settings.tmux_target,
            clis=agent.clis,
        )
        found = locate(address, self._panes(settings.tmux_socket), self._processes)
        if isinstance(found, Occupied) and (presence := self._on_screen(agent, found, settings.tmux_socket, seen)):
            yield presence
        pane = found.vacant if isinstance(found, NotFound) else found.pane
        if pane and address.target:  # only a target says that the agent runs there and nowhere else
            for session in agent.sessions:
                if session.outcome == "open" and session.session_id not in seen and self._is_deserted(session):
                    detail = self._desertion(pane, found, session)
                    yield Presence(
                        session.session_id,
                        state=Activity.DEAD,
                        detail=detail,
                        path="tmux",
                        locator=pane.name,
                        since=session.last_at,
                    )

    def _on_screen(
        self, agent: Agent, found: Occupied, socket: str | None, seen: Mapping[str, Presence]
    ) -> Presence | None:
        if any(status_of(self._homes[source], found.process) for source in self._statuses):
            return None  # its status file says it better
        try:
            sight = read_screen(Tmux(socket, self._environment).screen(found.pane), found.cli)
        except TmuxError:
            return None
        state = Activity.ALIVE if found.process.stopped else _BY_SIGHT.get(sight, Activity.ALIVE)
        started, newest = found.process.started, next(iter(agent.sessions), None)
        detail = f"{found.cli.label} (pid {found.process.pid}) shows {sight}"
        presence = Presence(
            session_id=None,
            state=state,
            detail=detail,
            path="tmux",
            locator=found.pane.name,
            since=self._now,
            started_at=started,
        )
        if state not in (Activity.WORKING, Activity.WAITING):
            return presence
        # A screen does not say since when. A dialog is as old as the silence of its turn, or of a CLI with no turn yet.
        thread = seen.get(newest.session_id) if newest else None
        may_show_it = thread.state is Activity.ALIVE if thread else newest and not newest.ended_before(started)
        if newest and newest.outcome == "open" and may_show_it:
            return replace(presence, session_id=newest.session_id, since=newest.last_at, started_at=None)
        return replace(presence, since=started) if not newest or newest.ended_before(started) else presence

    def _is_deserted(self, session: Session) -> bool:
        """Tells whether no process on this machine is old enough to be running its turn."""
        if session.cli is Cli.CODEX and self._writers(session.source).is_released(session.session_id, session.version):
            return True
        if session.cli is Cli.CLAUDE_CODE and session.session_id in self._statuses[session.source].foreign:
            return False
        return not any(_could_run(process, session) for process in self._everything())

    def _desertion(self, pane: Pane, found: Occupied | NotFound, session: Session) -> str:
        root = self._processes.find(pane.pid)
        if isinstance(root, Process) and session.ended_before(root.started):
            return f"the pane was created at {show_time(root.started)}, after the turn's last sign of life"
        if isinstance(found, Occupied):
            return f"the {found.cli.label} in the pane, started at {show_time(found.process.started)}, does not have it"
        return f"no {session.cli.label} is running in the pane"


def _holding(writers: Writers, thread: str, holder: Process, state: Activity) -> Presence:
    detail = f"Codex (pid {holder.pid}), started at {show_time(holder.started)}, has the thread open"
    return Presence(thread, state, detail, str(writers.lock(thread)), "its holder", started_at=holder.started)


def _could_run(process: Process, session: Session) -> bool:
    if cli_of(process) is not session.cli or session.ended_before(process.started):
        return False
    folder = working_dir(process)
    return is_server(process) or not folder or not session.working_dir or folder.is_relative_to(session.working_dir)
