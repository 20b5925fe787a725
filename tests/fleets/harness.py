"""Sweeps a simulated install, and plays many situations on one, so that a single sweep judges them all."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from sweeper.config import Config, RecoveryConfig, SourceConfig
from sweeper.sweep.run import sweep

WORK = "索引を再構築して, потом доложи 🙂"


def config_for(install, url=None, also=(), rules=None, **recovery):
    sources = (SourceConfig(path=str(install.root), url=url), *(SourceConfig(path=str(path)) for path in also))
    limits = RecoveryConfig(**{"routes": ("fleet",), "tell_assigner": False, **recovery})
    return Config(state=str(install.folder / "state"), source=sources, recovery=limits, rules=rules or {})


def look(install, url=None, *, act=False, copy=False, complete=True, **options):
    moment = {"as_of": install.now} if copy else {"clock": install.clock}
    result = sweep(config_for(install, url, **options), act=act, environment={"PATH": os.environ["PATH"]}, **moment)
    if complete:
        assert [*result.errors, *(problem for source in result.sources for problem in source.problems)] == []
        assert sum(source.bad_lines for source in result.sources) == 0
    return result


def alarms(result, agent=None):
    def concerns(incident):
        return agent in (None, *(incident.agent or "").split(", "), *(item.agent for item in incident.items))

    return [incident for incident in result.incidents if incident.severity != "info" and concerns(incident)]


def wording(incident):
    """All that a person is told."""
    facts = (f"{fact.label}: {fact.value}" for fact in incident.facts)
    return "\n".join([incident.title, incident.remedy.reason, *facts, *(item.note for item in incident.items)])


@dataclass(frozen=True)
class Situation:
    script: Callable
    rules: tuple[str, ...] = ()  # any one of these must fire; with none, nothing may
    action: str | None = None  # None where more than one remedy is defensible
    certainty: str | None = None
    severity: str | None = None
    work: bool = True  # whether WORK must be among the items
    says: tuple[str, ...] = ()  # with {0} for what the script was given
    only: tuple | None = None  # the eras, generations or kinds of sweep that it is for

    @property
    def name(self):
        return self.script.__name__

    def fits(self, *setting):
        return self.only is None or any(choice in self.only for choice in setting)

    def check(self, result, agent, subject=None):
        found = alarms(result, agent)
        if not self.rules:
            assert [(incident.rule, incident.title) for incident in found] == []
            return
        assert [incident.rule in self.rules for incident in found] == [True], [(i.rule, i.title) for i in found]
        [incident] = found
        seen = {"action": incident.remedy.action, "certainty": incident.certainty, "severity": incident.severity}
        assert seen == {name: getattr(self, name) or value for name, value in seen.items()}, wording(incident)
        own = [item.text for item in incident.items if item.agent in (agent, None)]
        assert not self.work or own.count(WORK) == 1, incident.items
        assert [text for text in self.says if text.format(subject) not in wording(incident)] == [], wording(incident)
        assert incident.evidence


@dataclass
class Gallery:
    situations: list[Situation] = field(default_factory=list)

    def fires(self, *rules, **expected):
        def add(script):
            self.situations.append(Situation(script, rules, **expected))
            return script

        return add

    def quiet(self, **expected):
        return self.fires(**expected)
