"""Runs the checks that need the model: each source, the rules, each agent's routes, and what is unguarded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from sweeper.config.agents import tables_of
from sweeper.core.checks import Check, Outcome
from sweeper.core.facts import AgentFacts
from sweeper.core.result import SourceReport
from sweeper.core.times import as_utc, show_duration, show_time
from sweeper.core.titles import TITLES_SQL, titles_of, with_titles
from sweeper.model.engine import Engine, Row
from sweeper.recovery.routes import REGISTRARS
from sweeper.recovery.routes.base import Condition
from sweeper.recovery.survey import Reach, reachable_agents
from sweeper.reporting.coverage import find_coverage
from sweeper.reporting.quantities import count
from sweeper.setup.doctor.unguarded import WORKING, check_unguarded, is_reached
from sweeper.sources.discover import unswept
from sweeper.sweep.pipeline import Pipeline

# A one-off is shown only if it has a problem.
_EXPECTATIONS = "FROM expectations WHERE problem IS NOT NULL OR list_contains($1::VARCHAR[], name) ORDER BY name"


def check_fleet(
    pipeline: Pipeline, environment: Mapping[str, str], shell: Mapping[str, str], *, acts: bool
) -> tuple[list[Check], list[Check]]:
    """Returns the checks, and apart from them what is unguarded. The variables of `shell` may name more CLI homes."""
    with pipeline.model() as (engine, reports):
        evaluation = pipeline.detect(engine, reports)
        checks = [check for report in evaluation.sources for check in _source(engine, report, pipeline.config.lookback)]
        agents = reachable_agents(engine, pipeline.config)
        coverage = find_coverage(
            engine, pipeline.config, unswept((s.path for s in pipeline.sources), shell, pipeline.parsers)
        )
        checks += map(_expectation, engine.rows(_EXPECTATIONS, [table.name for table in pipeline.config.expect]))
        titles = titles_of(engine.rows(TITLES_SQL))
        named = [(row["agent_id"], row["agent"]) for row in engine.rows("SELECT agent_id, agent FROM agents")]
        sender = pipeline.config.recovery.sender
        homes = {
            row["fleet"] for row in engine.rows("SELECT fleet FROM agents WHERE registered AND agent = $1", sender)
        }
    told = {check.text for check in checks}
    checks += [Check("rules", Outcome.FAIL, error) for error in evaluation.errors if error not in told]
    if not evaluation.errors:
        checks.append(Check("rules", Outcome.OK, f"{count(len(pipeline.book.rules), 'rule')} ran"))
    checks += check_agent_tables(pipeline.config.agents, named)
    router = pipeline.resender.router
    reaches = [Reach(agent, router.survey(agent)) for agent in agents]
    for source in pipeline.sources:
        if source.config.url and (registrar := REGISTRARS.get(source.route)):
            proof = registrar.prove_key(source, sender, environment, registered=source.name in homes)
            outcome = proof.outcome
            if outcome is Outcome.FAIL:
                outcome = _trouble(excused=not _needs_key(source.name, reaches), acts=acts)
                reaches = [_without_key(reach) if reach.agent.fleet == source.name else reach for reach in reaches]
            checks.append(Check("routes", outcome, f"the key of {source.path}: {proof.text}"))
    checks += check_routes(with_titles(reaches, titles), acts=acts)
    return checks, check_unguarded(coverage, reaches, titles, acts=acts)


def check_agent_tables(tables: Iterable[str], agents: Sequence[tuple[str, str]]) -> list[Check]:
    """Warns of each `[agents.NAME]` that is none of these agents', which are given by id and name."""
    names = {name: name for name in tables}
    used = {name for agent_id, agent in agents for name in tables_of(names, agent_id, agent)}
    fix = "so it has no effect; `sweeper status --all` lists their names"
    return [
        Check("rules", Outcome.WARN, f"[agents.{name}] names no agent, {fix}") for name in names if name not in used
    ]


def _needs_key(fleet: str, reaches: Sequence[Reach]) -> bool:
    """Tells whether a fleet needs its signing key.

    It does, unless each of its agents is reached in another way, or is set not to use the daemon.
    """
    own = [reach for reach in reaches if reach.agent.fleet == fleet]
    return not own or any(_without_key(reach) != reach and not is_reached(_without_key(reach)) for reach in own)


def _trouble(*, excused: bool, acts: bool) -> Outcome:
    return Outcome.NOTE if excused else Outcome.FAIL if acts else Outcome.WARN


def _without_key(reach: Reach) -> Reach:
    """Leaves out the route that needs the key. The key's own check says why its route does not work."""
    return replace(reach, routes=[route for route in reach.routes if route.name not in REGISTRARS])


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
    """Checks each agent's routes.

    Agents that stand alike share a line. A route that is not needed, since another works, is only a note.

    So is one that is down for an agent whose session may have been closed on purpose.
    """
    agents: dict[tuple[Outcome, str, str], list[str]] = defaultdict(list)
    for reach in reaches:
        for route in reach.routes:
            excused = is_reached(reach) or (route.condition is Condition.DOWN and _may_be_closed(reach.agent))
            shared = f" (shared with the fleet's own delivery: {route.shares})" if reach.agent.fleet else ""
            outcome = Outcome.OK if route.condition in WORKING else _trouble(excused=excused, acts=acts)
            agents[outcome, route.name, route.detail + shared].append(reach.agent.agent)
    checks = [
        Check("routes", outcome, f"{route} to {', '.join(names)}: {detail}")
        for (outcome, route, detail), names in agents.items()
    ]
    return (
        checks
        if reaches
        else [Check("routes", Outcome.NOTE, "no agent has been active lately, so there is none to check")]
    )


def _may_be_closed(agent: AgentFacts) -> bool:
    """Tells whether an agent's CLI may simply have been closed.

    Nothing keeps a CLI of no fleet running. A fleet's agent that is only not there is not known to have crashed.
    """
    absent = agent.hindrance == "unreachable" and not agent.seen_dead
    return not agent.fleet or agent.hindrance in ("disabled", "stopped") or absent


def _expectation(row: Row) -> Check:
    if row["problem"]:
        return Check("expectations", Outcome.FAIL, row["problem"])
    what = f"{row['name']}: {row['agent']} owes {row['artifact']}"
    last = show_time(row["last_at"]) if row["last_at"] else "never"
    following = show_time(row["next_at"]) if row["next_at"] else "at its schedule's next fire"
    return Check("expectations", Outcome.OK, f"{what}; last {last}, next {following}")
