"""The task board. A claim has no lease, and a comment is the only record of its time."""

from sweeper.demo.simulation.pinkybot.agent import Agent
from sweeper.demo.simulation.pinkybot.daemon import Daemon


class TaskBoard:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon, self._db = daemon, daemon.store.tasks

    def create(self, title: str, by: Agent, description: str = "") -> int:
        now = self._daemon.clock.epoch()
        row = {"title": title, "description": description, "created_by": by.name}
        task = self._db.insert("tasks", **row, created_at=now, updated_at=now)
        self._daemon.log.write(f"tasks: created #{task} '{title}'")
        self._daemon.activity(by.name, "task_created", f"Task created: {title}", task_id=task)
        return task

    def claim(self, task: int, agent: Agent) -> None:
        self._set(task, status="in_progress", assigned_agent=agent.name)
        self.comment(task, agent, "Claimed and started work")

    def comment(self, task: int, agent: Agent, text: str) -> None:
        row = {"task_id": task, "author": agent.name, "content": text}
        self._db.insert("task_comments", **row, created_at=self._daemon.clock.epoch())

    def release(self, task: int) -> None:
        self._set(task, status="pending", assigned_agent="")

    def complete(self, task: int) -> None:
        self._set(task, status="completed")
        [(title, agent)] = self._db.execute("SELECT title, assigned_agent FROM tasks WHERE id = ?", task)
        self._daemon.activity(agent, "task_completed", f"Task completed: {title}", task_id=task)

    def _set(self, task: int, **changes: object) -> None:
        self._db.update("tasks", {"id": task}, **changes, updated_at=self._daemon.clock.epoch())
