"""The checks that need the model: each source, the rules, and each agent's routes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta

from sweeper.doctor.checks import Check, Outcome
from sweeper.judge import Judge
from sweeper.model.engine import Engine
from sweeper.recovery.routes.base import Condition
from sweeper.recovery.survey import Reach, reachable_agents
from sweeper.reporting.quantities import count
from sweeper.result import SourceReport
from sweeper.times import as_utc, show_duration

_WORKING = (Condition.READY, Condition.BUSY)


def check_fleet(judge: Judge, *, acts: bool) -> list[Check]:
    with judge.model() as (engine, reports):
        verdict = judge.verdict(engine, reports)
        checks = [check for report in verdict.sources for check in _source(engine, report, judge.config.lookback)]
        agents = reachable_agents(engine, judge.config)
    checks += [Check("rules", Outcome.FAIL, error) for error in verdict.errors]
    if not verdict.errors:
        checks.append(Check("rules", Outcome.OK, f"{count(len(judge.book.rules), 'rule')} ran"))
    router = judge.courier.router
    return [*checks, *check_routes([Reach(agent, router.survey(agent)) for agent in agents], acts=acts)]


def _source(engine: Engine, report: SourceReport, lookback: timedelta) -> Iterator[Check]:
    for problem in report.problems:
        yield Check("sources", Outcome.FAIL, problem)
    if report.problems and not report.files:
        return
    (row,) = engine.rows(
        """
        SELECT coalesce(era, (SELECT 'version ' || arg_max(version, last_at) FROM sessions WHERE source = $1)) AS era
        FROM sources WHERE source = $1
        """,
        report.name,
    )
    what = f"{report.kind} {report.path}: " + ", ".join(filter(None, [row["era"], count(report.files, "file")]))
    age = as_utc(engine.now) - report.last_event_at if report.last_event_at else None
    fix = "if its agents have worked since, they write somewhere else: correct the path"
    if age is None:
        yield Check("sources", Outcome.WARN, f"{what}, and no activity was found; {fix}")
    elif age > lookback:
        yield Check("sources", Outcome.WARN, f"{what}, last active {show_duration(age)} ago; {fix}")
    else:
        yield Check("sources", Outcome.OK, f"{what}, last active {show_duration(age)} ago")
    for note in report.notes:
        yield Check("sources", Outcome.NOTE, note)


def check_routes(reaches: Sequence[Reach], *, acts: bool) -> list[Check]:
    """Agents that stand alike share a line. A route that is not needed, since another works, is only a note."""
    agents: dict[tuple[Outcome, str, str], list[str]] = defaultdict(list)
    for reach in reaches:
        name, reached = reach.agent.agent, any(route.condition in _WORKING for route in reach.routes)
        trouble = Outcome.NOTE if reached else Outcome.FAIL if acts else Outcome.WARN
        for route in reach.routes:
            detail = f"{route.detail} (shared with the fleet's own delivery: {route.shares})"
            agents[Outcome.OK if route.condition in _WORKING else trouble, route.name, detail].append(name)
        if not reach.routes:
            fix = "their lost work waits for `sweeper owed` or a person; docs/routes.md shows how to add one"
            agents[Outcome.NOTE, "no route", fix].append(name)
    checks = [
        Check("routes", outcome, f"{route} to {', '.join(names)}: {detail}")
        for (outcome, route, detail), names in agents.items()
    ]
    return checks or [Check("routes", Outcome.NOTE, "no agent has been active lately, so there is none to check")]
