"""Messages between agents: stored first, then pushed into the recipient's session."""

import json
from collections.abc import Mapping
from dataclasses import replace

from sweeper.demo.simulation.pinkybot.agent import Agent
from sweeper.demo.simulation.pinkybot.daemon import Daemon
from sweeper.demo.simulation.pinkybot.terms import Delivery, Era, Message, Prompt, Transport

_UNREAD = """
SELECT m.id, m.from_session, m.content, m.content_type, m.parent_message_id
FROM inbox i JOIN messages m ON m.id = i.message_id WHERE i.session_id = ? AND NOT i.read ORDER BY m.id
"""


class Broker:
    def __init__(self, daemon: Daemon, agents: Mapping[str, Agent], *, auto_reply: bool) -> None:
        self._daemon, self._agents = daemon, agents
        self._auto_reply = auto_reply and daemon.era >= Era.JUL

    def send(
        self,
        sender: str,
        to: str,
        text: str,
        delivery: Delivery = Delivery.LIVE,
        *,
        parent_id: int | None = None,
        answer: str | None = None,
        content_type: str = "text",
        priority: int = 0,
        metadata: Mapping[str, object] | None = None,
    ) -> Message:
        """Handles `POST /agents/<to>/message`. The sender is free text."""
        columns = {"parent_message_id": parent_id, "content_type": content_type, "priority": priority}
        message = self._store(sender, to, text, metadata or {}, **columns)
        agent, log = self._agents.get(to), self._daemon.log
        if agent and delivery is Delivery.HANDOFF_FAILED:
            log.write(f"broker: agent message handoff failed {sender} -> {to}")
        elif agent and agent.connected and delivery is not Delivery.UNREAD:
            message = self._inject(agent, message, delivery, answer)
        else:
            attempt = "target offline, auto-waking"
            if self._daemon.era >= Era.AUG2:
                attempt = f"{to} not live-delivered, ensuring session"
            log.write(f"broker: can't deliver agent message to {to} — not connected")
            log.write(f"api: agent message {sender} -> {to} — {attempt}")
            if agent and agent.enabled and delivery is Delivery.UNREAD:
                log.write(f"api: auto-wake failed for {to}: session did not come up")
            elif agent and agent.enabled:
                agent.start()
                message = self._inject(agent, message, delivery, answer)
                log.write(f"api: agent message delivered after auto-wake {to}")
        log.request("POST", f"/agents/{to}/message", caller=sender)
        return message

    def auto_route(self, responder: str, requester: str, text: str) -> None:
        """Sends a turn's final text back to whoever asked: into the inbox, or from AUG2 one-way into the session."""
        if not self._auto_reply:
            return
        message = self._store(responder, requester, text, {"auto_routed": True})
        if self._daemon.era < Era.AUG2:
            return
        agent, route = self._agents.get(requester), f"agent reply {responder} -> {requester}"
        if agent and agent.connected:
            self._daemon.log.write(f"broker: auto-routed {route} live ({len(text)} chars)")
            agent.take(Prompt(self._framed(message), answer="Noted."), chat=responder)
        else:
            self._daemon.log.write(f"broker: auto-route {route} failed: requester not connected")

    def read_inbox(self, agent: str) -> str:
        """Returns what `check_inbox` returns. It marks everything read."""
        rows = self._daemon.store.comms.execute(_UNREAD, agent)
        self._daemon.log.request("GET", f"/sessions/{agent}/inbox", caller=agent)
        if not rows:
            return "Inbox empty — no unread messages."
        self._daemon.store.comms.update("inbox", {"session_id": agent}, read=1)
        self._daemon.log.request("POST", f"/sessions/{agent}/inbox/read", caller=agent)
        lines = [f"Inbox: {len(rows)} message(s) ({len(rows)} unread total)"]
        for number, sender, text, kind, parent in rows:
            tags = (f" ({kind})" if kind != "text" else "") + (f" (reply to #{parent})" if parent else "")
            lines.append(f"\n[#{number}] From {sender}{tags}\n{text}")
        return "\n".join(lines) + "\n"

    def _store(self, sender: str, to: str, text: str, metadata: Mapping[str, object], **columns: object) -> Message:
        comms, now = self._daemon.store.comms, self._daemon.clock.tick()
        row = {"from_session": sender, "to_session": to, "content": text, "metadata": json.dumps(metadata)}
        number = comms.insert("messages", **row, timestamp=now.timestamp(), **columns)
        comms.insert("inbox", session_id=to, message_id=number, read=self._daemon.era >= Era.AUG2)
        self._daemon.log.write(f"comms: {sender} -> {to} (direct, 1 recipients)")
        return Message(number, sender, to, text, now, delivered=False)

    def _inject(self, agent: Agent, message: Message, delivery: Delivery, answer: str | None) -> Message:
        confirmed, text = agent.transport is Transport.SDK, self._framed(message)
        agent.records.handed_over(text, chat=message.sender)
        suffix = "" if self._daemon.era is Era.APR else f" (confirmed={confirmed})"
        self._daemon.log.write(f"broker: injected agent message {message.sender} -> {agent.name}{suffix}")
        if confirmed:
            self._daemon.store.comms.update("inbox", {"message_id": message.id}, read=1)
        if delivery is not Delivery.VANISHED:
            agent.offer(Prompt(text, reply_to=message.sender, answer=answer, held=delivery is Delivery.HELD))
        return replace(message, delivered=True)

    def _framed(self, message: Message) -> str:
        stamp = f"{self._daemon.clock.now:%Y-%m-%d %H:%M:%S} UTC"
        return f"[agent | {message.sender} | internal | {stamp}]\n{message.text}"
