"""Finds where lost work would go unseen, or would be seen and could not be sent back."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sweeper.core.checks import Check, Outcome
from sweeper.core.clis import cli_named
from sweeper.core.facts import AgentFacts
from sweeper.core.result import Coverage, GapKind
from sweeper.core.titles import Titles
from sweeper.recovery.routes.base import Condition
from sweeper.recovery.survey import Reach
from sweeper.reporting.coverage import say_gap, say_names
from sweeper.setup.hooks import has_hook

WORKING = (Condition.READY, Condition.BUSY)
_FIXES = {
    GapKind.NOT_A_SOURCE: (Outcome.WARN, "If agents work there, add a [[source]] for each."),
    GapKind.NO_TRANSCRIPT: (Outcome.WARN, "Add the folder that their CLI writes to as a [[source]]."),
    GapKind.RULE_OFF: (Outcome.NOTE, ""),
    GapKind.NO_OUTCOME: (Outcome.NOTE, "`sweeper query \"FROM work WHERE stage IN ('unseen', 'received')\"` lists it."),
}


def check_unguarded(coverage: Coverage, reaches: Sequence[Reach], titles: Titles, *, acts: bool) -> list[Check]:
    checks = [
        Check("unguarded", _FIXES[gap.kind][0], f"{say_gap(gap, titles)} {_FIXES[gap.kind][1]}".strip())
        for gap in coverage.gaps
        if gap.kind in _FIXES
    ]
    checks += _unreached([reach.agent for reach in reaches if not is_reached(reach)], titles, acts=acts)
    return checks or [
        Check("unguarded", Outcome.OK, "nothing: all agents can be seen, and a route reaches each active one")
    ]


def is_reached(reach: Reach) -> bool:
    return any(route.condition in WORKING for route in reach.routes)


def _unreached(agents: Sequence[AgentFacts], titles: Titles, *, acts: bool) -> Iterator[Check]:
    hooked = [agent for agent in agents if _is_hooked(agent)]
    if names := say_names([agent.agent for agent in agents if agent not in hooked], titles):
        text = (
            f"{names}: no route works now, so lost work waits for a person. Mend a route above, or add tmux or the "
            "start-up hook, as docs/recovery.md shows."
        )
        yield Check("unguarded", Outcome.WARN if acts else Outcome.NOTE, text)
    if names := say_names([agent.agent for agent in hooked], titles):
        text = f"{names}: only the start-up hook works now, so lost work waits for the next session."
        yield Check("unguarded", Outcome.NOTE, text)


def _is_hooked(agent: AgentFacts) -> bool:
    cli = cli_named(agent.cli)
    return bool(cli and agent.cli_home and has_hook(cli, Path(agent.cli_home)))
