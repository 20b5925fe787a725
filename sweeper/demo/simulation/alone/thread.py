"""What a Codex thread writes of its children and automations."""

import json

from sweeper.demo.simulation.transcripts.codex import CodexTranscript


class Thread(CodexTranscript):
    def spawn(self, brief: str) -> "Thread":
        child = Thread(self.home, self.cwd, self.clock, self.ids)
        child.origin = {"subagent": {"thread_spawn": {"parent_thread_id": self.session_id, "depth": 1}}}
        call = self._call("spawn_agent", {"message": brief})
        child.prompt(brief)
        self.result(call, json.dumps({"agent_id": child.session_id}))
        return child

    def hear_of(self, child: "Thread") -> None:
        """Records that a child has ended. It starts no turn."""
        report = json.dumps({"agent_path": child.session_id, "status": {"completed": "Done."}})
        self._input(f"<subagent_notification>\n{report}\n</subagent_notification>", "unknown")

    def automate(self, name: str, prompt: str) -> None:
        """Runs an automation. Each run is a thread of its own."""
        self.fresh()
        self.prompt(f"Automation: {name}\nAutomation ID: {name.lower().replace(' ', '-')}\n\n{prompt}")
