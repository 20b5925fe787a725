"""Keeps a GitHub issue that holds the Markdown report. It is commented on as the incident moves, and closed with it."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from urllib.parse import urlencode

from sweeper.alerts.channels.base import Channel, encode
from sweeper.alerts.http import Answer, BusyError, DeliveryError, RejectedError, seconds
from sweeper.alerts.without_text import message_without_text
from sweeper.alerts.wording import cut, word
from sweeper.core.bounded_http import same_server
from sweeper.core.incidents import Status
from sweeper.reporting.markdown import fenced, inline, render_markdown
from sweeper.store.alert_messages import Event, Message, Shape

_LONGEST_BODY = 65_000  # of 65,536, leaving room for the link and the marker
_CLOCK_SKEW = timedelta(minutes=10)
_MOST_PAGES, _PAGE = 5, 100
_MOST_REDIRECTS = 3  # a renamed repository redirects
_NEXT_PAGE = re.compile(r'<([^<>]+)>;\s*rel="next"')
_THROTTLED = re.compile(r"rate limit|too quickly|abuse|spam", re.IGNORECASE)


class GitHub(Channel):
    shape = Shape.THREADS
    default_url = "https://api.github.com"
    pace = timedelta(seconds=1)

    def prepare(self) -> None:
        self._repo = f"{self.url.rstrip('/')}/repos/{self.alert.repo}"
        self._issues = f"{self._repo}/issues"
        self._wrote_at: datetime | None = None

    def send(self, message: Message) -> None:
        message, note = self._fit_for_readers(message), f"{self.alert.repo} {message.thread}"
        numbers = self.memory.get(note, "").split()  # news goes to the last; the others were locked or deleted
        told = bool(numbers) and Event.OPENED not in message.events and self._comment(numbers[-1], message)
        if message.closes:
            for number in numbers:
                self._close(number, message)
            self.memory.pop(note, None)
        elif not told and message.events - {Event.ACKNOWLEDGED, Event.RESOLVED}:
            filed = self._find(self._issues, message, "number") or self._file(message)
            self.memory[note] = " ".join(dict.fromkeys([*numbers, str(filed)]))

    def _fit_for_readers(self, message: Message) -> Message:
        """Leaves the fleet's text out if the repository is public. It is asked each time, since that can change."""
        if not self.alert.include_text or self.alert.public_text:
            return message
        if self.checked(self._call("GET", self._repo)).json("private") is True:
            return message
        return message_without_text(message)

    def _file(self, message: Message) -> int:
        wording = word(message)
        # No Markdown is read in a title, but a mention or an issue's number still can be.
        title = wording.headline.replace("@", "\N{FULLWIDTH COMMERCIAL AT}").replace("#", "\N{FULLWIDTH NUMBER SIGN}")
        payload = {"title": title, "body": _marked(_report(message), message), "labels": self.alert.labels}
        number = self.checked(self._call("POST", self._issues, payload)).json("number")
        if not isinstance(number, int):
            raise RejectedError("its answer was not GitHub's; url must be the root of the API")
        return number

    def _comment(self, number: str, message: Message) -> bool:
        """Returns False if the issue is locked or gone."""
        comments = f"{self._issues}/{number}/comments"
        if self._find(comments, message, "id"):
            return True
        return self._took(number, self._call("POST", comments, {"body": _marked(_summary(message), message)}))

    def _close(self, number: str, message: Message) -> None:
        mended = any(notice.incident.status is Status.RESOLVED for notice in message.latest)
        change = {"state": "closed", "state_reason": "completed" if mended else "not_planned"}
        self._took(number, self._call("PATCH", f"{self._issues}/{number}", change))

    def _took(self, number: str, answer: Answer) -> bool:
        """Returns False for a refusal that concerns that issue alone, and raises any other."""
        # A token that has lost its access gets 404 too, but then gets it for the whole repository.
        if answer.status in (404, 410) and self._call("GET", f"{self._issues}?per_page=1").ok:
            return False
        forbidden = answer.status == 403 and not isinstance(self.failure(answer), BusyError)
        if forbidden and self._call("GET", f"{self._issues}/{number}").json("locked") is True:
            return False
        self.checked(answer)
        return True

    def _find(self, listing: str, message: Message, field: str) -> int | None:
        """Finds what an earlier try posted, if it did so before it timed out."""
        since = f"{min(message.notices[0].at, self.clock()) - _CLOCK_SKEW:%Y-%m-%dT%H:%M:%SZ}"
        url = f"{listing}?{urlencode({'state': 'all', 'since': since, 'per_page': _PAGE})}"
        for _ in range(_MOST_PAGES if message.repeat else 0):
            answer = self._call("GET", url)
            posts = [] if answer.status in (404, 410) else self.checked(answer).json()
            for post in posts:
                if (post.get("body") or "").rstrip().endswith(_marker(message)):
                    return int(post[field])
            more = _NEXT_PAGE.search(answer.headers.get("link", ""))
            if not (more and (following := same_server(url, more[1]))):
                break
            url = following
        return None

    def _call(self, method: str, url: str, payload: object = None) -> Answer:
        headers = {**self.bearer, "accept": "application/vnd.github+json", "content-type": "application/json"}
        if payload is None:
            return self.http.request(method, url, None, headers, _MOST_REDIRECTS)
        if self._wrote_at and abs(self.clock() - self._wrote_at) < self.pace:
            self.sleep(self.pace.total_seconds())
        answer = self.http.request(method, url, encode(payload), headers, _MOST_REDIRECTS)
        self._wrote_at = self.clock()
        return answer

    def is_own(self, answer: Answer) -> bool:
        return isinstance(answer.json(), dict | list)

    def failure(self, answer: Answer) -> DeliveryError:
        spent = answer.headers.get("x-ratelimit-remaining") == "0"
        wait, text = answer.retry_after(self.clock()), f"it answered {answer.summary}"
        throttled = wait or _THROTTLED.search(answer.text) or (spent and answer.status == 403)
        if not (answer.status == 429 or (answer.status in (403, 422) and throttled)):
            return super().failure(answer)
        reset = answer.headers.get("x-ratelimit-reset", "")
        if wait is None and spent and reset.isdecimal():
            wait = seconds(int(reset) - self.clock().timestamp())
        return BusyError(text, wait) if wait else BusyError(text, timedelta(minutes=1), doubles=True)


def _marker(message: Message) -> str:
    return f"<!-- sweeper {message.thread} {message.id} -->"


def _marked(text: str, message: Message) -> str:
    link = f"\n\n[Open the report](<{message.link}>)" if message.link else ""
    return f"{text}{link}\n\n{_marker(message)}"


def _report(message: Message) -> str:
    if message.is_digest or message.test or not message.notices[0].in_ledger:
        return _summary(message)
    notice = message.notices[0]
    return render_markdown(notice.shown, notice.at, message.host, _LONGEST_BODY, item_count=notice.item_count)


def _summary(message: Message) -> str:
    # A report's path is of no use to a reader there, and holds the user's name.
    notices = tuple(replace(notice, incident=replace(notice.incident, report=None)) for notice in message.notices)
    wording = word(replace(message, notices=notices, reports_url=""))
    head = f"**{wording.lead}:** {inline(wording.subject)}\n\n"
    return head + fenced(cut(wording.text(), lambda text: len((head + fenced(text)).encode()) <= _LONGEST_BODY))
