"""Compares the incidents that a case gave with those that it expects."""

import json
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from sweeper.authoring.cases import Expected
from sweeper.core.incidents import Incident

W = TypeVar("W")
G = TypeVar("G")


def differences(expect: Sequence[Expected], incidents: Sequence[Incident]) -> list[str]:
    """Lists how the incidents differ from those expected.

    Each is in the form that `expect` takes, so that a right answer can be pasted in.
    """
    missing, surplus = _unpaired(expect, incidents, _fits)
    lines = [f"expected {_written(one)}" for one in missing]
    return lines + [f"but got  {_written(_as_expected(incident, missing))}" for incident in surplus]


def _unpaired(wanted: Sequence[W], got: Sequence[G], fits: Callable[[W, G], bool]) -> tuple[list[W], list[G]]:
    """Returns what a largest matching leaves over. A wide pattern yields to a narrow one with no other partner."""
    partner: dict[int, int] = {}

    def place(want: int, tried: set[int]) -> bool:
        for index, candidate in enumerate(got):
            if index not in tried and fits(wanted[want], candidate):
                tried.add(index)
                if index not in partner or place(partner[index], tried):
                    partner[index] = want
                    return True
        return False

    missing = [one for index, one in enumerate(wanted) if not place(index, set())]
    return missing, [one for index, one in enumerate(got) if index not in partner]


def _like(pattern: str | None, text: str) -> bool:
    return pattern is None or bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text, re.DOTALL))


def _fits(want: Expected, incident: Incident) -> bool:
    facts = {fact.label: fact.value for fact in incident.facts}
    return (
        (want.rule, want.severity, want.certainty) == (incident.rule, incident.severity, incident.certainty)
        and want.remedy == incident.remedy.action
        and _like(want.agent, incident.agent or "")
        and _unpaired(want.items, [item.text for item in incident.items], _like) == ([], [])
        and _like(want.title, incident.title)
        and _like(want.reason, incident.remedy.reason)
        and all(_like(value, facts.get(label, "")) for label, value in want.facts.items())
        and (want.evidence is None or _unpaired(want.evidence, _notes(incident), _like) == ([], []))
    )


def _notes(incident: Incident) -> tuple[str, ...]:
    return tuple(piece.note for piece in incident.evidence)


def _as_expected(incident: Incident, missing: Sequence[Expected]) -> Expected:
    asked = {label for one in missing for label in one.facts}
    return Expected(
        rule=incident.rule,
        agent=incident.agent or "",
        severity=incident.severity,
        certainty=incident.certainty,
        items=tuple(item.text for item in incident.items),
        remedy=incident.remedy.action,
        title=incident.title,
        reason=incident.remedy.reason,
        facts={fact.label: fact.value for fact in incident.facts if fact.label in asked},
        evidence=_notes(incident) if any(one.evidence is not None for one in missing) else None,
    )


def _written(one: Expected) -> str:
    return _toml({name: value for name in one.__struct_fields__ if (value := getattr(one, name)) not in (None, {})})


def _toml(value: object) -> str:
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    pairs = (f"{key if key.isidentifier() else _toml(key)} = {_toml(member)}" for key, member in value.items())
    return f"{{ {', '.join(pairs)} }}"
