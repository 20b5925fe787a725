"""A GitHub issue that holds the Markdown report. It is commented on as the incident moves, and closed with it."""

from dataclasses import replace
from datetime import timedelta
from urllib.parse import urlencode, urljoin, urlsplit

from sweeper.alerts.channels.base import Channel, encode
from sweeper.alerts.http import Answer, BusyError, DeliveryError, RejectedError, seconds
from sweeper.alerts.messages import Event, Message, Shape
from sweeper.alerts.wording import cut, word
from sweeper.incidents import Status
from sweeper.reporting.markdown import fenced, inline, render_markdown

_LONGEST_BODY = 65_000  # of 65,536, leaving room for the marker
_CLOCK_SKEW = timedelta(minutes=10)
_MOST_PAGES, _PAGE = 5, 100
_MOST_REDIRECTS = 3


class GitHub(Channel):
    shape = Shape.THREADS
    default_url = "https://api.github.com"
    pace = timedelta(seconds=1)

    def prepare(self) -> None:
        self._issues = f"{self.url.rstrip('/')}/repos/{self.alert.repo}/issues"

    def send(self, message: Message) -> None:
        note = f"{self.alert.repo} {message.thread}"
        if note in self.memory and Event.OPENED not in message.events and self._follow(self.memory[note], message):
            if message.closes:
                del self.memory[note]
        elif message.closes:
            self.memory.pop(note, None)
        else:  # it is new, or its issue has been deleted
            self.memory[note] = str(self._find(self._issues, message, "number") or self._file(message))

    def _file(self, message: Message) -> int:
        wording = word(message)
        # No Markdown is read in a title, but a mention or an issue's number still can be.
        title = wording.headline.replace("@", "\N{FULLWIDTH COMMERCIAL AT}").replace("#", "\N{FULLWIDTH NUMBER SIGN}")
        payload = {"title": title, "body": _marked(_report(message), message), "labels": self.alert.labels}
        number = self.checked(self._call("POST", self._issues, payload)).json("number")
        if not isinstance(number, int):
            raise RejectedError("its answer was not GitHub's; url must be the root of the API")
        return number

    def _follow(self, number: str, message: Message) -> bool:
        """False if the issue is gone."""
        issue = f"{self._issues}/{number}"
        if not self._find(f"{issue}/comments", message, "id"):
            answer = self._call("POST", f"{issue}/comments", {"body": _marked(_summary(message), message)})
            # A token that has lost its access gets 404 too, but then gets it for the whole repository.
            if answer.status in (404, 410) and self._call("GET", f"{self._issues}?per_page=1").ok:
                return False
            self.checked(answer)
        if message.closes:
            mended = any(notice.incident.status is Status.RESOLVED for notice in message.latest)
            change = {"state": "closed", "state_reason": "completed" if mended else "not_planned"}
            self.checked(self._call("PATCH", issue, change))
        return True

    def _find(self, listing: str, message: Message, field: str) -> int | None:
        """What an earlier try posted, if it did so before it timed out."""
        since = f"{message.notices[0].at - _CLOCK_SKEW:%Y-%m-%dT%H:%M:%SZ}"
        for page in range(1, _MOST_PAGES + 1 if message.repeat else 0):
            query = urlencode({"state": "all", "since": since, "per_page": _PAGE, "page": page})
            answer = self._call("GET", f"{listing}?{query}")
            posts = [] if answer.status in (404, 410) else self.checked(answer).json() or []
            for post in posts:
                if (post.get("body") or "").rstrip().endswith(_marker(message)):
                    return int(post[field])
            if len(posts) < _PAGE:
                break
        return None

    def _call(self, method: str, url: str, payload: object = None) -> Answer:
        headers = {**self.bearer, "accept": "application/vnd.github+json", "content-type": "application/json"}
        for _ in range(_MOST_REDIRECTS):
            answer = self.http.request(method, url, None if payload is None else encode(payload), headers)
            # A renamed repository redirects. The token follows only within the same server.
            moved = urljoin(url, answer.headers.get("location", ""))
            if answer.status not in (301, 302, 307, 308) or urlsplit(moved)[:2] != urlsplit(url)[:2]:
                break
            url = moved
        return answer

    def failure(self, answer: Answer) -> DeliveryError:
        spent = answer.headers.get("x-ratelimit-remaining") == "0"
        wait = answer.retry_after(self.clock())
        if answer.status == 429 or (answer.status == 403 and (spent or wait or "rate limit" in answer.text.lower())):
            reset = answer.headers.get("x-ratelimit-reset", "")
            if wait is None and spent and reset.isdecimal():
                wait = seconds(int(reset) - self.clock().timestamp())
            return BusyError(f"it answered {answer.summary}", wait or timedelta(minutes=1))
        return super().failure(answer)


def _marker(message: Message) -> str:
    return f"<!-- sweeper {message.thread} {message.id} -->"


def _marked(text: str, message: Message) -> str:
    return f"{text}\n\n{_marker(message)}"


def _report(message: Message) -> str:
    if message.is_digest or message.test or not message.notices[0].in_ledger:
        return _summary(message)
    notice = message.notices[0]
    return render_markdown(notice.shown, notice.at, message.host, _LONGEST_BODY, item_count=notice.item_count)


def _summary(message: Message) -> str:
    # A report's path is of no use to a reader there, and holds the user's name.
    notices = tuple(replace(notice, incident=replace(notice.incident, report=None)) for notice in message.notices)
    wording = word(replace(message, notices=notices))
    head = f"**{wording.lead}:** {inline(wording.subject)}\n\n"
    return head + fenced(cut(wording.text(), lambda text: len((head + fenced(text)).encode()) <= _LONGEST_BODY))
