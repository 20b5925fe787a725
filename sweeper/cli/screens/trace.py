"""Prints a trace: each story step by step, ending in its verdict."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Console

from sweeper.cli.screens.heading import BOUND_NOTE, Files, Setting, quotation
from sweeper.cli.screens.notes import add_gaps
from sweeper.core.incidents import Certainty, Status
from sweeper.core.times import show_time
from sweeper.core.titles import with_titles
from sweeper.forensics.trace import Story, Trace
from sweeper.forensics.verdicts import Outcome, Verdict
from sweeper.reporting.quantities import count
from sweeper.reporting.screen import GREEN, RED, YELLOW, Screen

STYLES = {Outcome.LOST: RED, Outcome.UNKNOWN: YELLOW, Outcome.WAITING: YELLOW, Outcome.DELIVERED: GREEN}
STEP_STYLES = dict.fromkeys(("died", "failed", "dropped", "orphaned", "stuck", "missed", "abandoned", "parked"), "red")
STEP_STYLES |= dict.fromkeys(("blocked", "held_back", "empty"), "yellow") | {"done": "green", "resent": "cyan"}
_MOST_STORIES = 3
_MOST_LINES = 15
_UNDER = " " * 25


def print_trace(trace: Trace, setting: Setting, console: Console, *, in_full: bool = False) -> None:
    screen, files, trace = Screen(console), Files(), with_titles(trace, setting.model.titles)
    if not trace.stories:
        _nothing(screen, trace, setting)
        screen.show()
        return
    # The gravest are told in full; of those that are alike, the newest.
    ranked = sorted(trace.stories, key=lambda story: -list(Outcome).index(story.verdict.outcome))
    told = [story for story in trace.stories if in_full or story in ranked[-_MOST_STORIES:]]
    screen.wrapped("", f"{_tally(trace)} {setting.as_of()}")
    _others(screen, [story for story in trace.stories if story not in told], setting)
    for story in told:
        _story(screen, story, setting, files)
    screen.blank()
    if any(setting.when(step.earliest, step.latest)[1] for story in told for step in story.steps):
        screen.wrapped("", BOUND_NOTE)
    files.explain(screen)
    add_gaps(screen, trace.gaps)
    screen.blank()
    _verdicts(screen, told, setting)
    screen.show()


def headline(verdict: Verdict) -> str:
    if verdict.state == "delegated":  # what is awaited has yet to be delivered
        return "RUNNING"
    return f"{verdict.outcome.upper()}{'?' if verdict.certainty is Certainty.SUSPECTED else ''}"


def _tally(trace: Trace) -> str:
    if trace.matched == 1:
        return f"1 match by {trace.matched_by}."
    outcomes = Counter(story.verdict.outcome for story in trace.stories)
    parts = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in Outcome if outcomes[outcome])
    cut = f"; of the {len(trace.stories):,} within --limit" if trace.matched > len(trace.stories) else ""
    return f"{trace.matched:,} matches by {trace.matched_by}{cut}: {parts}."


def _subject(story: Story, setting: Setting) -> str:
    agent = story.agent + (f" on {story.host}" if setting.several_hosts else "")
    if story.kind == "wake":
        return f"wake {story.sender} for {agent}"
    if story.work_kind == "expectation":
        return f"expectation {story.ref} of {agent}"
    kind = story.work_kind or story.kind
    name = f"{kind} {story.ref}" if story.ref else kind
    return f"{name}{f' from {story.sender}' if story.sender else ''} {'for' if kind == 'result' else 'to'} {agent}"


def _others(screen: Screen, stories: Sequence[Story], setting: Setting) -> None:
    if stories:
        screen.blank()
        screen.whole(f"{count(len(stories), 'other')} ", "(--all tells each in full):", "bold")
    if len(stories) > _MOST_LINES:
        screen.whole("  ", f"{len(stories) - _MOST_LINES:,} earlier, and:")
    for story in stories[-_MOST_LINES:]:
        when = show_time(story.time, setting.zone)[5:16] if story.time else ""
        lead = f"  {headline(story.verdict):<10} "
        screen.clipped(
            lead, f"{when} {_subject(story, setting)}: {story.text or ''}", STYLES.get(story.verdict.outcome, "")
        )


def _story(screen: Screen, story: Story, setting: Setting, files: Files) -> None:
    screen.blank()
    screen.wrapped("== ", _subject(story, setting), "bold")
    screen.wrapped("   ", quotation(story.text, 200))
    screen.whole("   id ", story.id, "dim")
    day = None
    for step in story.steps:
        if (moment := step.earliest or step.latest) and setting.day(moment) != day:
            screen.whole(f"   {(day := setting.day(moment))}", style="dim")
        column, bound = setting.when(step.earliest, step.latest)
        lead = f"  {column} {step.step.replace('_', ' '):<12} "
        screen.wrapped(lead, f"{bound}{setting.titled(step.text)}", STEP_STYLES.get(step.step, ""))
        if step.evidence:
            screen.whole(f"{_UNDER}[", f"{files.cite(step.evidence)}]")


def _verdicts(screen: Screen, stories: Sequence[Story], setting: Setting) -> None:
    for story in stories:
        verdict = story.verdict
        doubt = " This is suspected, not proven." if verdict.certainty is Certainty.SUSPECTED else ""
        when = f" ({setting.clock(story.time)})" if story.time else ""
        about = f"{_subject(story, setting)}{when}: " if len(stories) > 1 else ""
        screen.wrapped(
            f"{headline(verdict):<10} ", f"{about}{verdict.reason}{doubt}", STYLES.get(verdict.outcome, "bold")
        )
        for concern in (concern for concern in story.incidents if concern.status is Status.OPEN):
            remedy = f"{concern.rule}, remedy {concern.remedy.action}"
            name = f"{story.host}/{concern.id}" if setting.several_hosts else concern.id
            screen.whole(" " * 11, f"An incident is open ({remedy}):")
            screen.whole(" " * 11, setting.command("show", name))


def _nothing(screen: Screen, trace: Trace, setting: Setting) -> None:
    screen.wrapped("", setting.as_of())
    path = None
    for mention in trace.mentions:
        if mention.path != path:
            screen.blank()
            screen.whole("== ", path := mention.path, "bold")
        start = max(0, mention.text.lower().find(trace.text.lower()) - 20)
        screen.clipped(f"{mention.line:>8}  ", f"{'...' if start else ''}{mention.text[start:]}", "dim")
    screen.blank()
    add_gaps(screen, trace.gaps)
    raw = "Raw lines do hold it, as above." if trace.mentions else "No raw line of a log or transcript holds it either."
    fix = "" if trace.mentions else " Try fewer words, and check that its fleet is among the sources."
    screen.wrapped("UNKNOWN    ", f"No message, wake, task or prompt matches {trace.text!r}. {raw}{fix}", YELLOW)
