"""One simulated agent: its turns, and the life and death of its sessions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol
from zoneinfo import ZoneInfo

from sweeper.demo.simulation.pinkybot.daemon import Daemon
from sweeper.demo.simulation.pinkybot.session import SessionRecords
from sweeper.demo.simulation.pinkybot.terms import Cli, Delivery, Era, Message, Prompt, Transport
from sweeper.demo.simulation.transcripts.base import Transcript

_OWNERS_ZONE = "America/Los_Angeles"


class Messenger(Protocol):
    """What an agent needs of the broker."""

    def send(
        self,
        sender: str,
        to: str,
        text: str,
        delivery: Delivery,
        *,
        parent_id: int | None,
        answer: str | None,
        content_type: str,
    ) -> Message: ...
    def auto_route(self, responder: str, requester: str, text: str) -> None: ...
    def read_inbox(self, agent: str) -> str: ...


class Agent:
    """A simulated agent. A turn stays open until it is ended here, unless its prompt came with an `answer`."""

    def __init__(
        self, daemon: Daemon, broker: Messenger, name: str, cli: Cli, transport: Transport, transcript: Transcript
    ) -> None:
        self.name, self.transport, self.transcript = name, transport, transcript
        self.records = SessionRecords(daemon, name, cli, transport)
        self.enabled = True
        self.connected = False
        self.turn: list[Prompt] = []  # what the open turn has taken in
        self.queue: list[Prompt] = []
        # The fault behind a restart loop: the daemon misses the end of each turn, and so still counts it as in flight.
        self.turn_ends_missed = False
        # The scheduler listens for these two.
        self.on_oriented: Callable[[Agent], None] = lambda _: None
        self.on_idle: Callable[[Agent], None] = lambda _: None
        self._missed: list[Prompt] = []
        self._daemon, self._broker = daemon, broker
        self._has_context = False
        self._open_call = ""

    @property
    def busy(self) -> bool:
        return bool(self.turn)

    # Taking work in

    def take(self, prompt: Prompt, chat: str = "") -> None:
        """Takes text that the daemon hands to the session."""
        self.records.handed_over(prompt.text, chat)
        self.offer(prompt)

    def offer(self, prompt: Prompt) -> None:
        if self.busy and not prompt.held:
            self.transcript.enqueue(prompt.text)
        self.queue.append(prompt if self.busy else replace(prompt, held=True))
        self._next_turn()

    def begin(self, text: str = "Carry on with your work.") -> None:
        """Begins a turn with a prompt that the owner types."""
        if not self.connected:
            self.start()
        self.take(Prompt(text))

    def chat(self, text: str, name: str = "Admin", platform: str = "web", *, lost: bool = False) -> None:
        """Takes a person's message through the daemon. If it is `lost`, the session never shows it."""
        if not self.connected:
            self.start()
        chat_id, extra = ("web", "") if platform == "web" else ("5150", " | msg_id:77")
        stamp = f"{self._daemon.clock.now.astimezone(ZoneInfo(_OWNERS_ZONE)):%Y-%m-%d %H:%M:%S} {_OWNERS_ZONE}"
        prompt = f"[{platform} | dm | {name} | {chat_id} | {stamp}{extra}]\n{text}"
        self.records.handed_over(prompt, chat_id)
        if not lost:
            self.offer(Prompt(prompt))

    def absorb(self) -> None:
        """Joins what was pasted during the turn to it, as happens at a tool boundary."""
        pasted = [prompt for prompt in self.queue if not prompt.held]
        self.queue = [prompt for prompt in self.queue if prompt.held]
        for prompt in pasted:
            self.transcript.absorb(prompt.text)
            self._accept(prompt)

    def check_inbox(self) -> None:
        call = self.transcript.fleet_call("check_inbox", {})
        self.transcript.fleet_result(call, self._broker.read_inbox(self.name))

    # Working

    def begin_tool(self, command: str = "make test") -> None:
        self._open_call = self.transcript.shell_call(command)

    def end_tool(self, output: str = "ok") -> None:
        self.transcript.result(self._open_call, output)
        self._open_call = ""

    def run(self, command: str = "make test", output: str = "ok") -> None:
        self.begin_tool(command)
        self.end_tool(output)

    def send(
        self,
        to: "Agent | str",
        text: str,
        delivery: Delivery = Delivery.LIVE,
        *,
        parent: Message | None = None,
        answer: str | None = None,
        content_type: str = "text",
    ) -> Message:
        """Sends a message. In a turn this is a tool call; outside one, a bare API call in this agent's name.

        With `answer`, the recipient's turn ends at once with that text.
        """
        name = to if isinstance(to, str) else to.name
        parent_id = parent.id if parent else None
        arguments = {"to": name, "message": text, **({"reply_to": parent_id} if parent else {})}
        call = self.transcript.fleet_call("send_to_agent", arguments) if self.busy else None
        message = self._broker.send(
            self.name, name, text, delivery, parent_id=parent_id, answer=answer, content_type=content_type
        )
        if call:
            self.transcript.fleet_result(call, f"Message {'delivered to' if message.delivered else 'for'} {name}.")
        return message

    def ack(self, message: Message, text: str = "Got it, starting now.", *, linked: bool = False) -> Message:
        """Writes back to the sender, who takes note. Real replies seldom name their parent."""
        return self.send(message.sender, text, parent=message if linked else None, answer="Noted.")

    def heartbeat(self, status: str = "alive") -> None:
        row = {"agent_name": self.name, "session_id": f"{self.name}-main", "status": status}
        self._daemon.store.agents.insert("agent_heartbeats", **row, timestamp=self._daemon.clock.epoch())

    # Ending a turn. The next queued prompt, if any, then starts one.

    def finish(self, text: str = "Done.") -> None:
        if self._open_call:
            self.end_tool()
        self.transcript.answer(text)
        prompts = self._end_turn()
        if self.turn_ends_missed:
            self._missed += prompts
        else:
            self.records.turn_ended(text)
            if requester := prompts[0].reply_to:
                self._broker.auto_route(self.name, requester, text)
        self._next_turn()

    def api_error(self, *, rate_limit: bool = False) -> None:
        self.transcript.api_error(rate_limit=rate_limit)
        self._end_turn()
        self._next_turn()

    def interrupt(self) -> None:
        self.transcript.interrupt()
        self._end_turn()
        self._next_turn()

    # Sessions

    def start(self) -> None:
        """Starts the session as the daemon does, with its old context if it has one."""
        fresh = not self._has_context
        self._launch(fresh=fresh)
        self.records.started(self.transcript.session_id, fresh=fresh)
        self._orient(fresh=fresh)

    def crash(self) -> None:
        """Dies as by kill -9: the open turn and the queue are gone, and the transcript says nothing."""
        self._tear_down()
        self.records.crashed()

    def resume(self, *, check_inbox: bool = False) -> None:
        """Comes back from a crash in the same transcript."""
        self._launch(fresh=False)
        self.records.reconnected(self.transcript.session_id, fresh=False)
        self._orient(fresh=False, check_inbox=check_inbox)

    def respawn(self, *, check_inbox: bool = True) -> None:
        """Comes back from a crash with no context."""
        self._launch(fresh=True)
        self.records.reconnected(self.transcript.session_id, fresh=True)
        self._orient(fresh=True, check_inbox=check_inbox)

    def watchdog_restart(self, age: float = 610.0) -> None:
        """Abandons the oldest turn in flight and replays the rest, with the same stamps and no new rows."""
        in_flight = [*self._missed, *self.turn, *self.queue]
        self.records.wedged(age, max(len(in_flight), 1))
        self._tear_down()
        self._launch(fresh=False)
        self.records.force_restarted(self.transcript.session_id, "wake_resume", fresh=False)
        self.queue = [replace(prompt, held=True) for prompt in in_flight[1:]]
        self._orient(fresh=False)

    def context_restart(self, *, carry_on: bool = False) -> None:
        """Restarts with a fresh context.

        In a turn, the agent's own tool call asks for it, and never returns. `carry_on` leaves the new turn open.
        """
        if self.busy:
            self.transcript.fleet_call("context_restart", {})
        waiting = [prompt for prompt in self.queue if prompt.held]
        self._tear_down()
        self._launch(fresh=True)
        self.records.force_restarted(self.transcript.session_id, "wake_context_restart", fresh=True)
        if self._daemon.era > Era.APR:
            self._daemon.session_event(self.name, "context_restart")
            self._daemon.activity(self.name, "context_restart", f"{self.name} context restarted")
        self.queue = waiting
        self._orient(fresh=True, carry_on=carry_on)

    def sleep(self) -> None:
        """Puts the idle agent to sleep. A message or a fire wakes it."""
        self._tear_down()
        self.records.closed(asleep=True)

    def stop(self) -> None:
        """Stops it, as the operator's `/stop` does. The next message starts it with a fresh context."""
        sessions = int(self.connected)
        self._tear_down()
        self._has_context = False
        if sessions:
            self.records.closed()
        self._daemon.log.write(f"api: agent {self.name} force-stopped, closed {sessions} session(s)")
        self._daemon.activity(self.name, "agent_stop", f"{self.name} force-stopped")
        self._daemon.log.request("POST", f"/agents/{self.name}/stop")

    def disconnect(self, *, logged: bool = True) -> None:
        """Ends the session because the daemon is going down."""
        self._tear_down()
        if logged:
            self.records.say("disconnected")

    def disable(self) -> None:
        """Blocks new sessions, and leaves a live one running."""
        self._set_enabled(False)

    def enable(self) -> None:
        self._set_enabled(True)

    def _set_enabled(self, enabled: bool) -> None:
        self.enabled = enabled
        now = self._daemon.clock.epoch()
        self._daemon.store.agents.update("agents", {"name": self.name}, enabled=enabled, updated_at=now)
        self._daemon.log.request("PUT", f"/agents/{self.name}")

    def _tear_down(self) -> None:
        self.connected = False
        self.turn, self.queue, self._missed, self._open_call = [], [], [], ""

    def _launch(self, *, fresh: bool) -> None:
        if fresh:
            self.transcript.fresh()
        else:
            self.transcript.resume()
        self.connected = self._has_context = True
        self.turn, self._open_call = [], ""

    def _orient(self, *, fresh: bool, check_inbox: bool = False, carry_on: bool = False) -> None:
        # The daemon blames its own restart even when only the CLI died.
        opening = "New session started." if fresh else "Session resumed after daemon restart."
        text = f"{opening} Current time: {self._daemon.clock.now:%A, %B %d, %Y at %I:%M %p} UTC."
        self._begin(Prompt(text, held=True))
        self.on_oriented(self)
        if check_inbox:
            self.check_inbox()
        if not carry_on:
            self.finish("Nothing is waiting for me. Standing by." if check_inbox else "Ready.")

    def _next_turn(self) -> None:
        if self.busy:
            return
        if not self.queue:
            self.on_idle(self)
            return
        # What the CLI already holds goes before what the daemon kept back.
        first = next((index for index, prompt in enumerate(self.queue) if not prompt.held), 0)
        prompt = self.queue.pop(first)
        self._begin(prompt)
        if prompt.answer is not None:
            self.finish(prompt.answer)

    def _begin(self, prompt: Prompt) -> None:
        self.transcript.prompt(prompt.text, queued=not prompt.held)
        self.records.status("working")
        self._accept(prompt)

    def _accept(self, prompt: Prompt) -> None:
        self.turn.append(replace(prompt, on_accept=None))
        if prompt.on_accept:
            prompt.on_accept()

    def _end_turn(self) -> list[Prompt]:
        if not self.busy:
            raise RuntimeError(f"{self.name} has no open turn")
        prompts, self.turn, self._open_call = self.turn, [], ""
        self.records.status("idle")
        return prompts
