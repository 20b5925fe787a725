"""Brings the state's pages up to date at the end of a sweep."""

from dataclasses import replace

from sweeper.config import Config
from sweeper.errors import first_line
from sweeper.incidents import Incident
from sweeper.model.engine import Engine
from sweeper.reporting.html import write_report
from sweeper.result import SweepResult
from sweeper.store.state import State


def with_reports(
    result: SweepResult, config: Config, state: State, engine: Engine | None, *, recorded: bool
) -> SweepResult:
    """The result, with each incident's page. `recorded` is False for a look into the past."""
    folder = state.reports if recorded else state.reports / "as-of"
    errors: dict[str, None] = {}

    def reported(incident: Incident) -> Incident:
        try:
            return replace(incident, report=str(write_report(incident, result.now, folder)))
        except Exception as error:  # whatever a template does, the verdict must still come out
            errors[f"{folder}: a report could not be written ({first_line(error)}); check free space"] = None
            return incident

    incidents, closed = tuple(map(reported, result.incidents)), tuple(map(reported, result.closed))
    return replace(result, incidents=incidents, closed=closed, errors=(*result.errors, *errors))
