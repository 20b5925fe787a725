"""Says whose each session is, in `seats`, and which running CLIs may be given an agent's work, in `facts.own_clis`."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from sweeper.core.clis import Cli
from sweeper.core.times import system_clock
from sweeper.live.clis import working_dir
from sweeper.live.processes import Process, ProcessTable
from sweeper.live.runs import CliFinder, Sighting, Thread
from sweeper.live.seat_book import Entry, SeatBook
from sweeper.live.succession import FIRST, Stay, can_replace, intrudes, is_unrivalled, take_seats
from sweeper.model.engine import Engine, Row, builtin_sql, read_facts

_DIRECTORY = "dir:"  # opens the id of an agent that no fleet has
_KEPT = timedelta(days=30)  # a session that never had a transcript is remembered for so long


@dataclass(frozen=True)
class _Session:
    session_id: str
    claimant: str  # the agent whose it is, unless it ran beside that agent's own
    first_at: datetime
    last_at: datetime
    named: bool = False
    guessed: bool = False  # its fleet's agents share directories, and nothing names it
    working_dir: str | None = None
    continues: str | None = None
    outcome: str | None = None
    source: str | None = None
    version: str | None = None
    prompted: bool = True


@dataclass(frozen=True)
class _Seated:
    agent_id: str
    folder: str | None
    stay: Stay
    sighting: Sighting | None


def record_seats(engine: Engine, book: SeatBook | None = None, processes: ProcessTable | None = None) -> None:
    """Records whose each session is.

    Needs the model's step `claimed_sessions`. Without `processes`, or in a copy, it goes by transcripts alone.
    """
    book = book or SeatBook({})
    sessions = {s.session_id: s for s in read_facts(engine, _Session, builtin_sql("live/stays.sql"))}
    # Processes keep the real time, whatever time the sweep is held at.
    finder = CliFinder(processes, min(engine.now, system_clock())) if processes and engine.live else None
    sightings = _sightings(engine, finder, sessions, book) if finder else {}
    sessions |= {s.session_id: s for s in _unprompted(engine, sightings, sessions)}
    entries = _updated(engine, book, sessions, sightings)
    groups: dict[str, list[Stay]] = defaultdict(list)
    for name, session in sessions.items():
        groups[session.claimant].append(_stay(session, entries[name], sightings.get(name)))
    taken, seated = {name: entry.seat for name, entry in entries.items() if entry.seat is not None}, []
    for claimant, stays in groups.items():
        seats = take_seats(stays, taken)
        for stay in stays:
            session, seat = sessions[stay.session_id], seats[stay.session_id]
            agent_id = claimant if seat == FIRST else f"{_DIRECTORY}{session.working_dir}#{seat}"
            seated.append(_Seated(agent_id, session.working_dir, stay, sightings.get(stay.session_id)))
            if session.prompted and not session.named:
                entries[stay.session_id] = replace(entries[stay.session_id], seat=seat, claimant=claimant)
    engine.insert("facts.seats", [_row(one, sessions) for one in seated])
    if finder:
        engine.insert("facts.own_clis", list(_own_clis(engine, seated, finder)))
    book.save({name: entry for name, entry in entries.items() if _is_worth_keeping(entry, engine.now)})


def is_agents_session(engine: Engine, agent_id: str, session_id: str) -> bool:
    """Tells whether a session that is starting in an agent's directory is that agent's, or has replaced it."""
    return bool(engine.rows(builtin_sql("live/is_agents.sql"), agent_id, session_id)[0]["is_agents"])


def _sightings(
    engine: Engine, finder: CliFinder, sessions: Mapping[str, _Session], book: SeatBook
) -> dict[str, Sighting]:
    found: list[Sighting] = []
    for source in engine.rows("SELECT source, kind, path FROM facts.sources"):
        if source["kind"] == Cli.CLAUDE_CODE:
            found += finder.claude_code(Path(source["path"]))
        elif source["kind"] == Cli.CODEX:
            threads = {
                name: Thread(s.working_dir, s.version, s.first_at, s.last_at, book.entries.get(name, Entry()).run)
                for name, s in sessions.items()
                if s.source == source["source"]
            }
            found += finder.codex(Path(source["path"]), threads)
    # A session that was resumed has a status file for each process. The newest that is alive has it now.
    return {s.session_id: s for s in sorted(found, key=lambda s: (s.in_use, s.run.began.timestamp() if s.run else 0))}


def _unprompted(
    engine: Engine, sightings: Mapping[str, Sighting], sessions: Mapping[str, _Session]
) -> Iterator[_Session]:
    """Yields the sessions that have no transcript yet. A Claude Code has no transcript until its first prompt."""
    for name, seen in sightings.items():
        if name not in sessions and seen.in_use and seen.run and seen.working_dir:
            (claim,) = engine.rows(builtin_sql("live/claimant.sql"), name, seen.working_dir)
            began = seen.run.began
            yield _Session(
                name,
                claim["claimant"],
                began,
                began,
                named=claim["named"],
                working_dir=seen.working_dir,
                prompted=False,
            )


def _updated(
    engine: Engine, book: SeatBook, sessions: Mapping[str, _Session], sightings: Mapping[str, Sighting]
) -> dict[str, Entry]:
    entries = dict.fromkeys(sessions, Entry()) | dict(book.entries)
    for name, seen in sightings.items():
        known = entries.get(name, Entry())
        if seen.run and (seen.in_use or not known.run or seen.run.until > known.run.until):
            entries[name] = replace(known, run=seen.run, ran_here=seen.run.process if seen.pid else known.ran_here)
    for name, session in sessions.items():
        # To have been the first in its directory does not make it the fleet's agent there.
        if session.guessed and entries[name].seat == FIRST and entries[name].claimant != session.claimant:
            entries[name] = replace(entries[name], seat=None)
    housed = [s for s in sessions.values() if s.prompted and not s.named and not s.guessed]
    for session in housed:
        if book.one_seat_until and session.first_at <= book.one_seat_until:
            entries[session.session_id] = replace(entries[session.session_id], seat=FIRST)
    unsure = [s.session_id for s in housed if not s.claimant.startswith(_DIRECTORY) and not entries[s.session_id].given]
    for row in engine.rows(builtin_sql("live/given.sql"), unsure) if unsure else ():
        entries[row["session_id"]] = replace(entries[row["session_id"]], given=True)
    return entries


def _stay(session: _Session, entry: Entry, seen: Sighting | None) -> Stay:
    return Stay(
        session_id=session.session_id,
        first_at=session.first_at,
        last_at=session.last_at,
        prompted=session.prompted,
        outcome=session.outcome,
        continues=session.continues,
        given=session.named or entry.given,
        run=entry.run,
        running=bool(seen and seen.pid),
        open_panes=seen.open_panes if seen else {},
    )


def _row(one: _Seated, sessions: Mapping[str, _Session]) -> Row:
    beside = one.agent_id != sessions[one.stay.session_id].claimant
    return {"session_id": one.stay.session_id, "agent_id": one.agent_id, "beside": beside, "running": one.stay.running}


def _is_worth_keeping(entry: Entry, now: datetime) -> bool:
    return entry.seat is not None or bool(entry.run and now - entry.run.until < _KEPT)


def _own_clis(engine: Engine, seated: Sequence[_Seated], finder: CliFinder) -> Iterator[Row]:
    by_agent: dict[str, list[_Seated]] = defaultdict(list)
    by_folder: dict[str | None, list[_Seated]] = defaultdict(list)
    for one in seated:
        by_agent[one.agent_id].append(one)
        by_folder[one.folder].append(one)
    known = {one.sighting.pid for one in seated if one.sighting}
    unknown = [(process, working_dir(process)) for process in finder.clis if process.pid not in known]
    fleet = {row["agent_id"]: row for row in engine.rows("SELECT agent_id, working_dir, shares_dir FROM fleet_agents")}
    for agent_id in by_agent.keys() | fleet.keys():
        own, registered = by_agent[agent_id], fleet.get(agent_id, {})
        stays = [one.stay for one in own]
        folder = _real(registered.get("working_dir")) or next((one.folder for one in own), None)
        neighbours = [one for one in by_folder[folder] if one.agent_id != agent_id]
        in_use = [one for one in own if one.sighting and one.sighting.in_use and not intrudes(one.stay, stays)]
        if registered.get("shares_dir"):  # its fleet names its sessions, but not at once
            unnamed = (one for one in neighbours if one.agent_id.startswith(_DIRECTORY) and one.stay.running)
            in_use += [one for one in unnamed if (stays or not one.stay.prompted) and can_replace(one.stay, stays)]
        for one in in_use:
            pid = one.sighting and one.sighting.pid
            yield {"agent_id": agent_id, "session_id": one.stay.session_id, "pid": pid, "sure": True}
        for process, place in unknown:
            if not folder or place == Path(_real(folder) or ""):
                stranger = finder.stranger(process)
                if can_replace(stranger, stays) or _may_run_last(process, stays, finder.released):
                    sure = is_unrivalled(stranger, stays, [one.stay for one in neighbours])
                    yield {"agent_id": agent_id, "pid": process.pid, "sure": sure}


def _may_run_last(process: Process, stays: Sequence[Stay], released: Collection[str]) -> bool:
    """Tells whether a CLI that does not say which session it has may have the agent's last."""
    last = max(stays, key=lambda stay: stay.until)
    if any(stay.running for stay in stays) or last.session_id in released:
        return False
    return not last.run or "resume" in process.command


def _real(folder: str | None) -> str | None:
    return os.path.realpath(folder) if folder and "\0" not in folder else None
