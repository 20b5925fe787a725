"""What the daemon logs and stores about one agent's session, in the words of its transport."""

from sweeper.demo.simulation.pinkybot.daemon import Daemon
from sweeper.demo.simulation.pinkybot.terms import Cli, Era, Transport


class SessionRecords:
    def __init__(self, daemon: Daemon, agent: str, cli: Cli, transport: Transport) -> None:
        self._daemon, self._agent = daemon, agent
        self._tmux = transport is Transport.TMUX
        self._codex = cli is not Cli.CLAUDE
        self._pane = f"pinky-codex-{agent}" if self._codex else f"pinky-{agent}"
        self._turns = 0

    def say(self, *lines: str) -> None:
        prefix = "tmux" if self._tmux else "streaming"
        self._daemon.log.write(*(f"{prefix}[{self._agent}]: {line}" for line in lines))

    def started(self, session_id: str, *, fresh: bool) -> None:
        """Records a start that the daemon chose."""
        self._spawned(session_id, fresh=fresh)
        event = "session_start" if fresh else "session_resume"
        self._daemon.session_event(self._agent, event, resume_id="" if fresh else session_id)
        self._daemon.activity(self._agent, "agent_wake", f"{self._agent} started session", label="main", event=event)

    def crashed(self) -> None:
        if not self._tmux:
            cause = "Command failed with exit code -9 (exit code: -9)\nError output: Check stderr output for details"
            self._daemon.log.write(f"Fatal error in message reader: {cause}")
            self.say(f"reader loop error: {cause}")

    def reconnected(self, session_id: str, *, fresh: bool) -> None:
        """Logs a start after a crash. Only the log and the transcript show it."""
        if not self._tmux:
            self.say("attempting reconnect #1")
        self.say("disconnected")
        self._spawned(session_id, fresh=fresh)
        if not self._tmux:
            self.say("reconnected successfully")

    def force_restarted(self, session_id: str, reason: str, *, fresh: bool) -> None:
        if not self._tmux:
            self.say("disconnected")
            self._spawned(session_id, fresh=fresh)
            return
        self.say("force_restart")
        self._transition("connected", "reconnecting", "owned")
        self._launched(fresh=fresh)
        self._transition("reconnecting", "connected", "completed")
        self._oriented(reason)
        self.say(f"force_restart complete (wake_reason={reason})")

    def wedged(self, age: float, depth: int) -> None:
        verdict = "transcript quiet + REPL not idle — REPL stuck"
        self.say(f"inflight head aged {age:.1f}s > 600.0s, {verdict}; scheduling force_restart (deque depth={depth})")
        if tail := depth - 1:
            detail = f" (tail={tail}/{tail}, unaccepted_head=no, in_hand=no)" if self._daemon.era is Era.LATE else ""
            self.say(f"requeued {tail} turn(s) for replay after force_restart{detail}")

    def closed(self, *, asleep: bool = False) -> None:
        self.say(*(("idle_sleep", "disconnected", "idle_sleep complete") if asleep else ("disconnected",)))
        self._daemon.session_event(self._agent, "session_disconnect")
        self._daemon.activity(self._agent, "agent_sleep", f"{self._agent} session disconnected", label="main")

    def handed_over(self, text: str, chat: str) -> None:
        self.say(f"queued message (chat={chat})" if self._tmux else "sent message (chat=)")
        self._daemon.chat(self._agent, "user", text)
        self._daemon.store.agents.update("agents", {"name": self._agent}, last_seen_at=self._daemon.clock.epoch())

    def turn_ended(self, text: str) -> None:
        self._turns += 1
        if not self._tmux:
            self.say(f"turn complete (total: {self._turns})")
        self._daemon.chat(self._agent, "assistant", text)

    def status(self, status: str) -> None:
        """Stores the status. Claude Code's hooks set it, so a crash leaves it at `working`."""
        if self._codex:
            return
        now = self._daemon.clock.epoch()
        changes = {"working_status": status, "working_status_updated_at": now, "last_seen_at": now}
        self._daemon.store.agents.update("agents", {"name": self._agent}, **changes)
        title = f"{self._agent} is {status}"
        self._daemon.activity(self._agent, f"agent_{status}", title, status=status)

    def _spawned(self, session_id: str, *, fresh: bool) -> None:
        if self._tmux:
            reason = "wake_new_session" if fresh else "wake_resume"
            self._launched(fresh=fresh)
            self.say(f"connected, session={self._pane}, worker started, wake_reason={reason}")
            self._oriented(reason)
        else:
            new, old = ("reason=new_session", "reason=resume") if self._daemon.era is Era.LATE else ("new", "resume")
            self.say("connected, reader loop started", f"sent wake prompt ({new if fresh else old})")
        label = {"agent_name": self._agent, "session_id": self._pane if self._tmux else session_id}
        self._daemon.store.agents.insert("streaming_session_labels", **label, updated_at=self._daemon.clock.epoch())

    def _launched(self, *, fresh: bool) -> None:
        if self._codex:
            mode = "fresh" if fresh else "resume"
            self.say(f"codex_cmd_built mode={mode} force_fresh={fresh} prior_rollout={not fresh}")

    def _oriented(self, reason: str) -> None:
        self.say(f"wake_prompt_sent reason={reason} prompt_chars=96 prompt_hash={self._daemon.ids.hex(12)} wait=False")

    def _transition(self, old: str, new: str, result: str) -> None:
        change = f"{old} → {new} via user_agent [result={result}] reason='force_restart'"
        self._daemon.log.write(f"transport_state[{self._agent}-tmux]: {change}")
