"""The text that makes up the bulk of a fleet's files."""

import random

_VOCABULARY = """
review the branch export staging migration is slow please check why a refund index retry queue cache schema
deploy token parser timeout worker lock report invoice customer order session fails passes after before with
"""
_WORDS = _VOCABULARY.split()
_POLLED = ("/agents", "/activity?limit=20", "/tasks", "/agents/{}/status", "/agents/{}/context", "/sessions/{}/inbox")
_POST_MORTEM = """\
scheduler: FIRED BUT UNDELIVERED schedule 'hourly-check' (#1) for agent 'agent00': wake callback returned no positive receipt
tmux[agent00]: requeued 6 turn(s) for replay after force_restart
[agent | agent01 | internal | 2026-03-02 08:15:00 UTC]
Restore the staging database from last night's dump.
[#1] From agent01
No response requested."""  # noqa: E501


class Filler:
    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._code = "\n".join(self._code_line(number) for number in range(20_000))

    def request(self) -> str:
        return " ".join(self._chance.choices(_WORDS, k=self._chance.randrange(8, 80))) + "."

    def tool_output(self) -> str:
        """Mostly a few kilobytes, and sometimes a hundred."""
        if self._chance.random() < 0.01:
            return _POST_MORTEM
        size = min(round(self._chance.lognormvariate(8.0, 1.2)), 200_000)
        start = self._chance.randrange(len(self._code) - size)
        return self._code[start : start + size]

    def log_lines(self, agents: list[str]) -> list[str]:
        return [self._log_line(self._chance.choice(agents)) for _ in range(50_000)]

    def _code_line(self, number: int) -> str:
        a, b, c = self._chance.sample(_WORDS, 3)
        return f'{number % 900:4}\t    {a}_{b} = fetch("{c}", limit={self._chance.randrange(999)})  # {c} → {a}'

    def _log_line(self, agent: str) -> str:
        """Mostly the dashboard's polling. The rest begins as the lines that matter do, to be hard on a search."""
        kind, number = self._chance.random(), self._chance.randrange(40_000, 60_000)
        if kind < 0.85:
            path = self._chance.choice(_POLLED).format(agent)
            return f'INFO:     127.0.0.1:{number} - "GET {path} HTTP/1.1" 200 OK'
        if kind < 0.91:
            return f"tmux[{agent}]: tailer read {number} bytes — {number % 9} new entries"
        if kind < 0.95:
            return f"streaming[{agent}]: result — turns=3, model_usage={{'inputTokens': {number}, 'outputTokens': 412}}"
        if kind < 0.98:
            return f"scheduler: heartbeat for {agent} is {number % 300}s old"
        return f'  File "/srv/pinkybot/src/pinky_daemon/pollers.py", line {number % 900}, in poll_once'
