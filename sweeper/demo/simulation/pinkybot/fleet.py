"""A whole simulated install: `<folder>/PinkyBot`, with `<folder>/claude` and `<folder>/codex` beside it."""

import json
from datetime import UTC, datetime
from pathlib import Path

from sweeper.demo.simulation.database import Journal
from sweeper.demo.simulation.install import Install
from sweeper.demo.simulation.pinkybot.agent import Agent
from sweeper.demo.simulation.pinkybot.api_log import ApiLog
from sweeper.demo.simulation.pinkybot.broker import Broker
from sweeper.demo.simulation.pinkybot.daemon import INSTALL, Daemon
from sweeper.demo.simulation.pinkybot.scheduler import Scheduler
from sweeper.demo.simulation.pinkybot.store import Store
from sweeper.demo.simulation.pinkybot.tasks import TaskBoard
from sweeper.demo.simulation.pinkybot.terms import Cli, Era, Transport
from sweeper.demo.simulation.transcripts.base import Transcript
from sweeper.demo.simulation.transcripts.claude_code import ClaudeTranscript
from sweeper.demo.simulation.transcripts.codex import CodexTranscript

_START = datetime(2026, 7, 14, 9, 0, tzinfo=UTC)
_CLAUDE_RELEASES = {Era.APR: "2.1.119", Era.JUL: "2.1.200", Era.AUG1: "2.1.200"}


class Fleet(Install):
    def __init__(
        self,
        folder: Path,
        era: Era = Era.JUL,
        start: datetime = _START,
        *,
        seed: int = 0,
        journal: Journal | None = None,
        auto_reply: bool = True,
    ) -> None:
        super().__init__(start, seed)
        self.era, self.folder = era, folder
        self.root, self.claude_home, self.codex_home = folder / "PinkyBot", folder / "claude", folder / "codex"
        self.log = ApiLog(self.root / "logs", era, self.clock, self.ids)
        self.store = Store(self.root / "data", era, journal)
        self.agents: dict[str, Agent] = {}
        self._daemon = Daemon(era, self.clock, self.ids, self.log, self.store)
        self.broker = Broker(self._daemon, self.agents, auto_reply=auto_reply)
        self.scheduler = Scheduler(self._daemon, self.agents)
        self.tasks = TaskBoard(self._daemon)
        (self.claude_home / "projects").mkdir(parents=True, exist_ok=True)
        (self.codex_home / "sessions").mkdir(parents=True, exist_ok=True)
        self._boot([])

    def close(self) -> None:
        self.store.close()

    def agent(
        self,
        name: str,
        *,
        cli: Cli = Cli.CLAUDE,
        transport: Transport | None = None,
        enabled: bool = True,
        watchdog: bool = True,
        start: bool = True,
    ) -> Agent:
        """Registers an agent and starts its session. The transport is tmux wherever the era has it."""
        transport = transport or (Transport.SDK if self.era is Era.APR else Transport.TMUX)
        if self.era is Era.APR and (cli, transport) != (Cli.CLAUDE, Transport.SDK):
            raise ValueError("the APR daemon runs only Claude Code, and only over the SDK")
        cwd, now = f"{INSTALL}/data/agents/{name}", self.clock.epoch()
        row = {"name": name, "working_dir": cwd, "watchdog_config": json.dumps({} if watchdog else {"enabled": False})}
        if self.era >= Era.JUL:
            row |= {"runtime": "claude_sdk" if cli is Cli.CLAUDE else "codex_cli", "transport": transport.value}
        self.store.agents.insert("agents", **row, enabled=enabled, created_at=now, updated_at=now)
        self.log.write(f"agents: registered {name}")
        agent = Agent(self._daemon, self.broker, name, cli, transport, transcript=self._transcript(cwd, cli, transport))
        agent.enabled = enabled
        agent.on_oriented, agent.on_idle = self.scheduler.notice_new_session, self.scheduler.notice_idle
        self.agents[name] = agent
        if start and enabled:
            agent.start()
        return agent

    def deploy(self, *, downtime: float = 8, clean: bool = True) -> None:
        """Restarts the daemon. Open turns die, and each session that was up is resumed."""
        running = [agent for agent in self.agents.values() if agent.connected]
        if clean:
            names = [agent.name for agent in running]
            manifest = {"restart_time": self.now.isoformat(), "planned": True, "agents": {name: {} for name in names}}
            (self.root / "data" / "restart_manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
            self.log.write("INFO:     Shutting down", f"shutdown: restart manifest written for {len(names)} agent(s)")
        for agent in running:
            agent.disconnect(logged=clean)
        if clean:
            self.log.write("scheduler: stopped", f"INFO:     Finished server process [{self._pid}]")
        self.wait(downtime)
        self._boot([agent for agent in running if agent.enabled])

    def _boot(self, resumed: list[Agent]) -> None:
        self._pid, self.started_at = self.ids.port(), self.now
        settings = ("  Host: 127.0.0.1:8888", f"  Working dir: {INSTALL}", "  Max sessions: 50")
        self.log.write("[pinky] Starting API server", *settings, f"INFO:     Started server process [{self._pid}]")
        for agent in resumed:
            agent.start()
            session = agent.transcript.session_id[:12]
            self.log.write(f"startup: streaming session resumed for {agent.name}/main (session {session})")
        self.log.write("scheduler: started (tick every 30s)", "INFO:     Application startup complete.")

    def _transcript(self, cwd: str, cli: Cli, transport: Transport) -> Transcript:
        if cli is not Cli.CLAUDE:
            return CodexTranscript(self.codex_home, cwd, self.clock, self.ids, legacy=cli is Cli.CODEX_LEGACY)
        version, sdk = _CLAUDE_RELEASES.get(self.era, "2.1.358"), transport is Transport.SDK
        return ClaudeTranscript(self.claude_home, cwd, self.clock, self.ids, version=version, sdk=sdk)
