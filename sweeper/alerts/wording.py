"""Puts a message into words. The words themselves are in the templates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from sweeper.core.resources import template_environment
from sweeper.core.safe_text import one_line, visible
from sweeper.core.times import show_duration, show_time
from sweeper.reporting.context import ReportContext
from sweeper.reporting.quantities import count
from sweeper.store.alert_messages import Message

if TYPE_CHECKING:
    from jinja2 import Environment

_CUT = "… (cut)"


@dataclass(frozen=True)
class Wording:
    """A message in plain text.

    All but the lead may hold the fleet's words, so a channel must keep them from acting as markup.
    """

    lead: str  # "Critical"
    subject: str  # the rule, the agent and the host
    body: str
    footer: str  # the id, and what to type next

    @property
    def headline(self) -> str:
        return f"{self.lead}: {self.subject}"

    def text(self, fits: Callable[[str], bool] = lambda _: True) -> str:
        """Joins the body and the footer. The body is cut, if it must be; the footer never is."""
        return f"{cut(self.body, lambda body: fits(f'{body}{chr(10) * 2}{self.footer}'))}\n\n{self.footer}"


def word(message: Message) -> Wording:
    shown = (replace(n, incident=replace(n.shown, report=None) if message.link else n.shown) for n in message.notices)
    link, message = message.link, replace(message, notices=tuple(shown))
    name = "test" if message.test else "digest" if message.is_digest else "notice"
    template = _environment().get_template(f"{name}.txt.j2")
    notice = message.notices[0]
    context = ReportContext(notice.incident, notice.at)
    values = template.new_context({"message": message, "notice": notice, "context": context, "host": message.host})
    lead, subject, body, footer = (
        visible("".join(template.blocks[part](values))).strip() for part in ("lead", "subject", "body", "footer")
    )
    return Wording(one_line(lead), clip(subject, 140), body, f"Report: {link}\n{footer}" if link else footer)


def cut(text: str, fits: Callable[[str], bool]) -> str:
    """Returns the longest start of the text that fits. `fits` does the escaping, so no cut falls inside an escape."""
    if fits(text):
        return text
    low, high = 0, len(text)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(text[:middle] + _CUT) else (low, middle - 1)
    return text[:low] + _CUT


def clip(text: str, length: int) -> str:
    """Cuts text to one line of at most that length."""
    line = one_line(text[: length * 4])
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def utf16_length(text: str) -> int:
    """Counts UTF-16 units, which is what JavaScript, and so most chat services, call length."""
    return len(text.encode("utf-16-le")) // 2


@cache
def _environment() -> "Environment":
    environment = template_environment(Path(__file__).with_name("templates"))
    environment.filters.update(clip=clip, counted=count, duration=show_duration, time=show_time)
    environment.globals["words"] = environment.get_template("words.j2").module
    return environment
