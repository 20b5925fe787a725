"""Stand-ins for each service, which enforce its published limits and give its errors."""

import base64
import html
import re
from datetime import datetime, timedelta

from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from tests.alerts.loopback import Service, require


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Paced(Service):
    last = None

    def keep_pace(self, *refusal):
        require(self.last is None or self.clock() - self.last >= timedelta(seconds=1), *refusal)
        self.last = self.clock()


class Webhook(Service):
    key = "whsec_" + base64.b64encode(bytes(range(32))).decode()

    def serve(self, request):
        require(len(request.body) < 20_000, 413, "too large")
        try:
            Verifier(self.key).verify(request.body, request.headers)
        except WebhookVerificationError as error:
            require(False, 401, str(error))
        return 204, ""


class Slack(Paced):
    kind, path = "slack", "/services/T0001/B0001/s3cretpath"

    def serve(self, request):
        require(request.path == self.path, 404, "no_service")
        body = request.json
        require(0 < len(body["text"]) <= 4000, 400, "no_text")
        require(len(body["blocks"]) <= 50, 400, "invalid_blocks")
        for block in body["blocks"]:
            for text in block.get("elements") or [block["text"]]:
                require(1 <= units(text["text"]) <= (150 if block["type"] == "header" else 3000), 400, "invalid_blocks")
        self.keep_pace(429, "rate_limited", {"retry-after": 1})
        return 200, "ok"


class Discord(Service):
    kind, path = "discord", "/api/webhooks/1234567/s3cretpath"

    def serve(self, request):
        require(request.path == "/api/v10/webhooks/1234567/s3cretpath", 404, {"message": "Unknown", "code": 10015})
        require(re.fullmatch(r"DiscordBot \(\S+, \S+\)", request.headers["user-agent"]), 403, "error code: 1010")
        require(1 <= units(request.json["content"]) <= 2000, 400, {"message": "Invalid Form Body", "code": 50035})
        return (200, {"id": "1"}) if request.query.get("wait") == "true" else (204, "")


class Telegram(Paced):
    kind, path, key, settings = "telegram", "", "123456:s3cretpath-AAbb", {"chat_id": -42}
    chat = -42

    def serve(self, request):
        def error(text, **parameters):
            return {"ok": False, "description": text, "parameters": parameters}

        require(request.path == f"/bot{self.key}/sendMessage", 401, error("Unauthorized"))
        body = request.json
        if body["chat_id"] == -42 != self.chat:
            require(False, 400, error("Bad Request: group chat was upgraded", migrate_to_chat_id=self.chat))
        require(body["chat_id"] == self.chat, 400, error("Bad Request: chat not found"))
        parsed = re.sub(
            r"<(b|code|pre)>([^<>]*)</\1>", r"\2", re.sub(r'<a href="[^"<>]+">([^<>]*)</a>', r"\1", body["text"])
        )
        require(not re.search(r"[<>]|&(?!lt;|gt;|amp;|quot;)", parsed), 400, error("Bad Request: can't parse entities"))
        require(units(html.unescape(parsed)) <= 4096, 400, error("Bad Request: message is too long"))
        self.keep_pace(429, error("Too Many Requests", retry_after=1))
        return 200, {"ok": True}


class Ntfy(Service):
    kind, path = "ntfy", "/s3cretpath"

    def serve(self, request):
        require(request.path == "/", 400, {"code": 40009, "error": "JSON goes to the root"})
        require(len(request.body) <= 8192, 413, {"code": 41303, "error": "JSON body too large"})
        body = request.json
        require(re.fullmatch(r"[-_A-Za-z0-9]{1,64}", body["topic"]), 400, {"code": 40009})
        require(body["priority"] in range(1, 6), 400, {"code": 40007})
        require(len(body["message"].encode()) < 4096, 400, {"code": 40014, "error": "attachments not allowed"})
        return 200, {"id": "a"}


class PagerDuty(Service):
    kind, path, key = "pagerduty", "", "s3cretpath" + "0" * 22

    def __init__(self, clock):
        super().__init__(clock)
        self.alerts = {}

    def serve(self, request):
        body, invalid = request.json, {"status": "invalid event"}
        require(request.path == "/v2/enqueue", 404, "not found")
        require(body["routing_key"] == self.key, 400, "Invalid routing key")
        require(len(request.body) <= 512_000 and len(body["dedup_key"]) <= 255, 400, invalid)
        if body["event_action"] == "trigger":
            payload = body["payload"]
            require(1 <= len(payload["summary"]) <= 1024 and payload["source"], 400, invalid)
            require(payload["severity"] in ("critical", "error", "warning", "info"), 400, invalid)
        if body["event_action"] == "trigger" or body["dedup_key"] in self.alerts:
            self.alerts[body["dedup_key"]] = body["event_action"]
        return 202, {"status": "success"}


class Alertmanager(Service):
    kind, path, key = "alertmanager", "", "s3cretpath"

    def _answer(self, request):
        """The look at its clock is neither scripted nor recorded."""
        return (200, []) if request.method == "GET" else super()._answer(request)

    def serve(self, request):
        require(request.path == "/api/v2/alerts", 404, "not found")
        for alert in request.json:
            require(alert["labels"].get("alertname") and all(alert["labels"].values()), 400, "invalid label set")
            starts, ends = (datetime.fromisoformat(alert[key]) for key in ("startsAt", "endsAt"))
            require(starts.tzinfo and starts <= ends, 400, "start time must be before end time")
        return 200, ""


class GitHub(Service):
    kind, path, key, settings = "github", "", "s3cretpath", {"repo": "crew/fleet"}
    home, private, page = "/repos/crew/fleet", True, 100

    def __init__(self, clock):
        super().__init__(clock)
        self.issues, self.written_at = {}, []

    def _answer(self, request):
        """The look at who can read the repository is neither scripted nor recorded."""
        return (200, {"private": self.private}) if request.path == GitHub.home else super()._answer(request)

    def _list(self, posts, request):
        start = int(request.query.get("after", 0))
        link = f'<{self.root}{request.path}?after={start + self.page}>; rel="next"'
        return 200, posts[start : start + self.page], {"link": link} if posts[start + self.page :] else {}

    def serve(self, request):
        require(request.headers.get("authorization") == f"Bearer {self.key}", 401, {"message": "Bad credentials"})
        moved = request.path.replace("/repos/crew/fleet", self.home)
        require(moved == request.path, 301 if request.method == "GET" else 307, "", {"location": self.root + moved})
        found = re.fullmatch(rf"{self.home}/issues(?:/(\d+))?(/comments)?", request.path)
        require(found, 404, {"message": "Not Found"})
        issue = self.issues.get(int(found[1] or 0))
        require(issue or not found[1], 410, {"message": "This issue was deleted"})
        if request.method == "GET" and issue and not found[2]:
            return 200, issue
        if request.method == "GET":
            return self._list(issue["comments"] if issue else list(self.issues.values()), request)
        require(not (found[2] and issue.get("locked")), 403, {"message": "The issue is locked."})
        self.written_at.append(self.clock())
        body = request.json
        require(len(body.get("title", "")) <= 256 and len(body.get("body", "")) <= 65_536, 422, {"message": "Failed"})
        number = len(self.requests)
        if request.method == "PATCH":
            issue.update(body)
        elif issue:
            issue["comments"].append({"id": number, **body})
        else:
            self.issues[number] = {"number": number, "state": "open", "comments": [], **body}
        return 200 if request.method == "PATCH" else 201, {"number": number}


SERVICES = (Webhook, Slack, Discord, Telegram, Ntfy, PagerDuty, Alertmanager, GitHub)
