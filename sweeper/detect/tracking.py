"""Follows incidents from sweep to sweep: gives each a lasting id, and closes it only on evidence."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import count

from sweeper.core.facts import WorkFacts, WorkState
from sweeper.core.incidents import Action, Incident, Remedy, Severity, Status, Tracked
from sweeper.core.safe_text import as_sentence
from sweeper.core.times import show_duration
from sweeper.detect.rules import RuleBook
from sweeper.store.clock import ClockHistory


@dataclass(frozen=True)
class View:
    """What this sweep could see."""

    now: datetime
    lookback: timedelta
    sources: Collection[str]
    blind: Collection[str]
    failed_rules: Collection[str]
    addressed: Collection[str] = ()  # the sources whose server it asked
    peers: Collection[str] = ()  # the states that it looked at
    by_hand: bool = False  # it was given folders, so it may not know every peer and address
    work: Mapping[str, WorkFacts] = field(default_factory=dict)  # what the open incidents list, by id
    switched_off: Collection[str] = ()  # the open incidents whose rule is no longer enabled
    clock: ClockHistory | None = None  # of a live sweep

    def has_aged_out(self, incident: Incident) -> bool:
        return incident.last_at < (self.clock.believed if self.clock else self.now) - self.lookback


@dataclass(frozen=True)
class Update:
    open: list[Tracked]
    closed: list[Tracked]


def track(
    found: list[Tracked], known: list[Tracked], view: View, book: RuleBook, is_taken: Callable[[str], bool]
) -> Update:
    """Matches findings to open incidents, and opens and closes the rest.

    `known` are the ledger's open incidents; `is_taken` says whether it has ever used an id.
    """
    pairs, unmatched = _pair(found, known)
    current = [
        _identify(_retitled(tracked, pairs.get(place), book), pairs.get(place), is_taken)
        for place, tracked in enumerate(found)
    ]
    closed = []
    for tracked in unmatched:
        incident = tracked.incident
        if _passed_over(tracked, view, book):
            # Not swept this time, so not judged, and not shown. A source that is no longer given at all ages out.
            if view.has_aged_out(incident):
                closed.append(_close(tracked, [], view, book))
        elif _out_of_sight(incident, view):
            reason = "It cannot be judged until its sources can be read again."
            current.append(_changed(tracked, Remedy(Action.NOTIFY, reason)))
        elif _hidden_by_clock(incident, view):
            reason = "It cannot be judged, since the clock has gone back to before it was found. Check the clock."
            current.append(_changed(tracked, Remedy(Action.NOTIFY, reason)))
        else:
            judged = _close(tracked, current, view, book)
            (current if judged.incident.status is Status.OPEN else closed).append(judged)
    return Update(current, closed)


def _pair(found: list[Tracked], known: list[Tracked]) -> tuple[dict[int, Incident], list[Tracked]]:
    """Pairs findings with known incidents.

    By the rule's key, or else by a shared item: a key may move as a streak grows or its start expires.
    """
    by_key = {(tracked.incident.rule, tracked.key): tracked for tracked in known}
    pairs = {
        place: old.incident
        for place, tracked in enumerate(found)
        if (old := by_key.pop((tracked.incident.rule, tracked.key), None))
    }
    by_item = {mark: key for key, tracked in by_key.items() for mark in _marks(tracked.incident)}
    for place, tracked in enumerate(found):
        key = next((by_item[mark] for mark in _marks(tracked.incident) if by_item.get(mark) in by_key), None)
        if key and place not in pairs:
            pairs[place] = by_key.pop(key).incident
    return pairs, list(by_key.values())


def _marks(incident: Incident) -> Iterator[tuple[str, bool, str]]:
    # An alarm that ends in a note about the same items has resolved; it has not become that note.
    return ((incident.rule, incident.severity is Severity.INFO, item.id) for item in incident.items)


def _retitled(tracked: Tracked, old: Incident | None, book: RuleBook) -> Tracked:
    """Keeps the old title while the same work is delivered again: its notes then tell of that, and not of the cause."""
    incident, rule = tracked.incident, book.rules.get(tracked.incident.rule)
    recovering = rule and rule.header.follows_work and incident.remedy.action is Action.WAIT
    if old and recovering and {item.id for item in incident.items} <= {item.id for item in old.items}:
        return replace(tracked, incident=replace(incident, title=old.title))
    return tracked


def _identify(tracked: Tracked, old: Incident | None, is_taken: Callable[[str], bool]) -> Tracked:
    incident = tracked.incident
    if old:
        return replace(
            tracked,
            incident=replace(incident, id=old.id, opened_at=old.opened_at, since=min(old.since, incident.since)),
        )
    # The same evidence gives the same id in any state. A cause that returns after it was closed is a new incident.
    ids = (hashlib.sha256(f"{incident.rule}|{tracked.key}|{n}".encode()).hexdigest()[:10] for n in count())
    return replace(tracked, incident=replace(incident, id=next(i for i in ids if not is_taken(i))))


def _passed_over(tracked: Tracked, view: View, book: RuleBook) -> bool:
    """Tells whether this sweep could not have seen an incident's source.

    A sweep that is given folders shares the config's state, but knows no peer and no server's address.
    """
    incident = tracked.incident
    if view.by_hand and _was_not_asked(tracked, view, book):
        return True
    # Two fleets may share a CLI's home. To sweep one says nothing of the other's agents.
    fleets = {agent_id.partition("/")[0] for agent_id in incident.agent_ids}.intersection(incident.sources)
    sources = fleets or set(incident.sources)
    return bool(sources) and sources.isdisjoint(view.sources)


def _was_not_asked(tracked: Tracked, view: View, book: RuleBook) -> bool:
    """Tells whether it is of a silent peer or server that this sweep has no address for."""
    incident, header = tracked.incident, book.headers.get(tracked.incident.rule)
    if not (header and header.probes):
        return False
    if not incident.sources:
        return tracked.key.removeprefix("peer ") not in view.peers
    by_address = any(evidence.locator == "GET" for evidence in incident.evidence)
    return by_address and set(incident.sources).isdisjoint(view.addressed)


def _out_of_sight(incident: Incident, view: View) -> bool:
    if incident.rule in view.failed_rules:
        return True
    # One that concerns no agent is about the source itself, and its absence is the evidence.
    return bool(incident.agent_ids) and any(name in view.blind or name not in view.sources for name in incident.sources)


def _hidden_by_clock(incident: Incident, view: View) -> bool:
    """Tells whether a wrong clock may hide an incident.

    Nothing is overdue by a clock that is behind. But work that is settled is so by any clock.
    """
    settled = [item.id in view.work and view.work[item.id].is_settled for item in incident.items]
    is_behind = bool(view.clock and view.clock.is_behind) and incident.opened_at > view.now
    return is_behind and not (settled and all(settled))


def _close(tracked: Tracked, current: list[Tracked], view: View, book: RuleBook) -> Tracked:
    """Closes an incident that no rule finds any more. It stays open if it follows work that is not settled yet."""
    incident, rule = tracked.incident, book.rules.get(tracked.incident.rule)
    works = [view.work[item.id] for item in incident.items if item.id in view.work]
    ids = {item.id for item in incident.items} | {work.newer_copy for work in works}
    loud = (t.incident for t in current if t.incident.severity is not Severity.INFO)
    follows = bool(rule and rule.header.follows_work) and incident.severity is not Severity.INFO
    # A cause that has passed, as when a server is back, has resolved. It is no part of the losses that it left.
    # Nor is an artifact that has come any part of the scheduler's fault that delayed it.
    has_come = any(work.kind == "expectation" for work in works) and all(work.is_settled for work in works)
    effects = rule.header.absorbs if rule and (has_come or not rule.header.follows_work) else ()
    heir = next((o for o in loud if o.rule not in effects and any(item.id in ids for item in o.items)), None)
    # A person's word or a re-send is the better reason under any rule, but neither mends a scheduler.
    mended = [work.kind != "wake" and work.stage in ("closed", "recovered") for work in works]
    if heir:
        status, resolution = Status.MERGED, f"It is now part of incident {heir.id} ({heir.rule})."
    elif works and (follows or all(mended)) and len(works) == len(incident.items) and all(w.is_settled for w in works):
        status, resolution = Status.RESOLVED, _account_of(works)
    elif view.has_aged_out(incident):
        status, resolution = Status.EXPIRED, f"Nothing more was seen of it for {show_duration(view.lookback)}."
    elif not rule or incident.id in view.switched_off:
        status, resolution = Status.EXPIRED, f"Its rule was {'switched off' if rule else 'removed'}."
    elif _was_not_asked(tracked, view, book):
        status, resolution = Status.EXPIRED, "Its address was taken out of the config, so it is no longer watched."
    elif not follows:
        status, resolution = Status.RESOLVED, rule.header.resolution
    elif unsettled := [work for work in works if not work.is_settled and work.stage not in ("unseen", "received")]:
        action = Action.NOTIFY if any(work.state is WorkState.LOST for work in unsettled) else Action.WAIT
        return _changed(tracked, Remedy(action, f"{_account_of(unsettled)} This resolves once it is done."))
    else:
        status, resolution = Status.EXPIRED, f"It can be followed no further. {_account_of(works)}".strip()
    closed = _changed(tracked, Remedy(Action.NONE, resolution)).incident
    return replace(tracked, incident=replace(closed, status=status, closed_at=view.now, resolution=resolution))


def _changed(tracked: Tracked, remedy: Remedy) -> Tracked:
    """Copies an incident with this remedy, and nothing owed."""
    items = tuple(replace(item, owed=False) for item in tracked.incident.items)
    return replace(tracked, incident=replace(tracked.incident, items=items, remedy=remedy))


def _account_of(works: list[WorkFacts]) -> str:
    return " ".join(dict.fromkeys(as_sentence(work.note) for work in works))
