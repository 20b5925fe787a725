"""Prints the fleet's status: what is wrong comes first."""

from collections import Counter, defaultdict

from rich.cells import cell_len, set_cell_size
from rich.console import Console

from sweeper.cli.screens.heading import Setting
from sweeper.cli.screens.notes import add_gaps
from sweeper.cli.screens.trace import STYLES, headline
from sweeper.core.incidents import Certainty, Severity
from sweeper.core.safe_text import one_line
from sweeper.core.times import as_utc, show_duration
from sweeper.core.titles import with_titles
from sweeper.forensics.status import AgentStatus, FleetStatus, Wait
from sweeper.forensics.verdicts import Key, Outcome
from sweeper.reporting.quantities import count
from sweeper.reporting.screen import GREEN, RED, YELLOW, Screen
from sweeper.reporting.terminal import add_undone

# In the order of listing.
_STATES = {"dead": RED, "failing": RED, "unreachable": RED, "blocked": YELLOW, "busy": GREEN, "idle": "bold"}
_STATES |= dict.fromkeys(("unknown", "passive", "stopped", "disabled"), "dim")
_MOST_PAIRS = 20
_MOST_INCIDENTS = 10
_WIDEST_NAME = 50


def print_status(status: FleetStatus, setting: Setting, console: Console, *, everyone: bool = False) -> None:
    screen, status = Screen(console), with_titles(status, setting.model.titles)
    awaited = {(wait.host, wait.agent_id) for wait in status.waits}
    shown = [a for a in status.agents if everyone or a.recent or a.incidents or (a.host, a.agent_id) in awaited]
    states = Counter(agent.state for agent in shown)
    tally = ", ".join(f"{states[state]} {state}" for state in _STATES if states[state])
    losses = [wait for wait in status.waits if wait.verdict.outcome is Outcome.LOST]
    lost: dict[Key, Counter[str]] = defaultdict(Counter)
    for wait in losses:
        lost[wait.host, wait.agent_id][headline(wait.verdict)] += 1
    screen.wrapped(f"{count(len(shown), 'agent')}{':' if shown else '.'} ", f"{tally}{'.' if shown else ''}", "bold")
    if lost:
        suspected = sum(wait.verdict.certainty is Certainty.SUSPECTED for wait in losses)
        doubt = f" ({suspected:,} only suspected)" if suspected else ""
        screen.whole("Lost: ", f"{count(len(losses), 'piece')} of work{doubt}, at {count(len(lost), 'agent')}.", RED)
    add_undone(screen, status.undone)
    screen.wrapped("", setting.as_of())
    _sweeps(screen, status, setting)
    _agents(screen, shown, lost, setting)
    if hidden := len(status.agents) - len(shown):
        screen.whole("", f"And {hidden:,} more, long silent; --all lists them.")
    _waits(screen, status, setting, everyone=everyone)
    _incidents(screen, status, setting)
    if status.gaps:
        screen.blank()
        add_gaps(screen, status.gaps)
    screen.show()


def _sweeps(screen: Screen, status: FleetStatus, setting: Setting) -> None:
    for host in setting.model.hosts:
        where = f" of {host.name}" if setting.several_hosts else ""
        if host.live and host.swept_at and host.swept_at < host.now:
            screen.wrapped("", f"The last sweep{where} was {show_duration(host.now - host.swept_at)} ago.")
        if host.paused:
            screen.wrapped("Paused: ", f"sweeps{where} send nothing until `sweeper resume`.", YELLOW)
    for peer in status.peers:
        swept = peer.last_sweep_at and f"last swept {show_duration(setting.model.now - as_utc(peer.last_sweep_at))} ago"
        screen.wrapped(
            "Silent peer " if peer.silent else "Peer ", f"{peer.peer}: {swept or peer.problem}", RED * peer.silent
        )


def _name(agent: AgentStatus | Wait, setting: Setting) -> str:
    return one_line(f"{f'{agent.host}/' if setting.several_hosts else ''}{agent.agent}")


def _agents(screen: Screen, agents: list[AgentStatus], lost: dict[Key, Counter[str]], setting: Setting) -> None:
    if not agents:
        return
    screen.blank()
    width = min(max(cell_len(_name(agent, setting)) for agent in agents), _WIDEST_NAME)
    ages = max(len(setting.ago(agent.since, agent.host)) if agent.since else 0 for agent in agents)
    for agent in sorted(agents, key=lambda a: (list(_STATES).index(a.state), (a.host, a.agent_id) not in lost)):
        name = _name(agent, setting)
        padded = set_cell_size(name, width) if cell_len(name) < width else name
        age = setting.ago(agent.since, agent.host) if agent.since else ""
        missing = [f"{n} {word}" for word, n in sorted(lost.get((agent.host, agent.agent_id), Counter()).items())]
        detail = " ".join("; ".join(filter(None, (*missing, agent.detail))).split())
        detail = detail if len(detail) <= 70 else f"{detail[:67]}..."
        screen.whole(f"{agent.state:<11} ", f"{padded}  {age:>{ages}}  {detail}", _STATES[agent.state])


def _waits(screen: Screen, status: FleetStatus, setting: Setting, *, everyone: bool) -> None:
    screen.blank()
    if not status.waits:
        screen.whole("Nobody is waiting on an agent.")
        return
    screen.whole("Who waits on whom", style="bold")
    groups: dict[object, list[Wait]] = defaultdict(list)
    for wait in sorted(status.waits, key=lambda wait: list(Outcome).index(wait.verdict.outcome)):
        groups[wait.host, wait.agent_id, wait.sender, wait.work_kind, wait.verdict.state].append(wait)
    for oldest, *rest in list(groups.values())[: None if everyone else _MOST_PAIRS]:
        age = f", {setting.ago(oldest.time, oldest.host)}" if oldest.time else ""
        more = f", {len(rest) + 1} {oldest.work_kind or oldest.kind}s" if rest else ""
        lead = "running" if oldest.verdict.state in ("running", "delegated") else headline(oldest.verdict)
        screen.wrapped(f"{lead:<9}", f"{_pair(oldest, setting)}{age}{more}", STYLES[oldest.verdict.outcome])
        screen.clipped(" " * 9, f'"{oldest.text or ""}"')
        if oldest.verdict.state != "running":
            screen.wrapped(" " * 9, oldest.verdict.reason)
    if not everyone and len(groups) > _MOST_PAIRS:
        screen.whole("", f"And {len(groups) - _MOST_PAIRS:,} more; --all lists them.")


def _pair(wait: Wait, setting: Setting) -> str:
    """Names both sides of a wait.

    The one who waits comes first. For a result that is the parent, to whom it is to be sent.
    """
    agent, sender = _name(wait, setting), wait.sender or "someone"
    if wait.work_kind == "result":
        return f"{agent} -> the result of {sender}"
    return f"the schedule {sender} -> {agent}" if wait.kind == "wake" else f"{sender} -> {agent}"


def _incidents(screen: Screen, status: FleetStatus, setting: Setting) -> None:
    if not status.incidents:
        return
    screen.blank()
    screen.whole(count(len(status.incidents), "open incident"), style="bold")
    styles = {Severity.CRITICAL: RED, Severity.WARNING: YELLOW, Severity.INFO: "cyan"}
    for incident in sorted(status.incidents, key=lambda incident: -incident.severity.rank)[:_MOST_INCIDENTS]:
        about = f"{incident.id} {incident.rule}{f' on {incident.agent}' if incident.agent else ''}"
        screen.clipped(f"{incident.severity.upper():<9}", about, styles[incident.severity])
    if len(status.incidents) > _MOST_INCIDENTS:
        screen.whole("", f"And {len(status.incidents) - _MOST_INCIDENTS:,} more; see `sweeper incidents`.")
    screen.whole("To explain one: ", setting.command("show", "ID"))
