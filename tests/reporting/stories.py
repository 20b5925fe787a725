"""An incident's context with every kind of mark, and a fleet of such incidents."""

from dataclasses import replace

from sweeper.core.incidents import Decision, DecisionKind, Fact, Gravity, SendStatus
from sweeper.reporting.context import ReportContext
from sweeper.reporting.guidance import Origin
from sweeper.reporting.pages.activity import Activity, Claim, Hour, Lane, Mark, Work
from sweeper.reporting.pages.fleet import HostView
from sweeper.reporting.pages.health import AgentHealth, Cell, Health, Rate, SourceHealth
from sweeper.store.acknowledgements import Acknowledgement
from sweeper.store.listing import Listed
from sweeper.store.silences import Silence


def activity(build, text="text"):
    ago = build.ago
    marks = (
        Mark("message", "a1", ago(40), id="message:7", origin="a2", state="died", text=text, own=True),
        Mark("message", "a2", ago(39.5), id="message:8", origin="a1", state="done", text=text),
        Mark("delivery", "a1", ago(39.8), number=1, own=True),
        Mark("delivery", "a1", ago(37), number=2, own=True),
        Mark("turn", "a1", ago(39.8), ago(38), ago(39), state="died", text=text, own=True),
        Mark("turn", "a2", ago(20), None, ago(19), state="open"),
        Mark("restart", "a1", ago(39), ago(38), id="1", state="watchdog", number=3, requeued=2),
        Mark("restart", "a1", ago(36), None, id="2", state="watchdog", number=5, requeued=4),
        Mark("restart", "a1", ago(35), ago(35), id="3", state=text),
        Mark("fire", "a1", ago(36), state="lost", text=text, own=True),
        Mark("wait", "a1", ago(35), state=text, text=text, own=True),
        Mark("more", "a2", ago(5)),
    )
    claims = (
        Claim("c1", "queue", text, f"wren {text}", text, ago(39), None, ago(38), text, None, ago(-2)),
        Claim("c2", "lock", text, f"wren {text}", gone_at=ago(38), gone=text),
    )
    hours = tuple(Hour("s", text, text, ago(60 * n), "lost" if n < 9 else "delivered", 1) for n in range(30, 0, -1))
    lanes = (Lane("a2", f"heron {text}"), Lane("a1", f"wren {text}", subject=True))
    return Activity(lanes, marks, (Work("message:7", None, 2),), claims, hours, 1200, 300)


def context(build, text="text", **changes):
    """`text` is in every field that the fleet or a person can write."""
    attempt = build.attempt(status=SendStatus.DIED, confirmed_at=build.ago(9), ended_at=build.ago(8))
    incident = build.incident(actions=(attempt,))
    if text != "text":
        hostile = build.hostile(replace(incident, facts=(Fact("label", text),)))
        items = (replace(hostile.items[0], id="message:7", sender=text),)
        incident = replace(hostile, items=items, actions=(replace(hostile.actions[0], agent_id="a1"),), title=text)
    incident = replace(incident, agent_ids=("a1",), **changes)
    return ReportContext(
        incident,
        build.now,
        Origin(text, arguments=("--state", text)),
        activity(build, text),
        tuple(Decision(kind, kind, build.ago(12), text, agent=text) for kind in DecisionKind),
        Acknowledgement(text, build.ago(5), text, Gravity.of(incident)),
        Silence("s1", text, build.ago(5), build.ago(-60), text),
    )


def host(build, incidents, text="text", **changes):
    cells = (Cell(build.ago(60), turns=2), Cell(build.ago(30), turns=1, deaths=1))
    agents = (
        AgentHealth("a1", text, text, text, True, "idle", cells),
        AgentHealth("a2", text, None, None, True, text, ()),
    )
    sources = (SourceHealth(text, text, text, (), (text,), 0),)
    health = Health(build.ago(47 * 30), 1800, build.ago(7 * 1440), agents, (Rate(text, text, 7, 1, 2, 1),), sources)
    listed = [Listed(incident, None, None) for incident in incidents]
    return replace(HostView(Origin(text), build.now, listed, health), **changes)
