"""Says whether an incident needs a person, and what that person does. Every form of report takes it from here."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sweeper.core.incidents import Action, Decision, DecisionKind, Fact, Incident, Severity, Status
from sweeper.core.safe_text import visible
from sweeper.core.send_statuses import LOST, SUCCEEDED
from sweeper.core.undone import is_left_undone
from sweeper.detect.rules import Display, load_rules

REMEDY_LABELS = {
    Action.RESEND: "Re-send",
    Action.ASK: "Ask its sender",
    Action.CONTAIN: "Contain it",
    Action.NOTIFY: "Needs a person",
    Action.WAIT: "Wait",
    Action.NONE: "Nothing to do",
}
_FIX = re.compile(r"(?:To|Risk) .*(?<! them)")  # a fact's label; one that points back at another stays beside it
_MEND = "To mend it"  # the cause, which no re-send removes
_CALL = re.compile(r"(DELETE|POST|PUT) (/\S+)")  # one that needs no body and no signature
_MERGED = re.compile(r"part of incident (\w+)")


@dataclass(frozen=True)
class Origin:
    """Where the incidents come from, and how their sweep stood."""

    host: str = ""
    live: bool = True  # False for a copy, or a look into the past
    acting: bool | None = None  # None where it is not known
    paused: bool = False
    arguments: tuple[str, ...] = ()  # those that point another command at the same evidence
    urls: Mapping[str, str] = field(default_factory=dict)  # of the fleets' servers, by source
    displays: Mapping[str, Display] = field(default_factory=lambda: load_rules().displays)  # by rule

    @property
    def sends(self) -> bool:
        return bool(self.live and self.acting and not self.paused)

    def display_of(self, incident: Incident) -> Display:
        return self.displays.get(incident.rule, Display())

    def command(self, *words: str) -> str:
        """Writes a command that looks at the same evidence."""
        return _join("sweeper", *words, *self.arguments)

    def control(self, *words: str) -> str:
        """Writes a command that acts. From a copy it names no state, since it is for the live fleet's."""
        return self.command(*words) if self.live and "--state" in self.arguments else _join("sweeper", *words)


@dataclass(frozen=True)
class Step:
    text: str
    command: str | None = None  # for a POSIX shell
    risk: str | None = None  # to be read before it is run


def needs_person(incident: Incident, origin: Origin) -> bool:
    """Tells whether it stays as it is, or its work undone, unless a person acts."""
    action = incident.remedy.action
    if incident.status is not Status.OPEN or incident.severity is Severity.INFO or action is Action.NONE:
        return False
    if action in (Action.CONTAIN, Action.NOTIFY) or fixes_of(incident):
        return True
    return not origin.sends and (action is not Action.WAIT or _has_unsent_work(incident))


def fixes_of(incident: Incident) -> list[Fact]:
    """Lists the facts that say what to do. Most would do harm while sweeper or the fleet is about to act."""
    if incident.status is not Status.OPEN:
        return []
    by_hand = incident.remedy.action in (Action.CONTAIN, Action.NOTIFY)
    return [fact for fact in incident.facts if fact.label == _MEND or (by_hand and is_fix(fact))]


def is_fix(fact: Fact) -> bool:
    return bool(_FIX.fullmatch(fact.label))


def is_command(fact: Fact) -> bool:
    return fact.value.startswith(("rm ", "sweeper "))


def steps_for(incident: Incident, origin: Origin, decisions: Sequence[Decision] = ()) -> list[Step]:
    """Lists what a person does, in order."""
    action = incident.remedy.action
    steps: list[Step] = []
    if needs_person(incident, origin):
        for fact in fixes_of(incident):
            if fact.label.startswith("Risk") and steps:
                steps[-1] = replace(steps[-1], risk=fact.value)
            else:
                steps += _fix(fact, incident, origin)
        steps += _sending(incident, origin)  # last, since a fix such as a restart would cut the re-sent work off
        if action is Action.NOTIFY and any(item.kind == "expectation" for item in incident.items):
            steps.append(Step("To read where it went wrong", origin.control("show", incident.id)))
            steps.append(Step("If it is no longer wanted", origin.control("done", incident.id)))
    stops = [d for d in decisions if d.kind in (DecisionKind.CONTAINMENT, DecisionKind.UNDO) and d.status in SUCCEEDED]
    # A loop's incident closes once its agent has stayed down, which is when it is easiest to forget.
    if incident.status is not Status.OPEN and stops and stops[-1].kind is DecisionKind.CONTAINMENT:
        undo = origin.control("contain", stops[-1].agent_id, "--undo", "--act")
        steps.append(Step(f"sweeper disabled {stops[-1].agent}. To enable it again", undo))
    held_back = action is Action.NOTIFY and _has_unsent_work(incident)
    if has_work(incident) and (stops or held_back or action is Action.CONTAIN or is_left_undone(incident)):
        steps.append(Step("To preview a re-send of its work", origin.control("resend", incident.id)))
    if is_left_undone(incident):
        steps.append(Step("To say that it was done, or is no longer wanted", origin.control("resolve", incident.id)))
    return steps


def has_work(incident: Incident) -> bool:
    """Tells whether it lists work that can be traced or re-sent, and not only claims or sources."""
    return any(item.kind in ("message", "wake", "prompt", "result") for item in incident.items)


def merged_into(incident: Incident) -> str | None:
    """Returns the id of the incident that took it in."""
    found = _MERGED.search(incident.resolution) if incident.status is Status.MERGED else None
    return found[1] if found else None


def _has_unsent_work(incident: Incident) -> bool:
    sent = {attempt.item_id for attempt in incident.actions if attempt.status not in LOST}
    return any(item.owed and item.id not in sent for item in incident.items)


def _sending(incident: Incident, origin: Origin) -> Iterator[Step]:
    action = incident.remedy.action
    if origin.sends or action in (Action.CONTAIN, Action.NOTIFY):
        return
    if origin.paused:
        yield Step("Sending is paused. To allow it again", origin.control("resume"))
    elif action is Action.RESEND:
        yield Step("To send it now", origin.control("resend", incident.id, "--act"))
    elif action is Action.ASK:
        yield Step("To ask, and to re-send all else that is proven lost", origin.control("sweep", "--act"))
    elif _has_unsent_work(incident):
        text = "To send it when that is over, with all else that is proven lost"
        yield Step(text, origin.control("sweep", "--act", "--wait", "10m"))


def _fix(fact: Fact, incident: Incident, origin: Origin) -> list[Step]:
    url = next((origin.urls[name] for name in incident.sources if name in origin.urls), None)
    if fact.value.startswith("rm "):
        return [Step(fact.label, fact.value)]
    if url and (call := _CALL.fullmatch(fact.value)):
        address = url.rstrip("/").removesuffix("/api/v1") + call[2]
        return [Step(fact.label, _join("curl", "-fsS", "-X", call[1], address))]
    return [Step(fact.label, origin.control(*words)) for words in _own_commands(fact.value)] or [
        Step(f"{fact.label}: {fact.value}")
    ]


def _own_commands(text: str) -> list[list[str]]:
    """Returns the words of each sweeper command in a list of them.

    They are quoted afresh, so no name can act in a shell.
    """
    try:
        commands = [shlex.split(part) for part in re.split(r"; (?=sweeper )", text)]
    except ValueError:
        return []
    return [words[1:] for words in commands] if commands[0][:1] == ["sweeper"] and "--act" in commands[0] else []


def _join(*words: str) -> str:
    return shlex.join(visible(word).replace("\n", " ") for word in words)
